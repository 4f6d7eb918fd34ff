"""Ready-made pairs and dialogues as JSON Lines, as a JSON list, or as Python objects.

{"prompt": ..., "reply": ...}                  with "history", "speaker", "conversation" if known
[prompt, reply]
{"messages": [{"role": ..., "content": ...}]}  OpenAI's layout
{"conversations": [{"from": ..., "value": ...}]}  ShareGPT's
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
from replique.errors import SourceError

NAME = "JSON pairs"

_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*[\[{"\]])')
_SURROGATE = re.compile("[\ud800-\udfff]")
_ROLES = dict.fromkeys(["user", "human"], "user")
_ROLES |= dict.fromkeys(["assistant", "gpt", "chatgpt", "bard", "bing", "model"], "assistant")
_ROLES |= dict.fromkeys(["system", "developer", "tool", "function"], "")
_ROLES |= dict.fromkeys(["function_call", "observation"], "")
_DIALOGUES = ("messages", "conversations", "conversation")  # keys of lists of roles and texts
_A_ROLE = re.compile(rf'"(?:role|from)"\s*:\s*"(?:{"|".join(_ROLES)})"', re.IGNORECASE)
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
    return file.named or is_ready_made(file)


def is_ready_made(file: File) -> bool:
    keys = json_files.first_keys(file)
    sides = _sides(keys)
    if sides and sides.has_author:  # a log's `reply` is a flag, a count or an id
        return bool(re.search(rf'"{re.escape(sides.reply)}"\s*:\s*"(?!\d*")', file.head))
    return bool(sides) or "turns" in keys or bool(_A_ROLE.search(file.head[:4096]))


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
    return _convert(enumerate(items, 1), lambda problem, n: SourceError(f"pair {n}: {problem}"))


def _records(data: bytes | bytearray, file: File) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number, or 0 where the file is one JSON value."""
    if json_files.is_lines(data, file):
        for number, line in json_files.lines(data):
            yield number, json_files.parse(line, Any, file, number)
        return
    whole = json_files.parse(data, Any, file)
    if isinstance(whole, dict) and not {"turns", "history", *_DIALOGUES} & whole.keys():
        lists = [value for value in whole.values() if isinstance(value, list)]
        whole = lists[0] if len(lists) == 1 else whole  # as in {"data": [...]}
    is_list = isinstance(whole, list) and not (whole and isinstance(whole[0], str))
    yield from ((0, record) for record in (whole if is_list else [whole]))


def _convert(
    records: Iterable[tuple[int, Any]], error: Callable[[str, int], SourceError]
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
        is_count = str(sides.reply).endswith("s") and not isinstance(record[sides.reply], str)
        if sides.has_author and is_count:
            raise TypeError("this is a message log; give it as a JSON or CSV file")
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
    for key in _DIALOGUES:
        if isinstance(record.get(key), list):
            return _dialogue(record[key])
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
    has_author: bool  # and a text, as a log has, so `replies` may only count them


@lru_cache(maxsize=64)
def _sides(keys: tuple[str, ...]) -> _Sides | None:
    names = [str(key) for key in keys]
    roles = "prompt", "reply", "conversation", "author", "text"
    prompt, reply, group, author, text = (columns.find(role, names) for role in roles)
    if prompt is None or reply is None:
        return None
    key_at: dict[int | None, str] = dict(enumerate(keys))
    given = columns.input_of(prompt, names)
    has_author = text == prompt and author not in (None, prompt)
    return _Sides(keys[prompt], keys[reply], key_at.get(given), key_at.get(group), has_author)


def _dialogue(messages: list[Any]) -> Dialogue:
    """Read OpenAI's and ShareGPT's layouts, in which only the assistant's turns are replies."""
    turns: list[Message] = []
    unlearned = set()
    for message in messages:
        if not isinstance(message, Mapping) or not ("role" in message or "from" in message):
            raise TypeError('each message needs a "role" and a "content", or "from" and "value"')
        role = _role(_text(message.get("role", message.get("from"))))
        if not role or not (text := _content(message.get("content", message.get("value")))):
            continue
        if turns and turns[-1].speaker == role:
            turns[-1].text += f"\n{text}"
        else:
            turns.append(Message(role, text))
        if role == "user" or message.get("weight") == 0:
            unlearned.add(len(turns) - 1)
    return Dialogue(turns, unlearned=frozenset(unlearned))


@lru_cache(maxsize=64)
def _role(name: str) -> str:
    if fold(name) not in _ROLES:
        raise TypeError(f"the role {fold(name)[:40]!r} is none of {', '.join(_ROLES)}")
    return _ROLES[fold(name)]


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
