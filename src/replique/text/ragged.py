"""Millions of token sequences in two arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Ragged:
    """Sequence i is values[bounds[i] : bounds[i + 1]]."""

    values: Integers
    bounds: Integers

    @staticmethod
    def of(sequences: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(chain.from_iterable(sequences), np.int32)
        return Ragged(values, np.cumsum([0, *map(len, sequences)]))

    @staticmethod
    def joined(parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([[0], *(part.lengths for part in parts)])
        return Ragged(np.concatenate([part.values for part in parts]), np.cumsum(lengths))

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, rows: Integers) -> "Ragged":
        return self.slices(self.bounds[rows], self.lengths[rows])

    def slices(self, starts: Integers, lengths: Integers) -> "Ragged":
        """Return the runs of values that begin at `starts`."""
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
        return Ragged(self.values[places], bounds)

    def grouped(self, sizes: Sequence[int]) -> "Ragged":
        """Join the first sizes[0] sequences into one, then the next sizes[1], and so on."""
        return Ragged(self.values, self.bounds[np.cumsum([0, *sizes])])

    def each_followed_by(self, value: int) -> "Ragged":
        values = np.insert(self.values, self.bounds[1:], value)
        return Ragged(values, self.bounds + np.arange(len(self.bounds)))

    def without_first(self, count: int) -> "Ragged":
        dropped = np.minimum(self.lengths, count)
        return self.slices(self.bounds[:-1] + dropped, self.lengths - dropped) if count else self

    def padded(self, width: int) -> Integers:
        """Return [sequences, width], filled up with zeros."""
        table = np.zeros((len(self), width), np.int64)
        table[np.arange(width) < self.lengths[:, None]] = self.values
        return table
