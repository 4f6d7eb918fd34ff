"""What search needs of a model, and the anti-language model, which is made of two."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..text.ragged import Integers
from ..text.tokenizer import UNPROMPTED

Floats = NDArray[np.floating]
Tokens = Sequence[int]


class Step(NamedTuple):
    scores: Floats  # [P, K, V]: log-probabilities of the next token; the caller may overwrite them
    state: Any
    attention: Floats | None = None  # [P, K, S]
    bias: Floats | None = None  # [P, K, V]: sways what sampling draws, but is no part of a score


class Stepper(Protocol):
    """Advances K hypotheses for each of P prompts. States are never changed in place."""

    def start(self, prompts: Sequence[Tokens]) -> Any:
        """Return the state before the first token, with one hypothesis a prompt."""

    def step(self, state: Any, tokens: Integers) -> Step:
        """Feed tokens [P, K]. The first to feed is END."""

    def select(self, state: Any, rows: Integers) -> Any:
        """Keep the hypotheses rows [P', K'], numbered p·K + k. Each line is of one prompt."""


def padded_length(length: int) -> int:
    """Return the width that a prompt is padded to.

    Sums round differently over different widths. Batching only prompts of one padded length is
    what keeps a reply from depending, even in its last bit, on its neighbours.
    """
    return max(16, 1 << (length - 1).bit_length())


class AntiLM:
    """Scores log p(token | prompt) − weight · decayᵗ · log p(token) (Li et al. 2016).

    The penalty fades because the first words decide whether a reply is a stock one, and because
    penalising the later ones only breaks the grammar.
    """

    def __init__(self, model: Stepper, language: Stepper, weight: float, decay: float) -> None:
        self.model, self.language, self.weight, self.decay = model, language, weight, decay

    def ceiling(self, length: int) -> float:
        """Return the most that a reply is likely to gain after `length` tokens.

        No true bound exists. This one allows for a token of p = e⁻²⁰ that the prompt makes sure.
        """
        return 20 * self.weight * self.decay**length

    def start(self, prompts: Sequence[Tokens]) -> Any:
        unprompted = self.language.start([[UNPROMPTED]] * len(prompts))
        return self.model.start(prompts), unprompted, self.weight

    def step(self, state: Any, tokens: Integers) -> Step:
        prompted, unprompted, weight = state
        scores, prompted, attention, _ = self.model.step(prompted, tokens)
        usual, unprompted, *_ = self.language.step(unprompted, tokens)
        step = Step(scores, (prompted, unprompted, weight * self.decay), attention)
        return self.contrast(step, usual, weight)

    def contrast(self, step: Step, usual: Floats, weight: float) -> Step:
        return step._replace(scores=step.scores - weight * usual)

    def select(self, state: Any, rows: Integers) -> Any:
        prompted, unprompted, weight = state
        return self.model.select(prompted, rows), self.language.select(unprompted, rows), weight


class Guided(AntiLM):
    """Sways sampling towards the tokens that the prompt makes likelier than they usually are.

    A few such draws are more to the point than dozens of plain ones. The sway is capped, or the
    prompt's rarest word, which gains most, would be in every reply.
    """

    CAP = 1.2  # nats

    def contrast(self, step: Step, usual: Floats, weight: float) -> Step:
        return step._replace(bias=weight * np.minimum(step.scores - usual, self.CAP))
