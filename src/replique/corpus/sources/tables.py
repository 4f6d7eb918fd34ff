"""Tables with a header: ready-made pairs, or a log with an author and a text on each row."""

import re
from collections import defaultdict
from collections.abc import Iterator

from replique.corpus import columns, dates, table_files
from replique.corpus.files import File
from replique.corpus.merging import oldest_first, sent_at
from replique.corpus.pairing import chain_conversations
from replique.corpus.records import Found, Message, Pair, Tally, Thread, tidy
from replique.corpus.table_files import Row, Table

NAME = "table"
SAMPLE = 200  # rows from which a column is judged
_STAMP = re.compile(rf"{dates.NUMERIC_DAY}(?:[\sT,]+\d\d?[:.]\d\d.{{0,20}})?|1\d{{9}}(?:\d{{3}})?")


def recognise(file: File) -> bool:
    return _table(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Found]:
    for table in filter(None, map(_table, files)):
        rows = [row for _, row in table.rows()]
        date = _date_column(table.header, rows[:SAMPLE])
        if _is_log(table.header) or _hides_log(table.header, rows[:SAMPLE], date):
            yield from _threads(table, rows, date, tally)
        else:
            yield _pairs(table, rows)


def _table(file: File) -> Table | None:
    return table_files.with_header(file, lambda row: _is_log(row) or bool(_sides(row)))


def _is_log(header: Row) -> bool:
    author, text, date = (columns.find(role, header) for role in ("author", "text", "date"))
    return author is not None and text is not None and (date is not None or not _sides(header))


def _hides_log(header: Row, rows: list[Row], date: int | None) -> bool:
    """A log may count each message's `replies`. Read as pairs, it would keep its secrets."""
    author, text, sides = (
        columns.find("author", header),
        columns.find("text", header),
        _sides(header),
    )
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


def _pairs(table: Table, rows: list[Row]) -> list[Pair]:
    prompt, reply = _sides(table.header) or (0, 1)
    speaker, group = (columns.find(role, table.header) for role in ("author", "conversation"))
    ids: dict[str, int] = {}
    pairs = []
    given = columns.input_of(prompt, table.header)
    for row in rows:
        pair = Pair(row[prompt], row[reply])
        if given is not None and row[given].strip():
            pair.prompt = f"{pair.prompt}\n{row[given]}".lstrip("\n")
        if speaker is not None and speaker != prompt and speaker != reply:
            pair.speaker = row[speaker].strip()
        if group is not None and row[group]:
            pair.conversation = ids.setdefault(row[group], -len(ids) - 1)
        pairs.append(pair)
    return chain_conversations(pairs)


def _threads(
    table: Table, every_row: list[Row], date: int | None, tally: Tally
) -> Iterator[Thread]:
    roles = ("author", "text", "clock", "conversation")
    author, text, clock, group = (columns.find(role, table.header) for role in roles)
    assert author is not None and text is not None
    rows = [row for row in every_row if tidy(row[author]) and tidy(row[text])]
    tally.drop("rows without an author or a text", len(every_row) - len(rows))

    stamp_columns = [at for at in dict.fromkeys((date, clock)) if at is not None]
    try:
        times = dates.read_times([" ".join(row[at] for at in stamp_columns) for row in rows], tally)
    except ValueError as error:
        raise table.file.error(f"{error}; write dates as 2024-12-31 18:30") from None

    chats: dict[str, list[Message]] = defaultdict(list)
    for row, time in zip(rows, times, strict=True):
        title = table.file.path.stem if group is None else row[group].strip()
        chats[title].append(Message(tidy(row[author]), tidy(row[text]), time))
    for title, messages in chats.items():
        # A time of day with no date starts again each midnight, so it cannot order the rows.
        if date != clock and all(message.time is not None for message in messages):
            messages = sorted(oldest_first(messages, usually_reversed=False), key=sent_at)
        yield Thread("message log", title, messages)
