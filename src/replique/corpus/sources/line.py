"""LINE's text export: a line for each day, then rows of time, name and text."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from replique.corpus import line_logs
from replique.corpus.files import File
from replique.corpus.line_logs import CLOCK, DAY, WORD, Header, Log, first_lines, pattern
from replique.corpus.merging import without_copies
from replique.corpus.records import Tally, Thread

NAME = "LINE"
LONGEST_TEXT = 1000  # lines
MANY_ROWS = 30

_DAY = pattern(rf"(?:[^\s,]{{1,12}},?\s)?(?P<day>{DAY})(?:,?\s?{WORD}){{0,2}}\s*$")
_ROW = pattern(rf"(?P<clock>{CLOCK})\t(?:(?P<sender>[^\t]*)\t)?")
_SPACED_ROW = pattern(r"(?P<clock>\d\d:\d\d)\s(?:(?P<sender>\S+)\s)?")  # from a computer


def recognise(file: File) -> bool:
    lines = first_lines(file, 8)
    for day, row in pairwise(lines):
        if _DAY.match(day) and (_ROW.match(row) or (day is lines[0] and _SPACED_ROW.match(row))):
            return True
    return lines[0].startswith("[LINE]")


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    return without_copies((_thread(file, tally) for file in files), tally)


def _thread(file: File, tally: Tally) -> Thread:
    if any(map(_ROW.match, first_lines(file, 30))):
        return line_logs.read(file, Log(NAME, "line", _tabbed_headers, _unquoted), tally)
    tally.notes.append("a computer's LINE export does not show where a name ends: check People")
    return line_logs.read(file, Log(NAME, "line_desktop", _spaced_headers, naming="line"), tally)


def _tabbed_headers(lines: list[str]) -> Iterator[Header | None]:
    quoted_until = -1
    for at, line in enumerate(lines):
        if at <= quoted_until:
            yield None
        elif row := _ROW.match(line):
            if line.startswith('"', row.end()) and line.count('"', row.end()) % 2:
                quoted_until = _closing_line(lines, at)
            yield row
        else:
            yield _day_line(lines, at, _ROW)


def _day_line(lines: list[str], at: int, row: re.Pattern[str]) -> Header | None:
    """A date that someone typed on a line of its own has no year, or no row below it."""
    day = _DAY.match(lines[at])
    if not day or not re.search(r"\d{4}|\d+\D+\d+\D+\d", day["day"]):
        return None
    below = next(filter(str.strip, lines[at + 1 : at + 4]), "")
    return day if row.match(below) else None


def _closing_line(lines: list[str], start: int) -> int:
    """Find where a quoted text ends. A quotation mark that was typed may never be closed."""
    for at in range(start + 1, min(start + LONGEST_TEXT, len(lines))):
        if '"' in lines[at].replace('""', ""):
            is_closed = lines[at].rstrip().endswith('"') and lines[at].count('"') % 2
            return at if is_closed else start
    return start


def _unquoted(header: Header, body: str) -> tuple[str | None, str]:
    body = body.strip()
    if "\n" in body and body[0] == body[-1] == '"':
        body = body[1:-1].replace('""', '"')
    return header["sender"], body


def _spaced_headers(lines: list[str]) -> Iterator[Header | None]:
    rests = defaultdict(set)
    for start in filter(None, map(_SPACED_ROW.match, lines)):
        rests[start["sender"]].add(start.string[start.start("sender") :][:80])
    names = [_name(word, rows) for word, rows in rests.items() if word]
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    named_row = pattern(rf"(?P<clock>\d\d:\d\d)\s(?:(?P<sender>{any_name})\s)?")
    for at, line in enumerate(lines):
        row = named_row.match(line)
        # A typed line may start with a time too, but is then out of step with the rows around it.
        if row and len(rests.get(row["sender"], ())) == 1 and not _is_in_step(lines, at):
            yield None
        else:
            yield row or _day_line(lines, at, _SPACED_ROW)


def _name(first_word: str, rows: set[str]) -> str:
    """A name is the words with which all of its rows begin, though a few may begin alike anyway."""
    words = os.path.commonprefix(list(rows)).split(" ")[:-1]  # noqa: RUF071 (these are no paths)
    if len(words) < 2 or len(rows) < 2 or (len(rows) < MANY_ROWS and words[-1].islower()):
        return first_word
    return " ".join(words)


def _is_in_step(lines: list[str], at: int) -> bool:
    times = [line[:5] for line in lines[max(0, at - 1) : at + 2] if _SPACED_ROW.match(line)]
    return times == sorted(times)
