"""Ready-made pairs and dialogues as JSON Lines, as a JSON list, or as Python objects.

{"prompt": ..., "reply": ...}                  with "history", "speaker", "conversation" if known
[prompt, reply]
{"messages": [{"role": ..., "content": ...}]}  OpenAI's layout
{"turns": [{"speaker": ..., "text": ...}]}     or a list of plain texts
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from replique.corpus import columns, json_files
from replique.corpus.files import File
from replique.corpus.pairing import chain_conversations, join_turns
from replique.corpus.records import Dialogue, Found, Message, Pair, Tally, fold
from replique.errors import RepliqueError

NAME = "JSON pairs"

_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*[\[{"\]])')
_RECORD_BREAK = re.compile(rb"[}\]][ \t]*+[\r\n]\s*+[^\s\]}]")
_INDENTED = re.compile(r"\s*[{\[]\s*[\r\n]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ROLES = {"user", "assistant", "system", "developer", "tool", "function"}
_EXPECTED = 'expected {"prompt": ..., "reply": ...}, or a list of "messages" or "turns"'


class _Plain(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    prompt: str
    reply: str


def recognise(file: File) -> bool:
    if not _START.match(file.head):
        return (
            file.named
            and file.path.suffix.lower() in (".json", ".jsonl")
            and bool(file.head.strip())
        )
    # Folders hold other JSON too. A file given by name is read anyway, to say what is wrong in it.
    keys = tuple(dict.fromkeys(re.findall(r'"(\w+)"\s*:', file.head[:4096])))
    return file.named or "turns" in keys or "role" in keys or bool(_sides(keys))


def read(files: list[File], tally: Tally) -> Iterator[Found]:
    for file in files:
        data = json_files.utf8(file)
        try:  # The usual file is read in one call, several times faster than line by line.
            rows = msgspec.json.Decoder(_Plain).decode_lines(data)
        except (ValueError, RecursionError, msgspec.DecodeError):
            yield from _convert(_records(data, file), file.error)
        else:
            del data
            yield chain_conversations([Pair(row.prompt, row.reply) for row in rows])


def from_python(items: Iterable[Any]) -> Iterator[Found]:
    return _convert(enumerate(items, 1), lambda problem, n: RepliqueError(f"pair {n}: {problem}"))


def _records(data: bytes | bytearray, file: File) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number, or 0 where the file is one JSON value."""
    if _RECORD_BREAK.search(data) and not _INDENTED.match(file.head):
        for number, line in enumerate(bytes(data).splitlines(), 1):
            if line.strip():
                yield number, json_files.parse(line, Any, file, number)
    else:
        whole = json_files.parse(data, Any, file)
        if isinstance(whole, dict) and not {"messages", "turns", "history"} & whole.keys():
            lists = [value for value in whole.values() if isinstance(value, list)]
            whole = lists[0] if len(lists) == 1 else whole  # as in {"data": [...]}
        is_list = isinstance(whole, list) and not (whole and isinstance(whole[0], str))
        yield from ((0, record) for record in (whole if is_list else [whole]))


def _convert(
    records: Iterable[tuple[int, Any]], error: Callable[[str, int], RepliqueError]
) -> Iterator[Found]:
    ids: dict[str, int] = {}

    def converted() -> Iterator[Pair | Dialogue]:
        for number, record in records:
            try:
                yield _record(record, ids)
            except TypeError as problem:
                raise error(str(problem), number) from None

    for kind, run in groupby(converted(), type):
        found: list[Any] = list(run)
        yield from [chain_conversations(found)] if kind is Pair else found


