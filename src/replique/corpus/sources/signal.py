"""What signal-export writes for each chat: chat.md, and data.json with an object a line."""

import re
from collections.abc import Iterator

from msgspec import Struct

from replique.corpus import json_files, line_logs, row_logs
from replique.corpus.files import File
from replique.corpus.languages import Untyped
from replique.corpus.line_logs import Header, Log, any_of, first_lines, pattern
from replique.corpus.merging import without_copies
from replique.corpus.records import DELETED, ME, MEDIA, NOTICES, Tally, Thread
from replique.corpus.row_logs import Row

NAME = "Signal"
NOBODY = "No-Sender"

_HEADER = pattern(
    r"\[(?P<day>\d{4}-\d\d-\d\d),?\s(?P<clock>\d\d:\d\d(?::\d\d)?)\]\s(?P<sender>.{1,200}?):(?:\s|$)"
)
_QUOTE = re.compile(r"\A\s*\n(?:>.*(?:\n|\Z))+|\A(?:>.*\n)+\n")
_ADDED = re.compile(
    r"\n\(-\s.{1,2000}\s-\)|\n\(\(\s.{0,20}\s\)\)"  # reactions, and a sticker
    r"|!?\[[^\[\n]{0,255}\]\(\.\.?/(?:[^()\n]|\([^()\n]*\)){1,500}\)[^\S\n]*"  # an attachment
    r"|\([\w\s-]{1,30}\snot\sexported\)"
)


class _Row(Struct, gc=False):
    date: str
    sender: str | None = None
    body: str | None = None
    deleted: bool | None = None
    call: object = None


def recognise(file: File) -> bool:
    if _is_json(file):
        return True
    if not any(map(_HEADER.match, first_lines(file, 3))):
        return False
    # An iPhone in Sweden gives WhatsApp's headers the same shape, but marks its notices.
    has_signs = f"] {ME}: " in file.head or _ADDED.search(file.head)
    return file.path.suffix == ".md" or (bool(has_signs) and ": \u200e" not in file.head)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    in_json = {file.path.parent for file in files if _is_json(file) and file.path.stem == "data"}
    log = Log(NAME, "signal", any_of(_HEADER), _typed, marks_notices=True)
    threads: list[Thread] = []
    for file in files:
        if _is_json(file):
            found = list(row_logs.threads(NAME, file, _rows(file, tally), tally))
        elif file.path.stem in ("chat", "index") and file.path.parent in in_json:
            continue
        else:
            found = [line_logs.read(file, log, tally)]
        for thread in found:
            if file.path.stem in ("chat", "index", "data"):
                thread.title = file.path.parent.name
            if any(message.speaker == ME for message in thread.messages):
                thread.owner = ME
        threads += found
    return without_copies(threads, tally)


def _is_json(file: File) -> bool:
    return json_files.has_keys(file, "date", "sender", "body", "quote", "sticker")


def _typed(header: Header, body: str) -> tuple[str | None, str]:
    if ">" in body:
        body = _QUOTE.sub("", body)
    if ")" in body:
        body = _ADDED.sub("", body)
    return None if header["sender"] == NOBODY else header["sender"], body


def _rows(file: File, tally: Tally) -> Iterator[Row]:
    untyped = Untyped.of("signal")
    for row in json_files.records(file, _Row):
        text = (row.body or "").strip()
        if row.deleted:
            tally.dropped[DELETED] += 1
        elif row.call or row.sender in (None, NOBODY):
            tally.dropped[NOTICES] += 1
        elif reason := untyped.reason(text) if text else MEDIA:
            tally.dropped[reason] += 1
        else:
            yield "", row.sender, text, row.date, ""
