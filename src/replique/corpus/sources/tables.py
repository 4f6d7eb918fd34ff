"""Tables with a header: ready-made pairs, or a log with an author and a text on each row."""

from collections import defaultdict
from collections.abc import Iterator

from replique.corpus import columns, dates, table_files
from replique.corpus.files import File
from replique.corpus.merging import oldest_first, sent_at
from replique.corpus.pairing import chain_conversations
from replique.corpus.records import Found, Message, Pair, Tally, Thread, tidy
from replique.corpus.table_files import Row, Table

NAME = "table"


def recognise(file: File) -> bool:
    return _table(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Found]:
    for table in filter(None, map(_table, files)):
        if _is_log(table.header):
            yield from _threads(table, tally)
        else:
            yield _pairs(table)


def _table(file: File) -> Table | None:
    return table_files.with_header(file, lambda row: _is_log(row) or bool(_sides(row)))


def _is_log(header: Row) -> bool:
    author, text, date = (columns.find(role, header) for role in ("author", "text", "date"))
    return author is not None and text is not None and (date is not None or not _sides(header))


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
    for _, row in table.rows():
        pair = Pair(row[prompt], row[reply])
        if speaker is not None and speaker != prompt and speaker != reply:
            pair.speaker = row[speaker].strip()
        if group is not None and row[group]:
            pair.conversation = ids.setdefault(row[group], -len(ids) - 1)
        pairs.append(pair)
    return chain_conversations(pairs)


def _threads(table: Table, tally: Tally) -> Iterator[Thread]:
    roles = ("author", "text", "date", "clock", "conversation")
    author, text, date, clock, group = (columns.find(role, table.header) for role in roles)
    assert author is not None and text is not None
    every_row = [row for _, row in table.rows()]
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
