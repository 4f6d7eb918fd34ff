"""What is understood of a prompt, once, for every source and for the chooser."""

from typing import NamedTuple

import numpy as np

from ..decoding.stepper import Floats
from ..text.codec import Prompt
from ..text.grams import sketch
from ..text.wordpieces import plain_words
from .encoder import LANGUAGES, Meaning, SentenceEncoder

TURNS = 2  # earlier ones that are read
LONGEST = 4000  # characters at a message's end that are looked at


class Reading(NamedTuple):
    prompt: Prompt
    turns: list[Meaning]  # the message, then the turns before it, the latest first
    earlier: Floats  # [D]: where those point
    language: str  # of the conversation
    foreign: bool  # the message is in none of the languages

    @property
    def message(self) -> Floats:
        return self.turns[0].message


def key(reading: Reading, by_spelling: bool = False) -> Floats:
    """Return the vector that a message is stored and looked up by."""
    if by_spelling or reading.foreign:
        return sketch(reading.prompt.text, len(reading.message))
    return reading.message


def read(encoder: SentenceEncoder, prompt: Prompt) -> Reading:
    texts = [prompt.text, *[turn for turn in prompt.history if turn][: -TURNS - 1 : -1]]
    turns = list(map(encoder, texts))
    added = [turn.previous for turn in turns[1:2]] + [turn.before for turn in turns[2:]]
    earlier = sum(added, np.zeros_like(turns[0].message))

    # "ok" is in any language, so a short message goes with the turns before it.
    spelled = [[x for x in plain_words(text[-LONGEST:]) if x.isalpha()] for text in texts]
    foreign = list(map(_is_foreign, spelled, turns))
    weights = [min(len(words), most) for words, most in zip(spelled, (4, 1, 1), strict=False)]
    votes = np.where(foreign, 0, weights) @ np.stack([turn.languages[:-1] for turn in turns])
    return Reading(prompt, turns, earlier, LANGUAGES[votes.argmax()], foreign[0])


def _is_foreign(words: list[str], meaning: Meaning) -> bool:
    other_scripts = sum(len(word) for word in words if max(word) > "\u024f")
    is_other_script = 2 * other_scripts > sum(map(len, words))
    return is_other_script or (bool(words) and float(meaning.languages[-1]) > 0.8)
