"""DiscordChatExporter's JSON and CSV files: one for each channel, or for each part of one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from replique.corpus import columns, dates, json_files, table_files
from replique.corpus.files import File
from replique.corpus.languages import wording
from replique.corpus.merging import in_time_order, sent_at
from replique.corpus.records import BOTS, FORWARDED, MEDIA, NOTICES, Message, Tally, Thread, tidy
from replique.corpus.table_files import Table

NAME = "Discord"
_COLUMNS = ("authorid", "author", "date", "content")
_NOTICE = re.compile(wording("discord.notices"))


class _Author(Struct, rename="camel", gc=False):
    id: str | int
    name: str = ""
    nickname: str | None = None
    is_bot: bool = False


class _Reference(Struct, gc=False):
    type: str | int | None = None


class _Row(Struct, gc=False):
    timestamp: str
    author: _Author
    type: str | int = "Default"
    content: str | None = None
    reference: _Reference | None = None


class _Channel(Struct):
    id: str | int
    name: str = ""


class _Export(Struct):
    channel: _Channel
    messages: list[_Row]


def recognise(file: File) -> bool:
    is_json = json_files.has_keys(file, "guild", "channel")
    return is_json or json_files.has_keys(file, "messages", "isBot") or _table(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    channels: dict[str, list[Thread]] = defaultdict(list)
    for file in files:
        try:
            table = _table(file)
            channel, part = _from_csv(table, tally) if table else _from_json(file, tally)
        except ValueError as error:
            raise file.error(f"{error}; export the channel again") from None
        channels[channel].append(part)
    for parts in channels.values():
        parts.sort(key=lambda part: sent_at(part.messages[0]) if part.messages else 0)
        people = {speaker: names for part in parts for speaker, names in part.people.items()}
        messages = in_time_order([part.messages for part in parts], tally)
        yield Thread(NAME, parts[0].title, messages, people)


def _table(file: File) -> Table | None:
    return table_files.with_header(file, lambda row: set(_COLUMNS) <= set(map(columns.plain, row)))


def _from_json(file: File, tally: Tally) -> tuple[str, Thread]:
    export = json_files.load(file, _Export)
    part = Thread(NAME, tidy(export.channel.name), [])
    for row in export.messages:
        if row.type not in ("Default", "Reply"):
            tally.dropped[NOTICES] += 1
        elif row.author.is_bot:
            tally.dropped[BOTS] += 1
        elif row.reference and row.reference.type == "Forward":
            tally.dropped[FORWARDED] += 1
        elif text := tidy(row.content or ""):
            speaker = str(row.author.id)
            part.people[speaker] = tidy(row.author.name), tidy(row.author.nickname or "")
            part.messages.append(Message(speaker, text, dates.from_iso(row.timestamp)))
        else:
            tally.dropped[MEDIA] += 1
    return str(export.channel.id), part


def _from_csv(table: Table, tally: Tally) -> tuple[str, Thread]:
    positions = [list(map(columns.plain, table.header)).index(name) for name in _COLUMNS]
    rows = list(table.cells(positions))
    times = dates.read_times([date for _, _, date, _ in rows], tally)
    # The file's name is all that tells its channel: "Guild - general [1234] [part 2].csv".
    title = re.sub(r"\s\[part \d+\]", "", table.file.path.stem)
    part = Thread(NAME, title, [])
    for (author_id, name, _, content), time in zip(rows, times, strict=True):
        text = tidy(content)
        if not text or _NOTICE.fullmatch(text):
            tally.dropped[NOTICES if text else MEDIA] += 1
            continue
        # A spreadsheet rounds long ids to 8.1234E+17, which different people then share.
        speaker = author_id if author_id.isdigit() else tidy(name)
        part.people[speaker] = tidy(name), tidy(name).partition("#")[0]
        part.messages.append(Message(speaker, text, time))
    channel = re.search(r"\[(\d+)\]", title)
    return channel[1] if channel else f"{table.file.path.parent}/{title}", part
