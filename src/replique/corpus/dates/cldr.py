"""The names of months and of the parts of a day in every language, from Unicode's CLDR.

Languages are loaded one by one, the likeliest first, since loading them all takes a second.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from replique.corpus.records import fold

Meaning = TypeVar("Meaning")

LONGEST_NAME = 5  # words
_LIKELIEST = "en fr de es pt it nl ru tr id hi ar fa zh zh_Hant ja ko th vi pl uk"
_WORD = re.compile(r"[^\s\d,،()\[\]:]+")
_UNSPACED = re.compile("[\u3040-\u9fff]{3,}")
_HALVES = {"am": frozenset(range(12)), "pm": frozenset(range(12, 24))}


def months_in(texts: Iterable[str]) -> dict[str, int]:
    """Return the month, from 1 to 12, of each text that names one."""
    return _look_up({text: _phrases(fold(text)) for text in texts}, _months, whole=False)


def periods_in(texts: Iterable[str]) -> dict[str, frozenset[int]]:
    """Return the hours that each text stands for, if it names a part of the day."""
    return _look_up({text: _phrases(text) for text in texts}, _periods, whole=True)


def _look_up(
    phrases: Mapping[str, list[str]], names_in: Callable[[str], Mapping[str, Meaning]], whole: bool
) -> dict[str, Meaning]:
    """Ask the language that knows most of the texts: "listopada" is not one month everywhere.

    With `whole`, look on for one that knows all their words: "du mat." is not Hungarian's "du.".
    """
    unknown = {text: options for text, options in phrases.items() if options}
    longest = {text: options[0] for text, options in unknown.items()}
    best, best_score = dict[str, Meaning](), (0, 0)
    for locale in _locales() if unknown else ():
        names = names_in(locale)
        known = {}
        for text, options in unknown.items():
            if found := [phrase for phrase in options if phrase in names]:
                known[text] = found[0]
        score = len(known), sum(map(len, known.values()))
        if score > best_score:
            best, best_score = {text: names[phrase] for text, phrase in known.items()}, score
        if known == longest or (not whole and len(known) == len(unknown)):
            break
    if not best:
        return {}
    # A phone may have changed its language on the way.
    rest = {text: options for text, options in unknown.items() if text not in best}
    return best | _look_up(rest, names_in, whole)


def _phrases(text: str) -> list[str]:
    """List every run of a text's words, the longest first."""
    words = list(filter(None, map(_key, _WORD.findall(text))))
    runs = [
        "".join(words[start : start + length])
        for length in range(LONGEST_NAME, 0, -1)
        for start in range(len(words) - length + 1)
    ]
    return runs + [word[-2:] for word in words if _UNSPACED.fullmatch(word)]  # 8日下午


def _key(name: str) -> str:
    letters = unicodedata.normalize("NFKC", name.replace("’", "'")).casefold()
    return "".join(x for x in letters if unicodedata.category(x)[0] in "LM" or x == "'")


@cache
def _locales() -> list[str]:
    from babel.localedata import locale_identifiers

    regions_last = sorted(locale_identifiers(), key=lambda name: (name.count("_"), name))
    return list(dict.fromkeys([*_LIKELIEST.split(), *regions_last]))


def _spellings(table: Any) -> list[tuple[Any, str]]:
    """Flatten one of CLDR's tables of names, leaving out the single letters of narrow ones."""
    return [
        entry
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for entry in table.get(context, {}).get(width, {}).items()
    ]


@cache
def _months(locale: str) -> dict[str, int]:
    from babel import Locale

    spelt = [
        (month, _key(fold(name)))
        for month, name in _spellings(Locale.parse(locale).months)
        if not re.search(r"\d", name)  # 3月 is read as a number
    ]
    # Apps cut a name short where they like: "Sept", "juill."
    starts = defaultdict(set)
    for month, name in spelt:
        for length in range(3, len(name)):
            starts[name[:length]].add(month)
    cut_short = {start: min(months) for start, months in starts.items() if len(months) == 1}
    return cut_short | {name: month for month, name in spelt}


@cache
def _periods(locale: str) -> dict[str, frozenset[int]]:
    from babel import Locale

    data = Locale.parse(locale)
    hours = dict(_HALVES)
    for period, rules in data.day_period_rules.get(None, {}).items():
        hours[period] = frozenset(hour for rule in rules for hour in _hours(rule))
    names: dict[str, frozenset[int]] = defaultdict(frozenset)
    for period, name in _spellings(data.day_periods):
        if period in hours:
            names[_key(name)] |= hours[period]
    return dict(names)


def _hours(rule: Mapping[str, int]) -> list[int]:
    if "at" in rule:
        return [rule["at"] // 3600 % 24]
    start, end = rule["from"] // 3600, rule["before"] // 3600
    return [hour % 24 for hour in range(start, end if end > start else end + 24)]
