"""Which lines start a message. People type dates too, so a header must have the file's shape."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from replique.corpus.dates import clocks, days
from replique.corpus.files import File
from replique.corpus.line_logs import CLOCK, DAY, MARKS, WORD, Header, first_lines
from replique.corpus.records import Tally

UNDATED_LINES = 5  # that may stand above the first message
TOO_MANY_TO_TYPE = 50  # lines with headers of one other shape

_START = rf"(?P<start>{MARKS})(?P<open>\[?){MARKS}"
_GAP = rf"(?P<gap>{MARKS}(?:[,،]{MARKS}\s{{0,2}}|\s{{1,2}}(?:-\s)?){MARKS})"
_CLOSE = rf"{MARKS}(?P<close>\]{MARKS}\s|\s[-–]\s|:\s)"
_ANY_SHAPE = (
    re.compile(rf"{_START}(?P<day>{DAY}){_GAP}(?P<clock>{CLOCK}){_CLOSE}"),
    re.compile(rf"{_START}(?P<clock>{CLOCK}){_GAP}(?P<day>{DAY}){_CLOSE}"),
)
_LOOSE = re.compile(rf".{{0,60}}?{clocks.DIGITS}.{{0,60}}?(?:\]|\s[-–]\s|:\s)")
_PIECES = re.compile(rf"(?P<digits>\d+)|(?P<space>\s+)|(?P<word>[^\W\d]{WORD}|[^\W\d])|.")


def first(file: File) -> Header | None:
    """Return the file's first header, if it starts as an export does."""
    for header in filter(None, map(_of_any_shape, first_lines(file, UNDATED_LINES + 1))):
        if len(re.findall(r"\d+", header["day"])) == 3 or days.is_day(header["day"]):
            return header
    return None


def of_lines(lines: list[str], first: Header, tally: Tally) -> Iterable[Header | None]:
    """Return each line's header or None, allowing for a phone whose settings changed on the way."""
    usual = _like(first)
    others: dict[re.Pattern[str], list[int]] = defaultdict(list)
    suspects = [at for at, line in enumerate(lines) if not usual.match(line) and _LOOSE.match(line)]
    if not suspects:
        return map(usual.match, lines)
    for at in suspects:
        if header := _of_any_shape(lines[at]):
            others[_like(header)].append(at)

    senders, last_usual = set(), 0
    for at, header in enumerate(map(usual.match, lines)):
        if header:
            senders.add(_sender(header))
            last_usual = at
    senders.discard(None)
    shape_at = {}
    for shape, places in others.items():
        headers = list(filter(None, (shape.match(lines[at]) for at in places[:TOO_MANY_TO_TYPE])))
        its_senders = set(map(_sender, headers))
        are_last_notices = its_senders == {None} and places[0] > last_usual
        is_familiar = len(senders) < 2 or bool(senders & its_senders) or are_last_notices
        # Messages pasted into a chat have familiar senders too, but another frame.
        is_pasted = places[0] < last_usual and any(_frame(x) != _frame(first) for x in headers)
        if len(places) >= TOO_MANY_TO_TYPE or (is_familiar and not is_pasted):
            shape_at.update(dict.fromkeys(places, shape))
    quoted = [lines[at] for at in suspects if at not in shape_at]
    if any(f" {sender}: " in line for line in quoted[:1000] for sender in senders):
        tally.notes.append(
            "some lines have a date and a name, but not as the messages around them do: they are "
            "read as text that was pasted into the message above"
        )
    return (shape_at.get(at, usual).match(line) for at, line in enumerate(lines))


def _of_any_shape(line: str) -> Header | None:
    if _LOOSE.match(line):
        for shape in _ANY_SHAPE:
            header = shape.match(line)
            if header and bool(header["open"]) == header["close"].startswith("]"):
                return header
    return None


def _sender(header: Header) -> str | None:
    sender, colon, _ = header.string[header.end() :].partition(":")
    return sender if colon else None


def _frame(header: Header) -> tuple[str, bool]:
    return header["close"].strip()[0], header.start("clock") < header.start("day")


def _like(header: Header) -> re.Pattern[str]:
    """Return the pattern of headers that have this one's shape."""
    parts = [f"(?P<day>{_shape(header['day'])})", _shape(header["gap"]), _clock(header["clock"])]
    if header.start("clock") < header.start("day"):
        parts.reverse()
    close = {"]": rf"\]{MARKS}", ":": ":"}.get(_frame(header)[0], r"\s[-–]")
    opening = rf"\[{MARKS}" if header["open"] else ""
    return re.compile(rf"(?P<start>{MARKS}){opening}{''.join(parts)}{MARKS}(?P<close>{close}\s)")


@lru_cache(maxsize=4096)
def _shape(text: str) -> str:
    def like(piece: re.Match[str]) -> str:
        if piece["digits"]:
            return r"\d{3,4}" if len(piece[0]) > 2 else r"\d\d?"
        if piece["word"]:
            return WORD
        return r"\s\s?" if piece["space"] else re.escape(piece[0])

    return _PIECES.sub(like, text)


def _clock(text: str) -> str:
    words = re.sub(clocks.DIGITS, "", text)
    if not words:
        return f"(?P<clock>{clocks.DIGITS})"
    if re.fullmatch(rf"\s?{clocks.MERIDIEM}", words) and text[0].isdigit():
        return rf"(?P<clock>{clocks.DIGITS}\s?{clocks.MERIDIEM})"
    return f"(?P<clock>{CLOCK})"
