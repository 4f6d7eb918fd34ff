"""imessage-exporter's text: a line for the date, one for the sender, then the message."""

import re
from collections.abc import Iterator

from replique.corpus import line_logs
from replique.corpus.files import File
from replique.corpus.languages import wording
from replique.corpus.line_logs import Header, Log, first_lines, pattern
from replique.corpus.merging import without_copies
from replique.corpus.records import Tally, Thread

NAME = "iMessage"

_DAY, _CLOCK = r"[A-Z][a-z]{2}\s\d\d?,\s\d{4}", r"\d\d?:\d\d:\d\d\s[AP]M"
_DATE = pattern(rf"(?P<day>{_DAY})\s+(?P<clock>{_CLOCK})(?:\s\(Read\sby\s[^()]*\))?\s*")
# Reactions follow the message, and so do its replies, which come again in their own place.
_ATTACHED_BELOW = re.compile(rf"\n(?:(?:Tapbacks|Reactions): *\n|\s{{4}}{_DAY}\s+{_CLOCK})")
_VERSION = re.compile(rf"^(?:{_DAY}\s+{_CLOCK}|Edited\s[\w\s,]{{1,80}}?\slater:)\s", re.MULTILINE)
_ADDED_LINE = re.compile(rf"^{wording('imessage.added_lines')} *$\n?", re.MULTILINE)
_PREVIEW = re.compile(r"https?://\S+\n(?s:.*)")  # the page's title and summary follow a lone link


def recognise(file: File) -> bool:
    return any(_DATE.fullmatch(line) for line in first_lines(file, 4)[:-1])


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    log = Log(NAME, "imessage", _headers, _typed, marks_notices=True)
    return without_copies((line_logs.read(file, log, tally) for file in files), tally)


def _headers(lines: list[str]) -> Iterator[Header | None]:
    """A message's first version is dated too, but has no blank line above it."""
    above = ""
    for line in lines:
        header = _DATE.match(line)
        yield header if header and (not above.strip() or header.end() == len(line)) else None
        above = line


def _typed(header: Header, body: str) -> tuple[str | None, str]:
    if not body.startswith("\n"):  # "… Ann named the conversation …"
        return None, ""
    sender, _, text = body.strip().partition("\n")
    if "\n" in text:
        text = _ATTACHED_BELOW.split(text, 1)[0]
    if _VERSION.match(text):
        text = _VERSION.split(text)[-1]
    text = _ADDED_LINE.sub("", text)
    return sender, text.partition("\n")[0] if _PREVIEW.fullmatch(text) else text
