"""The one reader of chats saved as text, where a header starts a message and lines continue it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from replique.corpus import dates
from replique.corpus.dates import clocks
from replique.corpus.files import File
from replique.corpus.languages import Untyped, wording
from replique.corpus.records import MEDIA, NOTICES, Message, Tally, Thread, tidy

# The parts from which headers are made, in any language.
MARKS = "[\u200e\u200f\u061c\u202a-\u202e\ufeff]*+"  # of direction, and stray byte-order marks
WORD = r"[^\s\d\[\]:,،/–-][^\s\d\[\]:,،–]{0,24}+"
_SPACE = r"[^\S\t]"
CLOCK = (
    rf"(?:{WORD}{_SPACE}?){{0,4}}{clocks.DIGITS}"
    rf"(?:(?:{_SPACE}|-(?![ -~]))?{WORD}(?:{_SPACE}{WORD}){{0,4}})?"
)
NUMERIC_DAY = (
    rf"{MARKS}[RH]?\d{{1,4}}{MARKS}[./-]\s?{MARKS}\d\d?{MARKS}[./\s-]\s?{MARKS}[RH]?\d{{1,4}}\.?"
    rf"(?:\s(?:[RH]\b|{WORD}(?=[,،\]])))?"  # the era
)
WORDED_DAY = (
    rf"(?:\d{{4}}\s?{WORD}\s?\d\d?\s?{WORD}\s?\d\d?{WORD}"
    rf"|(?:{WORD},?\s)?(?:\d\d?\.?(?:\s{WORD}){{1,2}}?|{WORD}\s\d\d?)(?:,?(?:\s{WORD})?\s\d{{4}})?)"
)
DAY = f"(?:{NUMERIC_DAY}|{WORDED_DAY})"

Header = re.Match[str]
"""A line's start, with the groups `day`, `clock` and `sender`.

A day without a clock dates the messages below it. A clock without a sender starts a notice.
"""


def pattern(source: str) -> re.Pattern[str]:
    """Compile a header's pattern, adding as never matched the groups that it lacks."""
    lacking = [name for name in ("day", "clock", "sender") if f"(?P<{name}>" not in source]
    return re.compile(f"(?:{source})" + "".join(f"(?P<{name}>(?!))?" for name in lacking))


def any_of(*patterns: re.Pattern[str]) -> Callable[[list[str]], Iterator[Header | None]]:
    def headers(lines: list[str]) -> Iterator[Header | None]:
        for line in lines:
            for candidate in patterns:
                if header := candidate.match(line):
                    break
            yield header

    return headers


def first_lines(file: File, most: int) -> list[str]:
    """Return the first lines that are not blank."""
    return re.split(r"[\r\n]+", file.head.lstrip(), maxsplit=most)[:most]


def _as_written(header: Header, body: str) -> tuple[str | None, str]:
    return header["sender"], body


@dataclass(frozen=True)
class Log:
    """An app's layout."""

    app: str
    wording: str  # the table in languages/ that lists what the app writes in place of a message
    headers: Callable[[list[str]], Iterable[Header | None]]  # one or None for each line
    # From a header and what follows it: the sender, and the text without what the app added.
    typed: Callable[[Header, str], tuple[str | None, str]] = _as_written
    marks_notices: bool = False  # so that their language does not matter
    naming: str = ""  # the table with its `you` and `chat_with`, if that is another


def read(file: File, log: Log, tally: Tally, lines: list[str] | None = None) -> Thread:
    lines = lines or file.lines()
    untyped, knows_wording = Untyped.of(log.wording), log.marks_notices
    messages, days, their_clocks = [], [], []
    shared: dict[str, str] = {}  # one copy of each day and clock, since they recur
    day = ""
    for header, body in _entries(lines, log.headers(lines)):
        own_day, clock = header.group("day", "clock")
        if own_day and own_day != day:
            day = own_day
        if own_day and not clock:
            continue
        sender, text = log.typed(header, body)
        if not sender:
            tally.dropped[NOTICES] += 1
        elif not (text := tidy(text)):
            tally.dropped[MEDIA] += 1
        elif reason := untyped.reason(text):
            tally.dropped[reason] += 1
            knows_wording = knows_wording or text != "null"  # which is in every language
        else:
            messages.append(Message(_name(sender), text))
            days.append(day)
            their_clocks.append(shared.setdefault(clock, clock))

    try:
        times = dates.combine(days, their_clocks, tally)
    except ValueError as error:
        raise file.error(f"{error}; export the chat again") from None
    for message, time in zip(messages, times, strict=True):
        message.time = time
    speakers = list(dict.fromkeys(message.speaker for message in messages))
    title = f"{file.container or file.path.stem} ({', '.join(speakers[:4])})"
    owner = _owner(log, tidy(lines[0]), speakers)
    return Thread(log.app, title, messages, owner=owner, may_hold_notices=not knows_wording)


def _entries(lines: list[str], headers: Iterable[Header | None]) -> Iterator[tuple[Header, str]]:
    """Yield each header with the rest of its line, and the lines that continue it."""
    current, start = None, 0
    for at, header in enumerate(headers):
        if header:
            if current:
                yield current, "\n".join(lines[start:at])[current.end() :]
            current, start = header, at
    if current:
        yield current, "\n".join(lines[start:])[current.end() :]


@lru_cache(maxsize=4096)
def _name(sender: str) -> str:
    """WhatsApp puts ~ before a stranger's name, and a contact's may be an invisible mark alone."""
    return tidy(tidy(sender).removeprefix("~")) or "Unnamed contact"


def _owner(log: Log, first_line: str, speakers: list[str]) -> str | None:
    """Find whom the app calls "you", or the one of two whom the chat is not said to be with."""
    table = log.naming or log.wording
    for speaker in speakers:
        if re.fullmatch(wording(f"{table}.you"), speaker):
            return speaker
    title = re.fullmatch(wording(f"{table}.chat_with"), first_line)
    others = set(speakers) - set(title.groups() if title else ())
    return others.pop() if len(speakers) == 2 and len(others) == 1 else None
