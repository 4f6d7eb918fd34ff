"""What to tell the user about the files that no source reads."""

import re

from replique.corpus import places
from replique.corpus.files import MEDIA_START, File
from replique.corpus.records import Tally
from replique.corpus.sources import json_logs, tables

NAMED = 10  # files in the summary

# Files that people bring and that cannot be used, each with what to do instead.
_TEXT_DEAD_ENDS = {
    r"\A<!DOCTYPE(?s:.*)chatlog__|\A={20,}\s+Guild: ": "export this Discord channel again "
    "as JSON or CSV",
    r'\AID,Timestamp,Contents|"Timestamp"\s*:[^{}]{0,80}"Contents"\s*:': "Discord's data package "
    "holds only your own messages, so it gives no pairs; use DiscordChatExporter",
}
_BINARY_DEAD_ENDS = {
    rb"SQLite format 3\0": "this is an SQLite database; export its messages as CSV, or with "
    "imessage-exporter if it is an iPhone's or a Mac's",
    rb"PAR1": "this is a Parquet file; save it as JSON Lines or CSV",
    rb"(?s:.{257})ustar": "this is a tar archive; unpack it and give the folder",
    rb"PK(?s:.*)opendocument\.spreadsheet": "this is an OpenDocument sheet; save it as xlsx or CSV",
    rb"\xd0\xcf\x11\xe0": "this is an old or a password-protected Office file; save it as xlsx "
    "or CSV, without a password",
}
_UNKNOWN_LOG = (
    "this looks like a message log in a layout that is not known; save it as a CSV of author, "
    "date and text"
)
# A line of any app's log: a time of day near its start, and then a name before the text.
_LOG_LINE = re.compile(
    r".{0,45}?\d\s?[:.h]\s?\d\d(?!\d)[^\t]{0,70}?(?:[^\s\d:]\s?[:：]|\t.*\t|<[^<>]+>)\s?\S"
)
# Or a line with a name and a date, above the text.
_LOG_HEADING = re.compile(r"(?=.{0,100}$).*\d[/.-]\d\d?[/.-]\d.*\d:\d\d")
# Or a page, XML or JSON in which these recur.
_MESSAGE_MARKUP = (
    re.compile(r"""class=["'](?:message|msg)\b|<(?:message|msg|sms)[\s>]"""),
    re.compile(r'"(?:sender\w*|author|from|speaker)"\s*:[^{}]*"(?:text|content|message|body)"\s*:'),
)


def is_media(file: File) -> bool:
    return bool(places.MEDIA.search(file.path.name) or MEDIA_START.match(file.magic))


def dead_end(file: File) -> str | None:
    """Return what to do instead, if the file is of a kind that is known to be of no use."""
    advice = [what for sign, what in _TEXT_DEAD_ENDS.items() if re.search(sign, file.head)]
    advice += [what for sign, what in _BINARY_DEAD_ENDS.items() if re.match(sign, file.magic)]
    return advice[0] if advice else None


def problem_of(file: File) -> str:
    if file.head.strip():
        return "has no known layout"
    return "is not text" if len(file.magic) > 4 and not file.head else "is empty"


def refuse_dead_ends(files: list[File]) -> None:
    for file in files:
        if advice := dead_end(file):
            raise file.error(advice)


def refuse(files: list[File]) -> None:
    """Stop at a file that is of no use, or that is a chat in an unknown layout."""
    refuse_dead_ends(files)
    for file in filter(_has_log_lines, files):
        raise file.error(_UNKNOWN_LOG)


def report(files: list[File], read: list[File], tally: Tally) -> None:
    """Name the unread files that may hold a chat, and count the others."""
    # Apps save a chat in two formats: chat.md beside chat.txt, and index.html beside chat.md.
    copies = {file.path.parent / name for file in read for name in (file.path.stem, "index")}
    read_ids = set(map(id, read))
    others = [file for file in files if id(file) not in read_ids]
    reasons = {x.name: _why_unread(x) for x in others if x.path.with_suffix("") not in copies}
    notes = [f"{name} was not read: {reason}" for name, reason in reasons.items() if reason]
    tally.notes += notes[:NAMED]
    if len(notes) > NAMED:
        tally.notes.append(f"{len(notes) - NAMED:,} more files that may be chats were not read")
    tally.drop("other files", len(others) - len(notes))


def _why_unread(file: File) -> str | None:
    if advice := dead_end(file):
        return advice if file.head or file.depth < 2 else None  # deeper down, it is an attachment
    if tables.is_log(file) or json_logs.recognise(file):
        return "it may be an attachment; if it is a chat of yours, give it by name"
    has_markup = any(len(sign.findall(file.head)) >= 3 for sign in _MESSAGE_MARKUP)
    return _UNKNOWN_LOG if has_markup or _has_log_lines(file) else None


def _has_log_lines(file: File) -> bool:
    if file.head.lstrip().startswith(("{", "<!", "<?", "<html", "[{", "[\n", "[\r")):
        return False
    lines = list(filter(str.strip, file.head.split("\n", 200)[:200]))
    logged = [line for line in lines if _LOG_LINE.match(line) or _LOG_HEADING.match(line)]
    return len(logged) > 0.3 * len(lines)
