"""iMazing's table of an iPhone's messages, where the owner's rows have a direction but no name."""

from collections.abc import Iterator

from replique.corpus import columns, row_logs, table_files
from replique.corpus.files import File
from replique.corpus.languages import Untyped
from replique.corpus.merging import without_copies
from replique.corpus.records import DELETED, ME, MEDIA, NOTICES, Tally, Thread
from replique.corpus.row_logs import Row
from replique.corpus.table_files import Table

NAME = "iMazing"
_NEEDED = ("messagedate", "type", "text")
_OPTIONAL = ("chatsession", "sendername", "senderid", "deleteddate")


def recognise(file: File) -> bool:
    return _table(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    threads: list[Thread] = []
    for table in filter(None, map(_table, files)):
        threads += row_logs.threads(NAME, table.file, _rows(table, tally), tally)
    for thread in without_copies(threads, tally):
        thread.owner = ME
        thread.people[ME] = (ME,)
        yield thread


def _table(file: File) -> Table | None:
    needed = {*_NEEDED, "senderid"}
    return table_files.with_header(file, lambda row: needed <= set(map(columns.plain, row)))


def _rows(table: Table, tally: Tally) -> Iterator[Row]:
    place = {columns.plain(name): at for at, name in enumerate(table.header)}
    untyped = Untyped.of("imessage")
    for date, kind, text, chat, name, address, deleted in table.cells(
        [place.get(name) for name in _NEEDED + _OPTIONAL]
    ):
        direction = columns.plain(kind).rstrip(".")
        text = text.replace("\ufffc", "").strip()  # which holds an attachment's place
        if direction not in ("incoming", "outgoing", "notification", ""):
            raise table.file.error(f"a row's Type is {kind[:40]!r}: write Incoming or Outgoing")
        if direction in ("notification", ""):
            tally.dropped[NOTICES] += 1
        elif deleted.strip() or not text:
            tally.dropped[DELETED if text else MEDIA] += 1
        elif reason := untyped.reason(text):
            tally.dropped[reason] += 1
        else:
            sender = name.strip() or address.strip() or chat.strip() or "Unknown"
            yield chat, ME if direction == "outgoing" else sender, text, date, ""
