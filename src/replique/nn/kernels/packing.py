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

    def __init__(
        self, lengths: Tensor, padded_length: int, reverse: bool, tokens: Tensor | None
    ) -> None:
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

        # The inputs to multiply: one for each row, or one for each distinct token.
        places, self._repeats = self.places[rows], None
        if tokens is not None:
            _, first, inverse = np.unique(tokens.numpy().flat[places], True, True)
            self._repeats = torch.zeros(self.rows, dtype=torch.int64)
            self._repeats.numpy()[rows] = inverse
            places, rows = places[first], np.arange(len(first))
        self._inputs = np.zeros(
            round_rows(rows[-1] + 1, 64) if tokens is not None else self.rows, np.int64
        )
        self._inputs[rows] = places
        self._rows_by_place = np.full(len(lengths) * padded_length, len(self._inputs))
        self._rows_by_place[places] = rows

    def pack(self, padded: Tensor) -> Tensor:
        """[B, T, D] -> the inputs to multiply, [M, D]"""
        return padded.flatten(0, 1).index_select(0, torch.from_numpy(self._inputs))

    def unpack(self, packed: Tensor) -> Tensor:
        """The gradient of `pack`: [M, D] -> [B, T, D]"""
        with_zeros = torch.nn.functional.pad(packed, (0, 0, 0, 1))
        padded = with_zeros.index_select(0, torch.from_numpy(self._rows_by_place))
        return padded.unflatten(0, (len(self.order), -1))

    def spread(self, products: Tensor) -> Tensor:
        """Give each row its input's product: [M, G] -> [N, G]"""
        return products if self._repeats is None else products.index_select(0, self._repeats)

    def collect(self, rows: Tensor) -> Tensor:
        """The gradient of `spread`: [N, G] -> [M, G]"""
        if self._repeats is None:
            return rows
        sums = torch.zeros(len(self._inputs), rows.shape[1])
        return sums.index_add_(0, self._repeats, rows.float()).to(rows.dtype)

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        """Return a view of each step's rows."""
        return packed.split_with_sizes([*self.heights, self.rows - sum(self.heights)])[:-1]
