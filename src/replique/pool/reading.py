"""What is understood of a prompt, once, for every source and for the chooser."""

from typing import NamedTuple

import numpy as np

from ..decoding.stepper import Floats
from ..text.codec import Prompt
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


def read(encoder: SentenceEncoder, prompt: Prompt) -> Reading:
    texts = [prompt.text, *[turn for turn in prompt.history if turn][: -TURNS - 1 : -1]]
    turns = list(map(encoder, texts))
    added = [turn.previous for turn in turns[1:2]] + [turn.before for turn in turns[2:]]
    earlier = sum(added, np.zeros_like(turns[0].message))

    # "ok" is in any language, so a short message goes with the turns before it.
    spelled = [word for word in plain_words(prompt.text[-LONGEST:]) if word.isalpha()]
    votes = min(len(spelled), 4) / 2 * turns[0].languages + sum(t.languages for t in turns[1:]) / 2
    other_scripts = sum(len(word) for word in spelled if max(word) > "\u024f")
    foreign = 2 * other_scripts > sum(map(len, spelled)) or (
        bool(spelled) and turns[0].languages[-1] > 0.8
    )
    return Reading(prompt, turns, earlier, LANGUAGES[votes[:-1].argmax()], bool(foreign))
