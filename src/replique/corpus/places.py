"""The files behind a path: a file, a folder, or a zip that is read in place."""

import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

from replique.corpus.files import LARGEST_FILE, LARGEST_INFLATION, File
from replique.errors import SourceError

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
WORKBOOK = "xl/workbook.xml"  # the entry that makes a zip an xlsx file

# Inside a folder or a zip, these are passed over without being opened.
MEDIA = re.compile(
    r"\.(jpe?g|png|gif|webp|hei[cf]|avif|bmp|tiff?|svg|ico|tgs|was|mp[34]|m4[av]|mov|avi|mkv|webm"
    r"|3gp|aac|amr|caf|ogg|opus|wav|flac|pdf|docx?|pptx?|od[tp]|vcf|apk|zip|rar|7z|css|js"
    r"|ttf|woff2?)$",
    re.IGNORECASE,
)


def files_at(path: Path, open_zips: ExitStack) -> list[File]:
    """List the files at a path that may hold text. Zips stay open as long as `open_zips`."""
    if path.is_dir():
        return _unpacked(list(_in_folder(path, open_zips)))
    if str(path) == "-":
        file = _piped("standard input", PurePosixPath("input"), sys.stdin.buffer, depth=0)
    elif path.exists():
        file = _on_disk(path, depth=0)
    else:
        raise SourceError(f"{path}: no such file or folder")
    is_zip = file.magic.startswith(ZIP_STARTS)
    return _unpacked(list(_in_zip(file, open_zips)) if is_zip else [file])


def open_zip(file: File, open_zips: ExitStack) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(open_zips.enter_context(file.open()))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise file.error("the zip is cut short or damaged; download it again") from None


def entry_of(file: File, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> File:
    if entry.flag_bits & 1:
        raise file.error("the zip is encrypted; unzip it with its password first")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise file.error("the zip uses an unusual compression method; unzip it first")
    inside = _inside(entry)
    return File(
        name=f"{file.name}/{inside}",
        path=file.path / inside,
        size=entry.file_size,
        open=partial(archive.open, entry),
        depth=2,
        container=file.path.stem,
        packed_size=entry.compress_size,
    )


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
            elif not MEDIA.search(name):
                yield _on_disk(path, depth=1 if path.parent == folder else 2)


def _in_zip(file: File, open_zips: ExitStack) -> Iterator[File]:
    archive = open_zip(file, open_zips)
    if {WORKBOOK, "content.xml", "[Content_Types].xml"} & set(archive.namelist()):
        yield file  # an office document, which is a zip only inside
        return
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        path = _inside(entry)
        if not (entry.is_dir() or MEDIA.search(path.name) or any(map(_is_hidden, path.parts))):
            yield entry_of(file, archive, entry)


def _inside(entry: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))


def _unpacked(files: list[File]) -> list[File]:
    """Look through gzip. A file that lies beside its packed copy is read once."""
    paths = {file.path for file in files}
    unpacked = []
    for file in files:
        has_suffix = file.path.suffix.lower() == ".gz"
        if not (has_suffix or file.named) or not file.magic.startswith(b"\x1f\x8b"):
            unpacked.append(file)
            continue
        path = file.path.with_suffix("") if has_suffix else file.path
        if not has_suffix or path not in paths:
            unpacked.append(replace(file, path=path, size=_declared_size(file), gzipped=True))
    return unpacked


def _declared_size(file: File) -> int:
    if file.container:  # seeking there would inflate all of it
        return file.size
    with file.open() as packed:
        packed.seek(max(0, file.size - 4))
        return min(int.from_bytes(packed.read(), "little"), LARGEST_INFLATION * file.size)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _raise(error: OSError) -> None:
    raise error