def _record(record: Any, ids: dict[str, int]) -> Pair | Dialogue:
    """Convert one record. Conversations with an id get negative numbers, the others 0."""
    if isinstance(record, Pair):
        number = record.conversation and ids.setdefault(str(record.conversation), -len(ids) - 1)
        prompt, reply = _text(record.prompt), _text(record.reply)
        return msgspec.structs.replace(record, prompt=prompt, reply=reply, conversation=number)
    if not isinstance(record, Mapping):
        is_row = isinstance(record, Iterable) and not isinstance(record, str | bytes | set)
        if not is_row or len(texts := list(record)) != 2:
            raise TypeError("expected two texts, a prompt and its reply")
        return Pair(_text(texts[0]), _text(texts[1]))

    if sides := _sides(tuple(record)):
        if sides.is_logged and not isinstance(record[sides.reply], str):
            raise TypeError("this is a message log; save it as a CSV of author, date and text")
        pair = Pair(_text(record[sides.prompt]), _text(record[sides.reply]))
        if sides.input and (given := _text(record[sides.input])).strip():
            pair.prompt = f"{pair.prompt}\n{given}".lstrip("\n")
        pair.speaker = _text(record.get("speaker"))
        if sides.conversation and record[sides.conversation] is not None:
            pair.conversation = ids.setdefault(str(record[sides.conversation]), -len(ids) - 1)
        if isinstance(history := record.get("history"), list | tuple):
            exchanges = (x if isinstance(x, list | tuple) else [x] for x in history)  # as Alpaca's
            pair.turns = [_turn(turn) for exchange in exchanges for turn in exchange]
            pair.prompt_at = len(pair.turns)
        return pair
    if isinstance(record.get("messages"), list):
        return _openai(record["messages"])
    if isinstance(record.get("turns"), list):
        turns = [_turn(turn) for turn in record["turns"]]
        named = all(turn.speaker for turn in turns)
        title = _text(record.get("title") or record.get("play"))
        return Dialogue(join_turns(turns) if named else turns, title)
    raise TypeError(f"{_EXPECTED}; found the keys {', '.join(map(str, record))[:200] or '(none)'}")


class _Sides(NamedTuple):
    """A record's keys."""

    prompt: str
    reply: str
    input: str | None
    conversation: str | None
    is_logged: bool  # it has an author and a text, so `replies` may only count them


@lru_cache(maxsize=64)
def _sides(keys: tuple[str, ...]) -> _Sides | None:
    names = [str(key) for key in keys]
    roles = "prompt", "reply", "conversation", "author", "text"
    prompt, reply, group, author, text = (columns.find(role, names) for role in roles)
    if prompt is None or reply is None:
        return None
    given, group_key = (
        None if at is None else keys[at] for at in (columns.input_of(prompt, names), group)
    )
    is_logged = text == prompt and author not in (None, prompt) and names[reply].endswith("s")
    return _Sides(keys[prompt], keys[reply], given, group_key, is_logged)


def _openai(messages: list[Any]) -> Dialogue:
    if not all(isinstance(message, Mapping) and "role" in message for message in messages):
        raise TypeError('each of the "messages" needs a "role" and a "content"')
    if strange := {fold(_text(message["role"])) for message in messages} - _ROLES:
        raise TypeError(f"the role {min(strange)[:40]!r} is none of {', '.join(sorted(_ROLES))}")
    said = [
        (Message(role, text), message.get("weight") == 0)
        for message in messages
        if (role := fold(_text(message["role"]))) in ("user", "assistant")
        and (text := _content(message.get("content")))
    ]
    runs = groupby(said, lambda item: item[0].speaker)
    unlearned = frozenset(
        at
        for at, (role, run) in enumerate(runs)
        if role == "user" or any(weightless for _, weightless in run)
    )
    return Dialogue(join_turns(message for message, _ in said), unlearned=unlearned)


def _content(content: Any) -> str:
    if not isinstance(content, list):
        return _text(content)
    parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(filter(None, map(_text, parts)))


def _turn(turn: Any) -> Message:
    if not isinstance(turn, Mapping):
        return Message("", _text(turn))
    if "text" not in turn:
        raise TypeError('a turn is a text, or {"speaker": ..., "text": ...}')
    return Message(_text(turn.get("speaker")), _text(turn["text"]))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("", value)
    if value is None or value != value:  # NaN is how pandas holds an empty cell
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    raise TypeError(f"expected a text, found a {type(value).__name__}")
