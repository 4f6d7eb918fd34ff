"""The Cornell Movie-Dialogs Corpus: one file of lines, and one that lists them by conversation."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from replique.corpus.files import File
from replique.corpus.records import Dialogue, Message, Tally
from replique.errors import SourceError

NAME = "Cornell Movie-Dialogs Corpus"
URL = "https://www.cs.cornell.edu/~cristian/data/cornell_movie_dialogs_corpus.zip"
SHA256 = "3bde8a571f615201bc2d2453e22878090719638592f774720eddec739de8c900"

SEPARATOR = " +++$+++ "
_LINE = re.compile(r"L\d+ \+\+\+\$\+\+\+ u\d+ ")
_CONVERSATION = re.compile(r"(u\d+ \+\+\+\$\+\+\+ ){2}m\d+ ")
_LINE_ID = re.compile(r"L\d+")


def download() -> Path:
    """Return the corpus's zip from the cache, fetching it the first time."""
    import pooch

    try:
        cache = pooch.os_cache("replique")
        return Path(pooch.retrieve(URL, f"sha256:{SHA256}", "cornell.zip", cache))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise SourceError(
            f"could not download {URL} ({cause}); try again, or fetch it and give its path"
        ) from None


def recognise(file: File) -> bool:
    return bool(_LINE.match(file.head) or _CONVERSATION.match(file.head))


def read(files: list[File], tally: Tally) -> Iterator[Dialogue]:
    lines = [file for file in files if _LINE.match(file.head)]
    conversations = [file for file in files if _CONVERSATION.match(file.head)]
    if not lines or not conversations:
        raise files[0].error("give the folder with movie_lines.txt and movie_conversations.txt")

    # A folder may hold the corpus twice, zipped and unzipped: one copy is read.
    said = {
        line: Message(sys.intern(f"{name.strip()} ({number})"), " ".join(text.split()))
        for line, number, _, name, text in _rows(lines[0], 5)
    }
    for _, _, film, ids in _rows(conversations[0], 4):
        try:
            yield Dialogue([said[line] for line in _LINE_ID.findall(ids)], title=film)
        except KeyError as missing:
            raise lines[0].error(f"line {missing} is missing; download it again") from None


def _rows(file: File, width: int) -> Iterator[list[str]]:
    for number, line in enumerate(file.lines(), 1):
        row = line.split(SEPARATOR, width - 1)
        if len(row) < width:
            if not line.strip():
                continue
            row = f"{line.rstrip()} ".split(SEPARATOR)  # an empty text, trimmed by an editor
            if len(row) < width:
                raise file.error(f"expected {width} fields; download it again", number)
        yield row
