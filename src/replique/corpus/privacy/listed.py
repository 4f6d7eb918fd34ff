"""Secrets that are known by name: the user's own list, and the passwords that were announced."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from anyascii import anyascii

from replique.corpus.privacy.shapes import lower
from replique.corpus.records import fold

START = 4  # characters by which an announced value is looked up

_LATIN = re.compile("[\u0080-\u02ff\u1e00-\u1eff\u2000-\u206f]+")  # and its marks: ø, ł, ‘, ‑
_WORD_IN_WORD = re.compile(r"(?<=[a-zß-ÿа-я])(?=[A-ZÀ-ÞА-Я])")
_TAG = re.compile(r"[#@]\w+")
_LETTER = "[a-zα-ωа-џ]"  # other scripts have no spaces, or join small words to a name
_RUSSIAN_CASES = "(?:[аеиоуыюя][вимхю]?|ь)"


class Words:
    """Finds words to keep out, however they are capitalised, accented, stretched or joined."""

    def __init__(self, words: Iterable[str]) -> None:
        plain = list(filter(None, map(_plain, words)))
        self._whole = re.compile("|".join(map(_whole_word, plain))) if plain else None
        self._inside = re.compile("|".join(_spelled(_stem(word)) for word in plain))

    def __bool__(self) -> bool:
        return self._whole is not None

    def are_in(self, text: str) -> bool:
        if not (self._whole and self._inside.search(plain := _plain(text))):
            return False
        apart = _plain(_WORD_IN_WORD.sub(" ", text))
        return bool(self._whole.search(f"{plain}\n{apart}")) or any(
            map(self._inside.search, _TAG.findall(plain))
        )


class Values:
    """Finds announced passwords and codes, whatever stands against them."""

    def __init__(self) -> None:
        self._by_start: dict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def add(self, value: str) -> None:
        self._by_start[value[:START]].add(value)

    def may_begin_in(self, word: str) -> bool:
        text = lower(word)
        return any(text[at : at + START] in self._by_start for at in range(len(text)))

    def are_in(self, original: str) -> bool:
        text = " ".join(lower(original).split())
        return bool(self) and any(
            text.startswith(value, at) and not _in_longer_number(text, at, value)
            for at in range(len(text))
            for value in self._by_start.get(text[at : at + START], ())
        )


def _in_longer_number(text: str, at: int, value: str) -> bool:
    around = text[max(at - 1, 0) : at] + text[at + len(value) :][:1]
    return value.isdigit() and any(map(str.isdigit, around))


def _plain(text: str) -> str:
    text = fold(text)
    return text if text.isascii() else _LATIN.sub(lambda x: anyascii(x[0]).lower(), text)


def _spelled(word: str) -> str:
    """Any letter may be held down, and any gap may be another or none."""

    def stretched(part: str) -> str:
        runs = ((re.escape(letter), len(list(run))) for letter, run in groupby(part))
        return "".join(f"{letter}{{{count},{count + 30}}}+" for letter, count in runs)

    parts = list(filter(None, re.split(r"[\s_'`.-]+", word))) or [word]
    return r"[\s_'`.-]{0,3}".join(map(stretched, parts))


def _stem(word: str) -> str:
    """A Russian name changes its ending."""
    return word[:-1] if len(word) > 2 and word[-1] in "аяиь" else word


def _whole_word(word: str) -> str:
    """Match "lea" in "Léa's" but not in "please"."""
    start = f"(?<!{_LETTER})" if re.match(_LETTER, word) else ""
    if re.search("[а-я]$", word):
        ending = _RUSSIAN_CASES + "?" * (_stem(word) == word)
        return f"{start}{_spelled(_stem(word))}{ending}(?!{_LETTER})"
    return start + _spelled(word) + (f"s?(?!{_LETTER})" if re.search("[a-z]$", word) else "")
