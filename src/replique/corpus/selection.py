"""The user's choice of whose replies to learn, from where and from when."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time

from msgspec import Struct
from msgspec.structs import force_setattr

from replique.corpus.records import fold
from replique.errors import OptionError

PAIRINGS = ("adjacent", "disjoint")

Words = str | Iterable[str] | None
Day = str | date | None


class Selection(Struct, frozen=True):
    """Which pairs to take. One string may stand for a list, and an ISO string for a date."""

    me: Words = None  # the owner's name, or one for each app
    threads: Words = None  # keep the threads whose title holds one of these
    since: Day = None
    until: Day = None  # that day included
    keep_out: Words = None  # more words to treat as secrets
    pairing: str = "adjacent"  # or "disjoint": turns 1-2, 3-4 and so on

    def __post_init__(self) -> None:
        for name in ("me", "threads", "keep_out"):
            force_setattr(self, name, _words(name, getattr(self, name)))
        for name in ("since", "until"):
            force_setattr(self, name, _day(name, getattr(self, name)))
        if self.pairing not in PAIRINGS:
            raise OptionError(f"pairing is {self.pairing!r}: use {' or '.join(PAIRINGS)}")
        start, end = self.period()
        if start > end:
            raise OptionError(f"since ({self.since}) is after until ({self.until}): swap them")

    def has_thread(self, title: str) -> bool:
        return not self.threads or any(fold(part) in fold(title) for part in self.threads)

    def period(self) -> tuple[float, float]:
        """Return the first and last moments selected, in seconds since 1970."""
        return (
            _seconds(self.since or date.min, time.min),
            _seconds(self.until or date.max, time.max),
        )


def _words(name: str, value: object) -> tuple[str, ...]:
    words = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(word is None or isinstance(word, str) for word in words):
        raise OptionError(f"{name} is {value!r}: give a text or a list of texts")
    return tuple(word.strip() for word in words if word and word.strip())


def _day(name: str, value: object) -> date | None:
    if value is None or isinstance(value, date):
        return value
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise OptionError(f"{name} is {value!r}: give a date such as 2024-12-31") from None


def _seconds(day: str | date, clock: time) -> float:
    assert isinstance(day, date)
    moment = day if isinstance(day, datetime) else datetime.combine(day, clock)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
