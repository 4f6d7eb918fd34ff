"""The sentence encoder: what a text means as a message, as a reply and as an earlier turn."""

import json
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..decoding.stepper import Floats
from ..runtime.session import session
from ..text.wordpieces import WordPieces

LANGUAGES = "en", "fr"  # a third output stands for every other
TOPICS = "grief", "despair", "hate", "machine"  # a last output stands for none of them


class Meaning(NamedTuple):
    tokens: list[int]
    message: Floats  # [D]: it points to the replies that fit
    reply: Floats  # [D]
    previous: Floats  # [D]: what it adds to the message that follows it
    before: Floats  # [D]: and to the one after that
    languages: Floats  # probabilities, as are the next
    topics: Floats


class SentenceEncoder:
    """Reads one text at a time, so none is padded, and none depends on another."""

    def __init__(self, graph: bytes, pieces: bytes) -> None:
        self._session, self.tokenizer = session(graph), WordPieces(json.loads(pieces))
        self.remembered = lru_cache(4096)(self._run)  # a turn comes back as history

    def __call__(self, text: str) -> Meaning:
        return self.remembered(tuple(self.tokenizer.encode(text)))

    def _run(self, tokens: tuple[int, ...]) -> Meaning:
        outputs = self._session.run(None, {"tokens": np.array([tokens], np.int64)})
        return Meaning(list(tokens), *(output[0] for output in outputs))
