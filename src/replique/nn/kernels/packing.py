"""A padded batch laid out step after step, so that no product is spent on padding."""

import numpy as np
import torch
from torch import Tensor

from .arithmetic import product_dtype


def round_rows(rows: int, multiple: int) -> int:
    """Round a product's height up in bfloat16, where each new shape compiles new code."""
    return rows if product_dtype() == torch.float32 else -(-rows // multiple) * multiple


class Packing:
    """Rows for step 0 of every sequence, longest first, then for step 1 of those left, and so on.

    Where a step's height was rounded up, the rows past its `count` are gaps.
    """

    def __init__(self, lengths: Tensor, padded_length: int, reverse: bool) -> None:
        unsorted = lengths.numpy()
        self.order = np.argsort(-unsorted, kind="stable")  # [B]
        ordered = unsorted[self.order]
        steps, sequences = np.nonzero(np.arange(ordered[0])[:, None] < ordered)
        self.counts: list[int] = np.bincount(steps).tolist()
        self.heights = [round_rows(count, 8) for count in self.counts]
        *self.starts, end = np.cumsum([0, *self.heights]).tolist()
        self.rows = round_rows(end, 64)

        rows = np.take(self.starts, steps) + sequences
        times = ordered[sequences] - 1 - steps if reverse else steps
        self.places = np.zeros(self.rows, np.int64)  # [N]: each row's index in [B·T]
        self.places[rows] = self.order[sequences] * padded_length + times
        self.gaps = np.ones(self.rows, np.bool_)
        self.gaps[rows] = False
        self._rows_by_place = np.full(len(lengths) * padded_length, self.rows)
        self._rows_by_place[self.places[rows]] = rows

    def pack(self, padded: Tensor) -> Tensor:
        """[B, T, D] -> [N, D]"""
        return padded.flatten(0, 1).index_select(0, torch.from_numpy(self.places))

    def unpack(self, packed: Tensor) -> Tensor:
        """[N, D] -> [B, T, D], with zeros for padding"""
        with_zeros = torch.nn.functional.pad(packed, (0, 0, 0, 1))
        padded = with_zeros.index_select(0, torch.from_numpy(self._rows_by_place))
        return padded.unflatten(0, (len(self.order), -1))

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        """Return a view of each step's rows."""
        return packed.split_with_sizes([*self.heights, self.rows - sum(self.heights)])[:-1]
