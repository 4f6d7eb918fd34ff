"""What no reply may do, whichever search finds it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..text.ragged import Integers
from ..text.tokenizer import END, SPECIALS
from .stepper import Floats


class Hypothesis(NamedTuple):
    tokens: list[int]  # without END
    total: float  # the sum of the stepper's scores, END's included


@dataclass(frozen=True)
class Rules:
    max_length: int  # in tokens, without END
    min_length: int = 1
    no_repeat: int = 0  # no run of this many tokens comes twice; 0 allows all

    def apply(self, scores: Floats, written: Integers) -> None:
        """Set to −∞ the scores [P, K, V] of tokens that may not follow written [P, K, t]."""
        length = written.shape[-1]
        scores[..., END + 1 : len(SPECIALS) if length < self.max_length else None] = -np.inf
        if length < self.min_length:
            scores[..., END] = -np.inf
        if 0 < self.no_repeat <= length:
            # Wherever the last n − 1 tokens stood before, what followed them may not follow again.
            starts = length - self.no_repeat + 1
            same = np.ones((*written.shape[:2], starts), np.bool_)
            for offset in range(self.no_repeat - 1):
                same &= (
                    written[..., offset : offset + starts] == written[..., starts + offset, None]
                )
            prompts, rows, places = same.nonzero()
            scores[prompts, rows, written[prompts, rows, places + self.no_repeat - 1]] = -np.inf
