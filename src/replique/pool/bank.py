"""Stored replies, found by the message that each answered and by what each says."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..decoding.stepper import Floats
from ..text.ragged import Integers

SIZE = 160  # of a vector
SHORTLIST = 1200  # rows that are compared exactly
STEP = 0.335  # between 16 levels, in standard deviations: the least error for a Gaussian


class Neighbours(NamedTuple):
    """Stored pairs, the best match first."""

    texts: list[str]
    messages: Floats  # [K, D]
    replies: Floats  # [K, D]


class Bank:
    """A pair takes a byte a coordinate: four bits for its message's, and four for its reply's.

    The message's text is not stored.
    """

    def __init__(self, codes: Integers, text: Integers) -> None:
        self.codes, self.text = codes, text  # [N, D]; UTF-8, with a zero after each reply

    @staticmethod
    def of(texts: Sequence[str], messages: Floats, replies: Floats) -> "Bank":
        return Bank(_coded(messages, replies), _joined(texts))

    @staticmethod
    def empty() -> "Bank":
        return Bank(np.zeros((0, SIZE), np.uint8), _joined([]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Integers) -> "Bank":
        return Bank(self.codes[rows], _joined(self.texts(rows)))

    def __add__(self, other: "Bank") -> "Bank":
        return Bank(
            np.concatenate([self.codes, other.codes]), np.concatenate([self.text, other.text])
        )

    def followed_by_new(self, other: "Bank") -> "Bank":
        """Add the other's pairs, except those that this has too."""
        have = set(map(np.ndarray.tobytes, self.codes))
        return self + other[np.flatnonzero([row.tobytes() not in have for row in other.codes])]

    def without_messages(self) -> "Bank":
        """Let each reply's own vector stand for its message's, which points the same way."""
        return Bank((self.codes & 15) * np.uint8(17), self.text)

    def texts(self, rows: Integers | None = None) -> list[str]:
        if rows is None:
            return self.text.tobytes().decode().split("\0")[:-1]
        bounds = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        return [str(self.text.data[start : end - 1], "utf-8") for start, end in bounds]

    @cached_property
    def _starts(self) -> Integers:
        return np.concatenate([[0], np.flatnonzero(self.text == 0) + 1])

    @cached_property
    def _signs(self) -> Integers:
        """[words, N]"""
        parts = np.array_split(self.codes, len(self) // 4096 + 1)  # that stay in the cache
        return np.concatenate(list(map(_signs, parts))).T.copy()

    def nearest(self, message: Floats, wanted: Floats, count: int) -> Neighbours:
        return self.pairs(self.rows_near(message, wanted, count))

    def rows_near(self, message: Floats, wanted: Floats, count: int) -> Integers:
        """Return the pairs with the most (message · their message + wanted · their reply)."""
        rows = self._shortlist(_signs(_coded(message[None], wanted[None]))[0])
        codes = self.codes[rows]
        fits = (codes >> 4).astype(np.float32) @ message + (codes & 15).astype(np.float32) @ wanted
        return rows[np.argsort(-fits, kind="stable")[:count]]

    def pairs(self, rows: Integers) -> Neighbours:
        codes = self.codes[rows]
        return Neighbours(self.texts(rows), _vectors(codes >> 4), _vectors(codes & 15))

    def _shortlist(self, signs: Integers) -> Integers:
        """The number of signs that differ tells the angle roughly, and is very fast to count."""
        distances = np.zeros(len(self), np.uint16)
        for column, word in zip(self._signs, signs, strict=True):
            distances += np.bitwise_count(column ^ word)
        reach = np.searchsorted(np.bincount(distances).cumsum(), SHORTLIST)
        return np.flatnonzero(distances <= reach)


def as_stored(reply: Floats) -> Floats:
    """Round a reply's vector as a bank would, so that it scores the same wherever it is from."""
    return _vectors(_coded(reply[None], reply[None]) & 15)[0]


def _joined(texts: Sequence[str]) -> Integers:
    ended = "".join(text.replace("\0", " ") + "\0" for text in texts)
    return np.frombuffer(ended.encode(errors="replace"), np.uint8)


def _coded(messages: Floats, replies: Floats) -> Integers:
    def levels(vectors: Floats) -> Integers:
        return np.clip(vectors * vectors.shape[1] ** 0.5 / STEP + 8, 0, 15).astype(np.uint8)

    return levels(messages) << 4 | levels(replies)


def _vectors(levels: Integers) -> Floats:
    vectors = levels.astype(np.float32) - 7.5
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _signs(codes: Integers) -> Integers:
    """codes [N, D] -> the top bit of both halves of each, in words [N, 2·D / 64]"""
    bits = [np.packbits(codes & top, axis=1) for top in (np.uint8(128), np.uint8(8))]
    return np.concatenate(bits, 1).view(np.uint64)
