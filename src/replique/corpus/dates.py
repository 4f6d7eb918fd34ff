"""Dates as apps and people write them, in seconds since 1970."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from itertools import pairwise

from replique.corpus.languages import entries
from replique.corpus.records import Tally, fold

DAY = 86400
MERIDIEM = r"[AaPp]\.?\s?[Mm]\b\.?"
NUMERIC_DAY = r"\d{1,4}[/.-]\s?\d{1,2}[/.-]\s?\d{1,4}"

_EPOCH = date(1970, 1, 1)
_LATEST = (date(9999, 1, 1) - _EPOCH).days * DAY
_SPREADSHEET_EPOCH = (date(1899, 12, 30) - _EPOCH).days * DAY
_CLOCK = re.compile(rf"(\d\d?)(?:[:.]|\s?h\s?)(\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?\s?({MERIDIEM})?")
_OFFSET = re.compile(r"(?:utc|gmt|\d\s?)([+-])(\d\d?):?(\d\d)?$")
_ZONES = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4}
_ZONES |= {"bst": 1, "cet": 1, "cest": 2}


def day_of(seconds: float) -> date:
    return date.fromordinal(_EPOCH.toordinal() + int(max(0, min(seconds, _LATEST)) // DAY))


def from_iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def from_count(count: float) -> float:
    """Read a count since 1970 in seconds, milliseconds or a finer unit, judging by its size."""
    while 1e11 < count < 1e20:
        count /= 1000
    return count


@lru_cache(maxsize=DAY)
def clock_seconds(text: str) -> int:
    """Return the seconds since midnight of the first time of day in the text, or 0."""
    if not (clock := _CLOCK.search(text)):
        return 0
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4][0] in "Pp" else 0)
    return hour * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)


def midnights(days: Sequence[str], twelve_hour: bool, tally: Tally) -> dict[str, int]:
    """Read one file's numeric dates, in its order, deciding once whether day or month is first.

    Impossible dates rule an order out. Then the order that runs backwards least wins, then the one
    with the shorter span. If both are as good, a 12-hour clock suggests the American order.
    """
    readings = []
    problem = None
    for order in ("mdy", "dmy", "ymd") if twelve_hour else ("dmy", "mdy", "ymd"):
        try:
            readings.append((order, {day: _midnight(day, order) for day in dict.fromkeys(days)}))
        except ValueError as error:
            problem = problem or error
    if not readings:
        raise ValueError(f"{problem}, in a file whose dates fit no single order of day and month")

    def oddness(reading: dict[str, int]) -> tuple[int, int]:
        steps = [reading[after] - reading[before] for before, after in pairwise(days)]
        backwards = sum(step < 0 for step in steps)
        forwards = sum(step > 0 for step in steps)
        # A table may be newest first; one step alone does not show that.
        wrong_way = min(backwards, forwards) if backwards > 2 else backwards
        return wrong_way, max(reading.values(), default=0) - min(reading.values(), default=0)

    order, best = min(readings, key=lambda reading: oddness(reading[1]))
    if any(other != best for name, other in readings if name != "ymd"):
        first = {"d": "day", "m": "month", "y": "year"}[order[0]]
        tally.notes.append(f"dates such as {days[0]} were read {first} first")
    return best


def read_times(stamps: Sequence[str], tally: Tally) -> list[float | None]:
    """Read one file's dates, however they are spelt. Raises ValueError for one that is no date."""
    times = [_unambiguous(stamp.strip()) if stamp.strip() else None for stamp in stamps]
    numeric = {}
    for at, stamp in enumerate(stamps):
        if times[at] is None and stamp.strip():
            if not (day := re.search(NUMERIC_DAY, stamp[:80])):
                raise ValueError(f"{stamp[:60]!r} is not a date in a known form or language")
            numeric[at] = day[0], stamp.replace(day[0], "")
    twelve_hour = any(re.search(MERIDIEM, clock) for _, clock in numeric.values())
    starts = midnights([day for day, _ in numeric.values()], twelve_hour, tally)
    for at, (day_text, clock) in numeric.items():
        times[at] = starts[day_text] + clock_seconds(clock) - _zone(fold(clock))
    return times


def _midnight(text: str, order: str) -> int:
    fields = re.findall(r"\d+", text)
    if len(fields[0]) == 4:
        order = "ymd"
    year, month, day = (int(fields[order.index(field)]) for field in "ymd")
    if year < 100:
        year += 2000 if year < 70 else 1900
    try:
        return (date(year, month, day) - _EPOCH).days * DAY
    except ValueError:
        raise ValueError(f"{text!r} is not a date") from None


def _unambiguous(text: str) -> float | None:
    """Read ISO dates, counts since an epoch, lone times of day, and dates that name the month."""
    if re.fullmatch(r"\d{1,19}([.,]\d+)?", text) and not re.fullmatch(r"(19|20)\d{6}", text):
        count = float(text.replace(",", "."))
        if 20_000 < count < 80_000:  # a spreadsheet's days
            return round(_SPREADSHEET_EPOCH + count * DAY)
        return from_count(count)
    if _CLOCK.fullmatch(text) and text.count(".") != 2:
        return clock_seconds(text)
    try:
        return from_iso(text)
    except ValueError:
        return _in_words(fold(text[:80]))


def _in_words(text: str) -> float | None:
    months = [_months()[word] for word in re.findall("[a-z]+", text) if word in _months()]
    clock = re.search(r"(?<![\d.])" + _CLOCK.pattern, text)
    numbers = re.findall(r"\d+", text.replace(clock[0], " ") if clock else text)
    if not months or len(numbers) < 2:
        return None
    day, year = numbers[1::-1] if len(numbers[0]) == 4 else numbers[:2]
    # The last month word counts, since a weekday may look like one: "mar. 9 mai".
    midnight = _midnight(f"{day}/{months[-1]}/{year}", "dmy")
    return midnight + (clock_seconds(clock[0]) - _zone(text) if clock else 0)


def _zone(text: str) -> int:
    if offset := _OFFSET.search(text):
        return int(f"{offset[1]}1") * (int(offset[2]) * 3600 + int(offset[3] or 0) * 60)
    return _ZONES.get(text.rpartition(" ")[2], 0) * 3600


@cache
def _months() -> dict[str, int]:
    spellings = enumerate(entries("dates.months"))
    return {word: at % 12 + 1 for at, words in spellings for word in words.split("|")}
