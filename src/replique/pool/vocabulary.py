"""How like its owner a reply sounds, going by its words."""

import math
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from .bank import Bank

SAMPLE = 5000  # replies of each side, which keeps loading quick
PRIOR = 5  # uses of each word that both sides are given, so that a rare one says little
MOST_A_WORD = 1.5  # nats


class Vocabulary:
    """Naive Bayes between the owner's stored replies and the starter's. It stores nothing."""

    def __init__(self, own: Bank, public: Bank) -> None:
        self.own, self.public = _counts(own), _counts(public)
        self.scale = self.own.total() / self.public.total()

    def log_odds(self, reply: str) -> float:
        return math.fsum(map(self._log_odds, set(_words(reply))))

    def _log_odds(self, word: str) -> float:
        odds = (self.own[word] + PRIOR) / (self.public[word] * self.scale + PRIOR)
        return min(max(math.log(odds), -MOST_A_WORD), MOST_A_WORD)


def _counts(bank: Bank) -> Counter[str]:
    replies = set(bank.texts(np.arange(0, len(bank), len(bank) // SAMPLE + 1)))
    return Counter(_words("\n".join(replies)))


def _words(text: str) -> Iterable[str]:
    return re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))
