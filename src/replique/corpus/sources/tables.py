"""Tables with a header: ready-made pairs, or a log with an author and a text on each row."""

import re
from collections.abc import Iterator
from itertools import islice

from replique.corpus import columns, row_logs, table_files
from replique.corpus.dates import days
from replique.corpus.files import File
from replique.corpus.pairing import chain_conversations
from replique.corpus.records import Found, Pair, Tally, Thread
from replique.corpus.sources import kakaotalk
from replique.corpus.table_files import Row, Table

NAME = "table"
SAMPLE = 200  # rows from which a column is judged
_STAMP = re.compile(rf"{days.NUMERIC}(?:[\sT,]+\d\d?[:.]\d\d.{{0,20}})?|1\d{{9}}(?:\d{{3}})?")


def recognise(file: File) -> bool:
    return _table(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Found]:
    for table in filter(None, map(_table, files)):
        sample = [row for _, row in islice(table.rows(), SAMPLE)]
        date = _date_column(table.header, sample)
        if _is_log(table.header) or _hides_log(table.header, sample, date):
            yield from _threads(table, date, tally)
        else:
            yield _pairs(table)


def is_log(file: File) -> bool:
    return table_files.with_header(file, _is_log) is not None


def _table(file: File) -> Table | None:
    return table_files.with_header(file, lambda row: _is_log(row) or bool(_sides(row)))


def _is_log(header: Row) -> bool:
    author, text, date = (columns.find(role, header) for role in ("author", "text", "date"))
    return author is not None and text is not None and (date is not None or not _sides(header))


def _hides_log(header: Row, rows: list[Row], date: int | None) -> bool:
    """A log may count each message's `replies`. Read as pairs, it would keep its secrets."""
    author, text = columns.find("author", header), columns.find("text", header)
    sides = _sides(header)
    if author is None or text is None or not sides or author in sides:
        return False
    are_counts = not any(re.search(r"[^\W\d]", row[sides[1]]) for row in rows)
    return date is not None or (are_counts and columns.plain(header[sides[1]]).endswith("s"))


def _date_column(header: Row, rows: list[Row]) -> int | None:
    """Find it by its name or else, since names vary, by what it holds."""
    if (named := columns.find("date", header)) is not None:
        return named
    for at, cells in enumerate(zip(*rows, strict=False)):
        filled = list(filter(None, map(str.strip, cells)))
        if filled and at not in (_sides(header) or ()) and all(map(_STAMP.fullmatch, filled)):
            return at
    return None


def _sides(header: Row) -> tuple[int, int] | None:
    prompt, reply = columns.find("prompt", header), columns.find("reply", header)
    if prompt is not None and reply is not None:
        return prompt, reply
    languages = [at for at, name in enumerate(header) if columns.find("language", [name]) == 0]
    return (languages[0], languages[1]) if len(languages) == 2 else None


def _pairs(table: Table) -> list[Pair]:
    prompt, reply = _sides(table.header) or (0, 1)
    speaker, group = (columns.find(role, table.header) for role in ("author", "conversation"))
    ids: dict[str, int] = {}
    pairs = []
    given = columns.input_of(prompt, table.header)
    for _, row in table.rows():
        pair = Pair(row[prompt], row[reply])
        if given is not None and row[given].strip():
            pair.prompt = f"{pair.prompt}\n{row[given]}".lstrip("\n")
        if speaker is not None and speaker != prompt and speaker != reply:
            pair.speaker = row[speaker].strip()
        if group is not None and row[group]:
            pair.conversation = ids.setdefault(row[group], -len(ids) - 1)
        pairs.append(pair)
    return chain_conversations(pairs)


def _threads(table: Table, date: int | None, tally: Tally) -> Iterator[Thread]:
    roles = ("author", "text", "clock", "conversation")
    author, text, clock, group = (columns.find(role, table.header) for role in roles)
    if date == clock:  # a column called "time" may hold whole dates
        clock = None
    rows = table.cells([group, author, text, date, clock])
    if list(map(columns.plain, filter(None, table.header))) == kakaotalk.COLUMNS:
        rows = kakaotalk.typed_rows(rows, tally)
    return row_logs.threads("message log", table.file, rows, tally)
