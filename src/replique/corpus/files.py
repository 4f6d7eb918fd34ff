"""One file's text, wherever it lies: on disk, in a zip, behind gzip or in a pipe."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import TextIOWrapper
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any

from replique.errors import SourceError

MB = 1 << 20
LARGEST_FILE = 2048 * MB
LARGEST_INFLATION = 300  # chat exports shrink 5 to 30 times, zip bombs about 1,000 times
SMALL_FILE = 32 * MB  # below this, any inflation is harmless
HEAD = 1 << 16  # bytes from which a format is recognised

_TWO_OF_UTF8 = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")  # which Windows-1252 text hardly ever has
# A picture, a sound or a PDF file may have too few zero bytes to show by those.
MEDIA_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....(?:WEBP|WAVE|AVI)|\0...ftyp|OggS\0|%PDF-", re.DOTALL
)


@dataclass
class File:
    name: str  # for messages: "export.zip/inbox/ann/message_1.json"
    path: PurePosixPath  # from the root, through its zip if it is in one; with / on every system
    size: int  # as declared
    open: Callable[[], IO[bytes]]
    depth: int  # 0: named by the user; 1: at the top of a folder; 2: further down, or zipped
    container: str = ""  # the name of its zip
    packed_size: int | None = None
    gzipped: bool = False

    @property
    def named(self) -> bool:
        return self.depth == 0

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, which tell one binary format from another."""
        return self._read(300)

    @cached_property
    def head(self) -> str:
        """The start of the text, or nothing if this is not text."""
        data = self._read(HEAD)
        if MEDIA_START.match(data):
            return ""
        text = data.decode(_encoding([data]), "ignore")
        return "" if text.count("\0") > 1 + len(text) / 100 else text

    def text(self) -> str:
        return decoded(self.data())

    def lines(self) -> list[str]:
        """Split at line ends only: `splitlines` also breaks at U+0085 and U+2028 inside texts."""
        with self.stream("\n" if "\n" in self.head or "\r" not in self.head else "\r") as text:
            return [line.rstrip("\r\n") for line in text]

    @contextmanager
    def stream(self, newline: str | None = None) -> Iterator[IO[str]]:
        """Open the text, without holding it in memory."""
        encoding = self._encoding  # finding it also checks the limits, and for damage
        with self._opened() as (_, data):
            yield TextIOWrapper(data, encoding, "ignore", newline)

    def data(self) -> bytearray:
        data = bytearray()
        for piece in self._pieces():  # since zipfile would hold the whole twice
            data += piece
        return data

    def error(self, problem: str, line: int | None = None) -> SourceError:
        return SourceError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def check_size(self, size: int, packed_size: int | None) -> None:
        if size > LARGEST_FILE:
            raise self.error(f"over the limit of {LARGEST_FILE // MB:,} MB; export it in parts")
        if size > max(SMALL_FILE, LARGEST_INFLATION * (packed_size or size)):
            raise self.error(
                f"inflates to {size // MB:,} MB or more, past the limit of {LARGEST_INFLATION} "
                "times its packed size; if you trust it, unpack it first"
            )

    @cached_property
    def _encoding(self) -> str:
        return _encoding(self._pieces())

    def _pieces(self) -> Iterator[bytes]:
        if not self.gzipped:
            self.check_size(self.size, self.packed_size)
        size = 0
        with self._opened() as (packed, data):
            while piece := data.read(MB):
                size += len(piece)
                if self.gzipped:  # which tells its size only at the end, and not past 4 GB
                    self.check_size(size, min(packed.tell(), self.packed_size or size))
                yield piece

    def _read(self, size: int) -> bytes:
        with self._opened() as (_, data):
            return data.read(size)

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], Any]]:
        """Give the bytes as they are stored, and as they are meant."""
        try:
            with self.open() as packed:
                yield packed, gzip.GzipFile(fileobj=packed) if self.gzipped else packed
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            kind = "gzip file" if self.gzipped else "zip"
            raise self.error(f"the {kind} is damaged ({error}); download it again") from None
        except NotImplementedError as error:
            raise self.error(f"the zip cannot be read ({error}); unzip it first") from None


def decoded(data: bytes | bytearray) -> str:
    return data.decode(_encoding(data[at : at + MB] for at in range(0, len(data), MB)), "ignore")


def _encoding(data: Iterable[bytes | bytearray]) -> str:
    """A file that is nearly all UTF-8 is UTF-8, and its stray bytes are dropped."""
    pieces = iter(data)
    first = next(pieces, b"")
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    strays = characters = 0
    for piece in chain([first], pieces):
        strays += decoder.decode(piece).count("\ufffd")
        if characters < max(strays, HEAD) and not piece.isascii():
            characters += len(_TWO_OF_UTF8.findall(piece))
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if characters >= strays else "cp1252"
