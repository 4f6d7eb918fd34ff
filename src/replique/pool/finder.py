"""Vectors for a language that the starter's sentence encoder does not know."""

from collections.abc import Callable

import numpy as np
from sentencepiece import SentencePieceProcessor

from ..decoding.stepper import Floats
from ..runtime.session import session
from ..text.grams import sketch
from ..text.wordpieces import LONGEST
from .bank import SIZE

Finder = Callable[[str], Floats]  # a text -> [SIZE], at unit length


def by_spelling(text: str) -> Floats:
    return sketch(text, SIZE)


def xlm_tokens(pieces: SentencePieceProcessor, text: str) -> list[int]:
    """XLM-R numbers its pieces from one later, with 0 to open, 2 to close and 3 for the unknown."""
    numbers = pieces.encode(text[-8 * LONGEST :].encode(errors="replace"))[2 - LONGEST :]
    return [0, *(number + 1 if number else 3 for number in numbers), 2]


class Multilingual:
    """An outside sentence encoder, which a model's folder holds."""

    def __init__(self, graph: bytes, pieces: bytes) -> None:
        self._session, self._pieces = session(graph), SentencePieceProcessor(model_proto=pieces)

    def __call__(self, text: str) -> Floats:
        tokens = np.array([xlm_tokens(self._pieces, text)], np.int64)
        return self._session.run(None, {"tokens": tokens})[0][0]
