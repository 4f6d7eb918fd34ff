"""A message log as JSON: objects with an author and a text, under the names that tables use."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import Any

from replique.corpus import columns, json_files, row_logs
from replique.corpus.files import File
from replique.corpus.records import Tally, Thread
from replique.corpus.row_logs import Row
from replique.corpus.sources import json_pairs

NAME = "message log"

_ROLES = ("conversation", "author", "text", "date", "clock")
_INNER_KEYS = ("name", "display_name", "displayName", "username", "title", "text", "body", "id")


def recognise(file: File) -> bool:
    if not file.head.lstrip().startswith(("{", "[")):
        return False
    _, author, text, date, _ = _keys(json_files.first_keys(file))
    # In a folder, settings and posts have names and texts too.
    is_log = author and text and (date or file.named)
    return bool(is_log) and not json_pairs.is_ready_made(file)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    for file in files:
        numbers = count(1)
        records = json_files.records(file, dict[str, Any])
        rows = (row for record in records for row in _rows(record, "", numbers))
        yield from row_logs.threads(NAME, file, rows, tally)


@lru_cache(maxsize=64)
def _keys(keys: tuple[str, ...]) -> tuple[str | None, ...]:
    """Return the key that has each role."""
    chat, author, text, date, clock = (columns.find(role, keys) for role in _ROLES)
    places = chat, author, text, date, None if clock == date else clock
    return tuple(None if at is None else keys[at] for at in places)


def _rows(record: dict[Any, Any], chat: str, numbers: Iterator[int]) -> Iterator[Row]:
    """Yield a message's row, or those of all the messages that a chat or an export lists."""
    keys = _keys(tuple(record))
    own_chat, author, text, date, clock = map(_cell, map(record.get, keys))
    if text or (author and keys[2] and not isinstance(record[keys[2]], list)):
        yield own_chat or chat, author, text, date, clock
        return
    title = f"{own_chat or _cell(record) or 'chat'} ({next(numbers)})"
    for value in record.values():
        for item in value if isinstance(value, list) else ():
            if isinstance(item, dict):
                yield from _rows(item, title, numbers)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):  # "author": {"id": 7, "name": "Ann"}
        return next((_cell(value[key]) for key in _INNER_KEYS if key in value), "")
    return "" if value is None or isinstance(value, list | bool) else str(value)
