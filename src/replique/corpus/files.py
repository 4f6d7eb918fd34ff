"""The text files behind a path: a file, a folder, or a zip that is read in place."""

import os
import re
import sys
import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from replique.errors import RepliqueError

MB = 1 << 20
LARGEST_FILE = 2048 * MB
LARGEST_INFLATION = 300  # chat exports shrink 5 to 30 times, zip bombs about 1,000 times
SMALL_FILE = 32 * MB  # below this, any inflation is harmless
HEAD = 1 << 16  # bytes from which a format is recognised

_TWO_OF_UTF8 = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")  # which Windows-1252 text hardly ever has

# Inside a folder or a zip, these are passed over without being opened.
_MEDIA = re.compile(
    r"\.(jpe?g|png|gif|webp|hei[cf]|avif|bmp|tiff?|svg|ico|tgs|was|mp[34]|m4[av]|mov|avi|mkv|webm"
    r"|3gp|aac|amr|ogg|opus|wav|flac|pdf|docx?|xlsx?|pptx?|od[tsp]|vcf|apk|zip|rar|7z|gz|css|js"
    r"|ttf|woff2?|md)$",
    re.IGNORECASE,
)


@dataclass
class File:
    name: str  # for messages: "export.zip/inbox/ann/message_1.json"
    path: PurePosixPath  # inside its zip, or else on disk
    size: int
    open: Callable[[], IO[bytes]]
    depth: int  # 0: named by the user; 1: at the top of a folder; 2: further down, or zipped
    container: str = ""  # the name of its zip
    packed_size: int | None = None

    @property
    def named(self) -> bool:
        return self.depth == 0

    @cached_property
    def head(self) -> str:
        """The start of the text, or nothing if this is not text."""
        data = self._read(min(self.size, HEAD))
        while self.size > HEAD and not data[-2:].isascii():  # end on a whole character
            del data[-2:]
        text = decoded(data)
        return "" if text.count("\0") > 1 + len(text) / 100 else text

    def text(self) -> str:
        return decoded(self.data())

    def lines(self) -> list[str]:
        """Split at line ends only: `splitlines` also breaks at U+0085 and U+2028 inside texts."""
        lines = self.text().split("\n" if "\n" in self.head or "\r" not in self.head else "\r")
        if not lines[-1]:
            lines.pop()
        return [line.removesuffix("\r") for line in lines]

    def data(self) -> bytearray:
        if self.size > LARGEST_FILE:
            raise self.error(f"over the limit of {LARGEST_FILE // MB:,} MB; export it in parts")
        if self.size > max(SMALL_FILE, LARGEST_INFLATION * (self.packed_size or self.size)):
            raise self.error(
                f"inflates to {self.size // MB:,} MB, past the limit of {LARGEST_INFLATION} times "
                "its zipped size; if you trust it, unzip it first"
            )
        return self._read(self.size)

    def error(self, problem: str, line: int | None = None) -> RepliqueError:
        return RepliqueError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        try:
            with self.open() as stream:  # in pieces, since zipfile would hold the whole twice
                while piece := stream.read(min(MB, size - len(data))):
                    data += piece
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise self.error(f"the zip is damaged ({error}); download it again") from None
        return data


def files_at(path: Path, open_zips: ExitStack) -> list[File]:
    """List the files at a path that may hold text. Zips stay open as long as `open_zips`."""
    if path.is_dir():
        return list(_in_folder(path, open_zips))
    if str(path) == "-":
        file = _piped("standard input", PurePosixPath("input"), sys.stdin.buffer, depth=0)
    elif path.exists():
        file = _on_disk(path, depth=0)
    else:
        raise RepliqueError(f"{path}: no such file or folder")
    with file.open() as stream:
        is_zip = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    return list(_in_zip(file, open_zips)) if is_zip else [file]


def _on_disk(path: Path, depth: int) -> File:
    place = PurePosixPath(path.absolute().as_posix())
    if path.is_file():
        return File(str(path), place, path.stat().st_size, lambda: path.open("rb"), depth)
    with path.open("rb") as pipe:
        return _piped(str(path), place, pipe, depth)


def _piped(name: str, place: PurePosixPath, pipe: IO[bytes], depth: int) -> File:
    data = pipe.read(LARGEST_FILE + 1)  # it can be read only once
    return File(name, place, len(data), partial(BytesIO, data), depth)


def _in_folder(folder: Path, open_zips: ExitStack) -> Iterator[File]:
    for parent, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        for name in sorted(names):
            path = Path(parent, name)
            if _is_hidden(name) or not path.is_file():
                continue
            # Zips at the top are downloads; deeper ones are attachments.
            if path.suffix.lower() == ".zip" and path.parent == folder:
                yield from _in_zip(_on_disk(path, depth=1), open_zips)
            elif not _MEDIA.search(name):
                yield _on_disk(path, depth=1 if path.parent == folder else 2)


def _in_zip(file: File, open_zips: ExitStack) -> Iterator[File]:
    try:
        archive = zipfile.ZipFile(open_zips.enter_context(file.open()))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise file.error("the zip is cut short or damaged; download it again") from None
    if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
        raise file.error("this is a spreadsheet; save it as CSV first")
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if entry.is_dir() or _MEDIA.search(path.name) or any(map(_is_hidden, path.parts)):
            continue
        if entry.flag_bits & 1:
            raise file.error("the zip is encrypted; unzip it with its password first")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise file.error("the zip uses an unusual compression method; unzip it first")
        name, opener = f"{file.name}/{path}", partial(archive.open, entry)
        yield File(name, path, entry.file_size, opener, 2, file.path.stem, entry.compress_size)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _raise(error: OSError) -> None:
    raise error


def decoded(data: bytes | bytearray) -> str:
    """A file that is nearly all UTF-8 is UTF-8, and its stray bytes are dropped."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", "ignore")
    text = data.decode("utf-8-sig", "replace")
    if not (strays := text.count("\ufffd")):
        return text
    is_utf8 = len(list(islice(_TWO_OF_UTF8.finditer(data), strays))) == strays
    return data.decode("utf-8-sig" if is_utf8 else "cp1252", "ignore")
