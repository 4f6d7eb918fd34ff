"""JSON into typed records, with errors that name the file and the line."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import Any

import msgspec

from replique.corpus.files import MB, File, decoded

# Larger files are taken to be UTF-8, as apps write them: as text they would take 4 times the room.
LARGEST_RECODED = 64 * MB

# Escapes are matched from left to right, so that only a broken one is outside the group.
_ESCAPE = re.compile(
    rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}|\\x[01][0-9a-f]", re.IGNORECASE
)
# Older Telegram Desktop escapes a line separator, and then writes its last two bytes as well.
_AFTER_SEPARATOR = re.compile(rb"(?<=\\u202[89])\x80[\xa8\xa9]")
_RECORD_BREAK = re.compile(rb"[}\]][ \t]*+[\r\n]\s*+[^\s\]}]")
_INDENTED = re.compile(r"\s*[{\[]\s*[\r\n]")


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder:
    return msgspec.json.Decoder(shape, strict=False)  # numbers may come as strings


def has_keys(file: File, *keys: str) -> bool:
    """Tell whether the file is JSON with all of these keys near its start."""
    return file.head[:1000].lstrip().startswith(("{", "[")) and all(
        re.search(rf'"{key}"\s*:', file.head) for key in keys
    )


def first_keys(file: File) -> tuple[str, ...]:
    """Return the keys near the file's start, at any depth."""
    return tuple(dict.fromkeys(re.findall(r'"([\w -]+)"\s*:', file.head)))


def is_lines(data: bytes | bytearray, file: File) -> bool:
    """Tell JSON Lines from one JSON value."""
    return not _INDENTED.match(file.head) and bool(_RECORD_BREAK.search(data))


def lines(data: bytes | bytearray) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not blank, with its number."""
    every_line = BytesIO(data) if b"\n" in data else bytes(data).splitlines()
    return ((number, line) for number, line in enumerate(every_line, 1) if line.strip())


def utf8(file: File) -> bytes | bytearray:
    data = file.data()
    if rb"\u202" in data:
        data = bytearray(_AFTER_SEPARATOR.sub(b"", data))
    if len(data) <= LARGEST_RECODED:
        return decoded(data).encode()
    if data.startswith(BOM_UTF8):
        del data[: len(BOM_UTF8)]
    return data


def load(file: File, shape: Any) -> Any:
    """Read a whole file as one value of the given type."""
    return parse(utf8(file), shape, file)


def parse(data: Any, shape: Any, file: File, line: int | None = None) -> Any:
    try:
        return _decoder(shape).decode(data)
    except RecursionError:
        raise file.error("the JSON is nested too deeply to be a conversation", line) from None
    except UnicodeDecodeError:  # a file too large to recode, in which one text has a stray byte
        clean = str(data, "utf-8", "ignore").encode()
        if len(data) - len(clean) < 4 + len(data) / 1000:
            return parse(clean, shape, file, line)
        raise file.error("the JSON is not UTF-8; save it as UTF-8", line) from None
    except msgspec.ValidationError as error:
        raise file.error(f"unexpected layout: {error}", line) from None
    except msgspec.DecodeError as error:
        # Apps that cut an emoji in two leave half a surrogate pair, which is not text.
        # Older Telegram Desktop writes control characters as \x01, which is not JSON.
        whole = _ESCAPE.sub(lambda escape: escape[1] or b"", data)
        if len(whole) < len(data):
            return parse(whole, shape, file, line)
        if not line and (byte := re.search(r"byte (\d+)", str(error))):
            line = whole.count(b"\n", 0, int(byte[1])) + 1
        raise file.error(f"broken JSON ({error}); fix it or export it again", line) from None


def records(file: File, shape: Any) -> Iterator[Any]:
    """Read the objects of a JSON list or of JSON Lines, one by one."""
    data = utf8(file)
    if file.head.lstrip().startswith("["):
        return (parse(raw, shape, file) for raw in parse(data, list[msgspec.Raw], file))
    if is_lines(data, file):
        return (parse(line, shape, file, number) for number, line in lines(data))
    return iter([parse(data, shape, file)])
