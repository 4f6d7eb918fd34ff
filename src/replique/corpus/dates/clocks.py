"""Times of day, in any digits and with any language's word for the part of the day."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from replique.corpus.dates import cldr

DIGITS = r"\d\d?(?:[:.]|\s?h\s?)\d\d(?:(?:[:.]|\smin\s)\d\d)?"
MERIDIEM = r"[AaPp]\.?\s?[Mm]\b\.?"

_CLOCK = re.compile(r"(\D*)(\d\d?)\D+(\d\d)(?:(?:[:.]|\smin\s)(\d\d)(?:[.,]\d+)?)?(.*)", re.DOTALL)
_MERIDIEM = re.compile(rf"(?<![^\W\d]){MERIDIEM}")
_ENGLISH = re.compile(rf"\W*(?:at\s+)?({MERIDIEM})[\W\d]*")  # which needs no look-up
_NAMED_ZONE = re.compile(r"\b(?:utc|gmt|[pmce][sd]t|bst|ces?t)\b", re.IGNORECASE)
_OFFSET = re.compile(r"([+−-])(\d\d?):?(\d\d)?\W*$")
_ZONES = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4}
_ZONES |= {"bst": 1, "cet": 1, "cest": 2}
_EVENING = 17  # a part of the day that starts here or later may go on past midnight


def seconds(clocks: Iterable[str]) -> dict[str, int]:
    """Read one file's times of day, each with the words around it, as seconds since midnight."""
    by_words = defaultdict(list)
    times = dict.fromkeys(clocks, 0)
    for text in times:
        if parts := _parts(text):
            by_words[parts[0]].append((text, parts[1], parts[2]))

    halved = [words for words, rows in by_words.items() if all(row[1] <= 12 for row in rows)]
    periods = _periods(halved)
    for words, rows in by_words.items():
        period, zone = periods.get(words), _zone(" ".join(words))
        for text, hour, rest in rows:
            times[text] = (_hour_in(period, hour) if period else hour) * 3600 + rest - zone
    return times


def is_english(clock: str) -> bool:
    return bool(_MERIDIEM.search(clock))


@lru_cache(maxsize=1 << 17)  # an export's files share their clocks
def _parts(text: str) -> tuple[tuple[str, str], int, int] | None:
    """Return the words before and after a clock, its hour, and the seconds past that hour."""
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    before, hour, minute, second, after = clock.groups("0")
    return (before, after), int(hour), int(minute) * 60 + int(second)


def _periods(surroundings: list[tuple[str, str]]) -> dict[tuple[str, str], frozenset[int]]:
    """Find the part of the day that the words before and after a clock name, where they do."""
    periods, foreign = {}, {}
    for before, after in surroundings:
        words = _NAMED_ZONE.sub("", f"{before} {after}")
        if meridiem := _ENGLISH.fullmatch(words):
            start = 12 if meridiem[1][0] in "Pp" else 0
            periods[before, after] = frozenset(range(start, start + 12))
        else:
            foreign[before, after] = words
    named = cldr.periods_in(foreign.values())
    periods |= {words: named[text] for words, text in foreign.items() if text in named}

    # One word after every clock is an "o'clock". Several are parts of the day, and must be known.
    others = {after.strip() for before, after in foreign if (before, after) not in periods}
    unknown = [word for word in others if word.isalpha() and word.islower()]
    if unknown and len(unknown) + len(periods) > 1:
        raise ValueError(f"{min(unknown)!r} is no part of the day in any known language")
    return periods


def _hour_in(period: frozenset[int], hour: int) -> int:
    morning, afternoon = hour % 12, hour % 12 + 12
    # A language's word for the afternoon may stand for all of "pm", as "nachm." does.
    if max(period) < 12 or (min(period) >= _EVENING and afternoon < min(period) - 1):
        return morning
    if min(period) >= 12:
        return afternoon

    def distance(option: int) -> int:
        return min(min((option - other) % 24, (other - option) % 24) for other in period)

    return min(morning, afternoon, key=distance)


def _zone(words: str) -> int:
    if offset := _OFFSET.search(words):
        east = int(offset[2]) * 3600 + int(offset[3] or 0) * 60
        return east if offset[1] == "+" else -east
    name = _NAMED_ZONE.search(words)
    return _ZONES.get(name[0].lower(), 0) * 3600 if name else 0
