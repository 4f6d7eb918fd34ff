"""Taking many short texts through the transformer, several to a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from replique.nn.backend import has_bfloat16
from replique.nn.transformer import Transformer
from replique.text.wordpieces import LONGEST

WIDTH = 384


class Rows(NamedTuple):
    """Texts packed into rows, so that no product is spent on padding."""

    tokens: Tensor  # [R, S]
    places: Tensor  # [R, S]: of each token in its text
    texts: Tensor  # [R, S]: the number of each token's text, from 1; 0 on padding

    @staticmethod
    def of(texts: Sequence[Sequence[int]]) -> "Rows":
        """Put each text, the longest first, in the fullest row that has room for it."""
        rows = np.zeros((3, len(texts) + 8, LONGEST), np.int64)
        with_room: list[list[int]] = [[] for _ in range(LONGEST + 1)]
        with_room[LONGEST] = list(range(len(texts)))[::-1]
        for number in sorted(range(len(texts)), key=lambda number: -len(texts[number])):
            size = len(texts[number])
            room = next(room for room in range(size, LONGEST + 1) if with_room[room])
            row, start = with_room[room].pop(), LONGEST - room
            rows[:, row, start : start + size] = texts[number], range(size), [number + 1] * size
            with_room[room - size].append(row)
        used = len(texts) - len(with_room[LONGEST])
        return Rows(*torch.from_numpy(rows[:, : -(-used // 4) * 4]))  # few shapes, for bfloat16


def mean_states(network: Transformer, rows: Rows) -> Tensor:
    """Return each text's, at unit length [N, H]."""
    states, texts = network(*rows).flatten(0, 1).float(), rows.texts.flatten()
    sums = states.new_zeros(int(texts.max()) + 1, WIDTH).index_add(0, texts, states)
    return nn.functional.normalize(sums[1:])


@torch.no_grad()
def encoded(network: Transformer, texts: Sequence[Sequence[int]]) -> Tensor:
    """The same for any number of texts, without gradients."""
    parts = (Rows.of(texts[at : at + 256]) for at in range(0, len(texts), 256))
    with torch.autocast("cpu", enabled=has_bfloat16(torch.device("cpu"))):
        return torch.cat([mean_states(network, rows) for rows in parts])
