"""Replies that a model was taught, and the messages that count as theirs."""

from collections.abc import Sequence

import numpy as np

from ..config import Decoding
from ..text.wordpieces import plain_words
from ..text.words import wording
from .chooser import Offer
from .memory import Memory
from .reading import Reading, key
from .sources import Request

SAME, NEAR = 0.8, 0.6  # likenesses, from which the reply is given, and from which it is offered
_SMALL_WORDS = """a an the is are am do does did s what whats you your u ur so hey and to
le la les l un une est c ce qu que quel quelle quoi tu t ton ta tes vous votre""".split()  # noqa: SIM905


def _stems(text: str) -> set[str]:
    words = [word for word in plain_words(text[-1000:]) if word.isalnum()]
    return {word[:4] for word in words if word not in _SMALL_WORDS} or set(words)


class Taught:
    def __init__(self, memory: Memory) -> None:
        self.bank, self.notes = memory.taught, memory.notes
        self._rows = {wording(text): row for row, text in enumerate(self.notes.questions)}

    def nearest(self, reading: Reading) -> tuple[str, float]:
        """Return a reply, and how like its prompt the message is.

        Half of that is in their words, since "where do you live?" and "where do you work?" take
        like replies, and so have like vectors.
        """
        text, vector = reading.prompt.text, key(reading, self.notes.foreign)
        if (row := self._rows.get(wording(text))) is not None:
            return self.bank.texts(np.array([row]))[0], 1
        rows, asked = self.bank.rows_near(vector, 0 * vector, 8), _stems(text)
        pairs, theirs = self.bank.pairs(rows), [_stems(self.notes.questions[row]) for row in rows]
        shared = [len(asked & stems) / max(len(asked | stems), 1) for stems in theirs]
        likeness = (pairs.messages @ vector + shared) / 2
        return pairs.texts[likeness.argmax()], float(likeness.max())

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        nearest = [self.nearest(request.reading) for request in requests]
        return [[Offer(text, "taught", bonus=0.15)] if x >= NEAR else [] for text, x in nearest]
