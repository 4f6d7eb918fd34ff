"""How much a reply belongs with its prompt, by the network alone."""

from collections.abc import Sequence

import numpy as np

from ..config import Training
from ..text.codec import Prompt
from .replier import Replier


def mutual_information(
    replier: Replier, learned: Training, pairs: Sequence[tuple[Prompt, str]]
) -> list[float]:
    """Return figures that are comparable between the replies to one prompt.

    Both log p(reply | prompt) − log p(reply) and log p(prompt | reply) measure it, and they make
    different mistakes. A direction that was not learned is left out.
    """
    scores, replies = np.array(replier.score(pairs)), [reply for _, reply in pairs]
    if learned.unprompted:
        scores -= replier.score_alone(replies)
    else:
        scores /= [len(replier.codec.target(reply)) for reply in replies]
    if learned.reverse:
        scores += replier.score_backwards([(prompt.text, reply) for prompt, reply in pairs])
    return scores.tolist()
