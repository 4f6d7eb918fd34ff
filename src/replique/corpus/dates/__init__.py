"""Dates as apps and people write them, in seconds since 1970."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import lru_cache
from itertools import groupby

from replique.corpus.dates import clocks, days
from replique.corpus.dates.days import DAY, EPOCH
from replique.corpus.records import Tally

_LATEST = (date(9999, 1, 1) - EPOCH).days * DAY
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - EPOCH).days * DAY
_LONGEST = 100  # characters in a date
_COUNT = re.compile(r"(?!(?:19|20)\d{6}$)\d{1,19}(?:[.,]\d+)?")
_COLON_CLOCK = re.compile(r"(?<![\d+])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?!\d)")
_OTHER_CLOCK = re.compile(rf"(?P<day>{days.NUMERIC})|(?<![\d+]){clocks.DIGITS}(?:[.,]\d+)?(?!\d)")
_AFTER_CLOCK = re.compile(r"(?:\D{0,30}?[+−-]\d\d?(?::?\d\d)?(?![\d./-]))?\D*")


def day_of(seconds: float) -> date:
    return date.fromordinal(EPOCH.toordinal() + int(max(0, min(seconds, _LATEST)) // DAY))


def from_iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo:
        return moment.timestamp()
    return datetime.combine(moment, moment.time(), UTC).timestamp()


def from_count(count: float) -> float:
    """Read a count since 1970 in seconds, milliseconds or a finer unit, judging by its size."""
    while 1e11 < count < 1e20:
        count /= 1000
    return count


def read_times(stamps: Sequence[str], tally: Tally) -> list[float | None]:
    """Read one file's dates, however they are spelt. Raises ValueError for one that is no date."""
    times: list[float | None] = []
    spelt, their_days, their_clocks = [], [], []
    for at, stamp in enumerate(map(str.strip, stamps)):
        times.append(time := _unambiguous(stamp))
        if time is None and stamp:
            day, clock = _day_and_clock(stamp[:_LONGEST])
            spelt.append(at)
            their_days.append(day)
            their_clocks.append(clock)
    for at, time in zip(spelt, combine(their_days, their_clocks, tally), strict=True):
        times[at] = time
    return times


def combine(their_days: Sequence[str], their_clocks: Sequence[str], tally: Tally) -> list[int]:
    """Read one file's dates, given as the day and the time of day of each."""
    seconds = clocks.seconds(their_clocks)
    try:
        midnights = _midnights(their_days, any(map(clocks.is_english, seconds)), tally)
    except ValueError:
        # A phone that moved to another region writes its dates in two shapes, each with its order.
        shapes = defaultdict(list)
        for day, clock in zip(their_days, their_clocks, strict=True):
            shapes[re.sub(r"\d\d?", "0", day), clocks.is_english(clock)].append(day)
        if len(shapes) != 2:
            raise
        midnights = {}
        for (_, american), alike in shapes.items():
            midnights |= _midnights(alike, american, tally)
    both = zip(their_days, their_clocks, strict=True)
    return [midnights[day] + seconds[clock] for day, clock in both]


def _midnights(their_days: Sequence[str], american: bool, tally: Tally) -> dict[str, int]:
    return days.midnights([day for day, _ in groupby(their_days)], american, tally)


def _unambiguous(text: str) -> float | None:
    """Read ISO dates, and counts since an epoch."""
    if not text[:4].isdigit():
        return None
    if text[4:5] != "-" and _COUNT.fullmatch(text):
        count = float(text.replace(",", "."))
        if 20_000 < count < 80_000:  # a spreadsheet's days
            return round(_SPREADSHEET_EPOCH + count * DAY)
        return from_count(count)
    try:
        return from_iso(text) if text.startswith(("19", "20")) else None
    except ValueError:
        return None


def _day_and_clock(stamp: str) -> tuple[str, str]:
    clock = _COLON_CLOCK.search(stamp)
    if not clock:
        clock = next((found for found in _OTHER_CLOCK.finditer(stamp) if not found["day"]), None)
    if not clock:
        return stamp, ""
    day, lead, trail = _around_clock(stamp[: clock.start()], stamp[clock.end() :])
    return day, f"{lead}{clock[0]}{trail}"


@lru_cache(maxsize=4096)
def _around_clock(before: str, after: str) -> tuple[str, str, str]:
    """Return the day, and the words on each side of the clock: its part of the day and its zone."""
    trail = _AFTER_CLOCK.match(after)
    assert trail
    lead = re.split(r"\d", before)[-1]
    if rest := after[trail.end() :]:  # the day follows, and its month may be among those words
        return f"{before} {re.split(r'[0-9]', trail[0])[-1]}{rest}".strip(), lead, trail[0]
    return (before.strip() if before != lead else ""), lead, trail[0]
