"""A text as one stream of words or characters."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from ..corpus.files import MB
from ..corpus.places import files_at
from ..errors import SourceError
from ..text.ragged import Integers
from ..text.tokenizer import SPECIALS, UNKNOWN

LARGEST_TEXT = 256 * MB
LINE_END = len(SPECIALS)  # a token in every vocabulary, and what a stream is read after


def read_text(path: str | Path) -> str:
    """Return a file's text, or that of the text files in a folder or a zip."""
    with ExitStack() as open_zips:
        files = [file for file in files_at(Path(path).expanduser(), open_zips) if file.head]
        if (size := sum(file.size for file in files)) > LARGEST_TEXT:
            raise SourceError(
                f"{path} has {size // MB:,} MB of text, over the limit of {LARGEST_TEXT // MB}. "
                "Give a part of it."
            )
        text = "\n".join(file.text() for file in files)
    if not text.strip():
        raise SourceError(f"{path} holds no text. Give a plain text file that is not empty.")
    return text


def _normal(text: str) -> str:
    """Return the text with one spelling of line ends and of accented letters."""
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))


class Letters:
    """Each character is a token, and the whole text is one stream."""

    unit: ClassVar[str] = "characters"
    boundary: ClassVar[int | None] = None  # the token that ends a sentence

    def __init__(self, serialised: bytes) -> None:
        self.serialised, known = serialised, json.loads(serialised)
        self.tokens: list[str] = [*SPECIALS, *known]
        self._numbers = {token: number for number, token in enumerate(known, LINE_END)}

    @classmethod
    def learn(cls, text: str, size: int) -> Self:
        """Keep the commonest tokens. Any other is unknown."""
        counts = Counter(cls.split(_normal(text)))
        del counts["\n"]
        return cls(json.dumps(["\n", *dict(counts.most_common(size))]).encode())

    @staticmethod
    def split(text: str) -> Iterator[str]:
        return iter(text)

    def __len__(self) -> int:
        return len(self.tokens)

    def stream(self, text: str) -> Integers:
        """Return LINE_END, which is read and not predicted, and then the text's tokens."""
        numbers = map(self._numbers.get, self.split(_normal(text)), repeat(UNKNOWN))
        return np.fromiter(chain([LINE_END], numbers), np.int32)

    def opening(self, text: str) -> list[int]:
        """Return the stream of a text that is to be continued."""
        return self.stream(text).tolist()

    def continued(self, text: str, tokens: list[int]) -> str:
        return text + "".join(self.tokens[token] for token in tokens)


class Sentences(Letters):
    """White space parts the words. A line is a sentence, and its end is a token."""

    unit, boundary = "words", LINE_END

    @staticmethod
    def split(text: str) -> Iterator[str]:
        lines = filter(None, map(str.split, text.split("\n")))
        return chain.from_iterable([*words, "\n"] for words in lines)

    def opening(self, text: str) -> list[int]:
        unfinished = bool(text.rpartition("\n")[2].strip())
        return super().opening(text)[: -1 if unfinished else None]

    def continued(self, text: str, tokens: list[int]) -> str:
        joined = " ".join([text.rstrip(" "), *(self.tokens[token] for token in tokens)])
        return re.sub(" ?\n ?", "\n", joined).lstrip(" ")


LEVELS = {"char": Letters, "word": Sentences}
