"""A padded batch laid out step after step, so that no product is spent on padding."""

import numpy as np
import torch
from torch import Tensor

from .arithmetic import Array, array, copy, kernel, read


@kernel
def _take(source: Array, rows: Array, target: Array) -> None:
    for i in range(len(rows)):
        copy(source[rows[i]], target[i])


@kernel
def _add_to(target: Array, rows: Array, source: Array) -> None:
    for i in range(len(rows)):
        total, row = target[rows[i]], source[i]
        for j in range(len(total)):
            total[j] += read(row, j)


def taken(source: Tensor, rows: Array, dtype: torch.dtype) -> Tensor:
    """Return source[rows] as that type, in one pass."""
    target = torch.empty(len(rows), source.shape[1], dtype=dtype)
    _take(array(source.contiguous()), rows, array(target))
    return target


def returned(gradient: Tensor, rows: Array, count: int) -> Tensor:
    """The gradient of `taken`, for a source of `count` rows."""
    target = torch.zeros(count, gradient.shape[1])
    _add_to(array(target), rows, array(gradient))
    return target


class Packing:
    """Rows for step 0 of every sequence, longest first, then for step 1 of those left, etc."""

    def __init__(
        self, lengths: Tensor, padded_length: int, reverse: bool, tokens: Tensor | None
    ) -> None:
        unsorted = lengths.numpy()
        self.order = np.argsort(-unsorted, kind="stable")  # [B]
        ordered = unsorted[self.order]
        steps, sequences = np.nonzero(np.arange(ordered[0])[:, None] < ordered)
        counts = np.bincount(steps)
        starts = np.cumsum(counts) - counts
        self.steps: list[tuple[int, int]] = list(zip(starts.tolist(), counts.tolist(), strict=True))

        times = ordered[sequences] - 1 - steps if reverse else steps
        self.places = self.order[sequences] * padded_length + times  # [N]: each row's in [B·T]
        # The inputs to multiply: one for each row, or one for each distinct token.
        self.inputs, self.repeats = self.places, None  # [M], and each row's among them [N]
        if tokens is not None:
            _, first, self.repeats = np.unique(
                tokens.numpy().flat[self.places], return_index=True, return_inverse=True
            )
            self.inputs = self.places[first]
