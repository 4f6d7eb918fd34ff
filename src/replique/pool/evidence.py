"""What the chooser is told of a prompt and of its candidates. Their source is no part of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..decoding.stepper import Floats
from ..text.ragged import Integers, Ragged
from .bank import Neighbours
from .reading import Reading


class Evidence(NamedTuple):
    """For K replies to one prompt."""

    context: Integers  # [C]: the tokens of the message, then of the turns before it
    turns: Integers  # [C]: how many turns back each stands
    places: Integers  # [C]: how far from the end of its turn
    asked: Floats  # [2·D]: where the message points, and where the earlier turns do
    tokens: Integers  # [K, T], with 0 for padding
    vectors: Floats  # [K, D]
    figures: Floats  # [K, F]
    likelihoods: Floats  # [K, 2]: log p(reply | prompt) and log p(reply); zeros if not yet known

    def of(self, rows: Integers) -> "Evidence":
        return Evidence._make([*self[:4], *(part[rows] for part in self[4:])])


def gather(
    reading: Reading, neighbours: Neighbours, tokens: Sequence[Sequence[int]], vectors: Floats
) -> Evidence:
    turns, replies = [turn.tokens[1:] for turn in reading.turns], Ragged.of(tokens).without_first(1)
    return Evidence(
        context=np.concatenate(turns, dtype=np.int64),
        turns=np.repeat(np.arange(len(turns)), list(map(len, turns))),
        places=np.concatenate([np.arange(len(turn))[::-1] for turn in turns]),
        asked=np.concatenate([reading.message, reading.earlier]),
        tokens=replies.padded(int(replies.lengths.max())),
        vectors=vectors,
        figures=np.stack(_figures(reading, neighbours, vectors), 1, dtype=np.float32),
        likelihoods=np.zeros((len(vectors), 2), np.float32),
    )


def _figures(reading: Reading, neighbours: Neighbours, vectors: Floats) -> list[Floats]:
    nearness = neighbours.messages @ reading.message  # [N]: of each stored message to this one
    likeness = vectors @ neighbours.replies.T  # [K, N]: of each candidate to each stored reply
    fits, everywhere = neighbours.replies @ reading.message, np.ones(len(vectors))
    votes = np.exp(12 * nearness)
    # Does it say again what a turn has said?
    repeats = [vectors @ turn.reply for turn in reading.turns] + [0 * everywhere] * 2
    return [
        vectors @ reading.message,
        vectors @ reading.earlier,
        *repeats[:3],
        # Were like messages given like replies? One such pair may be chance, and many are not.
        likeness @ votes / votes.sum(),
        np.exp(6 * (likeness - 1)) @ votes / votes.sum(),
        (likeness * nearness).max(1),
        np.where(likeness > 0.97, nearness, 0).max(1),
        # How well is this kind of message known at all?
        nearness.max() * everywhere,
        nearness.mean() * everywhere,
        fits.max() * everywhere,
        (neighbours.replies @ neighbours.replies.mean(0)).mean() * everywhere,
    ]
