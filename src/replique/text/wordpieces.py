"""The sentence encoder's tokenizer: WordPiece (Wu et al. 2016), without case or accents."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import count

PADDING, UNKNOWN, OPEN, CLOSE = range(4)
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
INSIDE = "##"  # marks a piece that does not begin its word
LONGEST = 48  # tokens of a text, the two around it included
LONGEST_WORD = 30  # letters

_WORD = re.compile(r"[^\W_]+|\S|\n")
_UNREAD = re.compile("[\u0300-\u036f\ufe0f\u200d\U0001f3fb-\U0001f3ff]")  # accents, skin tones


def plain_words(text: str) -> list[str]:
    """Return the words, marks and line breaks, as the vocabulary spells them."""
    letters = unicodedata.normalize("NFKD", text.strip().lower().replace("’", "'"))
    return _WORD.findall(_UNREAD.sub("", letters.replace("œ", "oe")))


class WordPieces:
    def __init__(self, pieces: Sequence[str]) -> None:
        self.pieces, self.numbers = pieces, dict(zip(pieces, count()))
        self.spell = lru_cache(1 << 16)(self._spell)

    def encode(self, text: str) -> list[int]:
        """Return the tokens of the text's end, which is the part that a reply answers."""
        tokens = [token for word in plain_words(text[-8 * LONGEST :]) for token in self.spell(word)]
        return [OPEN, *tokens[2 - LONGEST :], CLOSE]

    def _spell(self, word: str) -> tuple[int, ...]:
        """Take the longest piece that fits, again and again."""
        tokens, rest, mark = [], word[:LONGEST_WORD], ""
        while rest:
            size = next((n for n in range(len(rest), 0, -1) if mark + rest[:n] in self.numbers), 0)
            if not size:
                return (UNKNOWN,)
            tokens.append(self.numbers[mark + rest[:size]])
            rest, mark = rest[size:], INSIDE
        return tuple(tokens)
