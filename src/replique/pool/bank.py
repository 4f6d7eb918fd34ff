"""Stored replies, found by the message that each answered and by what each says."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ..decoding.stepper import Floats
from ..text.ragged import Integers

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

    def __init__(self, serialised: bytes) -> None:
        arrays = safetensors.numpy.load(serialised)
        self._codes, self._text = arrays["codes"], arrays["text"].tobytes()
        self._starts = np.concatenate([[0], np.flatnonzero(arrays["text"] == 0) + 1])
        parts = np.array_split(self._codes, len(self) // 4096 + 1)  # that stay in the cache
        self._signs = np.concatenate(list(map(_signs, parts))).T.copy()  # [words, N]

    @staticmethod
    def serialise(texts: Sequence[str], messages: Floats, replies: Floats) -> bytes:
        text = np.frombuffer("".join(f"{text}\0" for text in texts).encode(), np.uint8)
        return safetensors.numpy.save({"codes": _coded(messages, replies), "text": text})

    def __len__(self) -> int:
        return len(self._codes)

    def texts(self, rows: Integers) -> list[str]:
        bounds = zip(self._starts[rows].tolist(), self._starts[rows + 1].tolist(), strict=True)
        return [self._text[start : end - 1].decode() for start, end in bounds]

    def nearest(self, message: Floats, wanted: Floats, count: int) -> Neighbours:
        """Return the pairs with the most (message · their message + wanted · their reply)."""
        rows = self._shortlist(_signs(_coded(message[None], wanted[None]))[0])
        codes = self._codes[rows]
        fits = (codes >> 4).astype(np.float32) @ message + (codes & 15).astype(np.float32) @ wanted
        return self.pairs(rows[np.argsort(-fits, kind="stable")[:count]])

    def pairs(self, rows: Integers) -> Neighbours:
        codes = self._codes[rows]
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
