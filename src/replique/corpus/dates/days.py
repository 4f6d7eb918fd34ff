"""Days in numbers or in words, in any order and in the calendars that phones offer."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from replique.corpus.dates import cldr
from replique.corpus.records import Tally, tidy

DAY = 86400
EPOCH = date(1970, 1, 1)
NUMERIC = r"\d{1,4}[/.-]\s?\d{1,2}[/.-]\s?\d{1,4}"

_ANY_YEAR = 2012  # a leap year, from the time when WhatsApp left the year out
_ERAS = {"R": 2018, "Reiwa": 2018, "令和": 2018, "H": 1988, "Heisei": 1988, "平成": 1988}
_ERA = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(_ERAS)})(?![A-Za-z])")
_FIRST = {"d": "day", "m": "month", "y": "year"}


def midnights(days: Sequence[str], american: bool, tally: Tally) -> dict[str, int]:
    """Read one file's days, given in its order. Raises ValueError for one that is no date."""
    numbers = {day: _numbers(day) for day in days if day}
    numeric = [day for day in days if day and len(numbers[day]) == 3]
    worded = {day: fields for day, fields in numbers.items() if len(fields) < 3}
    return {"": 0} | _in_numbers(numeric, numbers, american, tally) | _in_words(worded, tally)


def is_day(text: str) -> bool:
    try:
        return bool(midnights([text], False, Tally()))
    except ValueError:
        return False


def _numbers(day: str) -> list[str]:
    text = tidy(day)
    numeric = re.search(NUMERIC, text)  # a weekday may be a number too: "Th 2, 18/05/2026"
    return re.findall(r"\d+", numeric[0] if numeric else text)[-3:]


def _in_numbers(
    days: list[str], numbers: dict[str, list[str]], american: bool, tally: Tally
) -> dict[str, int]:
    """Decide once whether the day, the month or the year is first.

    Impossible dates rule an order out. Then the order that runs backwards least wins, then the one
    with the shorter span. If both are as good, a clock with AM or PM suggests the American order.
    """
    if not days:
        return {}
    readings, problem = {}, None
    for order in ("mdy", "dmy", "ymd") if american else ("dmy", "mdy", "ymd"):
        try:
            readings[order] = {day: _ordered(day, numbers[day], order) for day in set(days)}
        except ValueError:
            misfit = next(day for day in days if not _fits(day, numbers[day], order))
            problem = problem or f"{misfit!r} is not a date"
    if not readings:
        raise ValueError(f"{problem}, in a file whose dates fit no single order of day and month")
    if "dmy" in readings and re.search(r"\d\.\s?\d", days[0]):
        readings.pop("mdy", None)  # no country writes the month first with dots

    def oddness(order: str) -> tuple[int, int]:
        reading = readings[order]
        steps = [reading[after] - reading[before] for before, after in pairwise(days)]
        backwards = sum(step < 0 for step in steps)
        forwards = sum(step > 0 for step in steps)
        # A table may be newest first; one step alone does not show that.
        wrong_way = min(backwards, forwards) if backwards > 2 else backwards
        return wrong_way, max(reading.values()) - min(reading.values())

    best = min(readings, key=oddness)
    if any(reading != readings[best] for order, reading in readings.items() if order != "ymd"):
        tally.notes.append(f"dates such as {tidy(days[0])} were read {_FIRST[best[0]]} first")
    return readings[best]


def _fits(text: str, fields: list[str], order: str) -> bool:
    try:
        _ordered(text, fields, order)
    except ValueError:
        return False
    return True


def _ordered(text: str, fields: list[str], order: str) -> int:
    era = _ERA.search(text)
    if len(fields[0]) > 2 or (era and text.startswith(era[0])):
        order = "ymd"
    year, month, day = (int(fields[order.index(field)]) for field in "ymd")
    return _midnight(year + _ERAS[era[0]] if era and year < 100 else year, month, day)


def _in_words(days: dict[str, list[str]], tally: Tally) -> dict[str, int]:
    words = {day: _month_words(day) for day in days}
    months = cldr.months_in(set(words.values()))
    read, latest = {}, None
    for text, fields in days.items():
        try:
            month = months[words[text]]
            if len(fields) == 2:
                day, year = fields[::-1] if len(fields[0]) == 4 else fields
                read[text] = _midnight(int(year), month, int(day))
            else:
                read[text] = _next_such_day(month, int(fields[0]), latest)
        except (LookupError, ValueError):
            raise ValueError(f"{text[:60]!r} is not a date in a known form or language") from None
        if len(fields) == 1 and latest is None:
            tally.notes.append(f"dates such as {text} have no year, and are put in {_ANY_YEAR}")
        latest = read[text]
    return read


def _month_words(day: str) -> str:
    """Prefer what is between the numbers: the weekday in "mar. 9 mai" looks like a month."""
    runs = re.split(r"\d+", day)
    is_between = len(runs) == 3 and re.search(r"\w{3}", runs[1])
    return runs[1] if is_between else " ".join(runs)


def _next_such_day(month: int, day: int, after: int | None) -> int:
    if after is None:
        return _midnight(_ANY_YEAR, month, day)
    last = date.fromordinal(EPOCH.toordinal() + after // DAY)
    return _midnight(last.year + ((month, day) < (last.month, last.day)), month, day)


def _midnight(year: int, month: int, day: int) -> int:
    """A chat's year tells its calendar, since no two of them are within years of each other."""
    if 1375 <= year < 1500 and 1 <= month <= 12 and 1 <= day <= 31:
        return (_persian if year < 1425 else _islamic)(year, month, day) * DAY
    if year < 50:
        year += 2000
    elif year < 80:  # Thai phones write 2567 as 67
        year += 2500 - 543
    elif year < 100:
        year += 1900
    elif year < 150:  # Taiwan's
        year += 1911
    elif 2500 < year < 2600:  # Buddhist
        year -= 543
    return (date(year, month, day) - EPOCH).days * DAY


def _persian(year: int, month: int, day: int) -> int:
    """Count days since 1970: eight years in 33 are leap, and the first six months are long."""
    in_year = 30 * (month - 1) + min(month - 1, 6) + day
    return 365 * (year - 1) + (8 * year + 21) // 33 + in_year - 492_269


def _islamic(year: int, month: int, day: int) -> int:
    """Count days since 1970 in the tabular calendar, which is within a day or two of the others."""
    in_year = 29 * (month - 1) + month // 2 + day
    return 354 * (year - 1) + (11 * year + 3) // 30 + in_year - 492_149
