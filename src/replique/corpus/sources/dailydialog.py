"""DailyDialog: a conversation a line, with `__eou__` after each turn."""

from collections.abc import Iterator

from replique.corpus.files import File
from replique.corpus.records import Dialogue, Message, Tally

NAME = "DailyDialog"
END_OF_TURN = "__eou__"


def recognise(file: File) -> bool:
    return END_OF_TURN in file.head.lstrip().partition("\n")[0]


def read(files: list[File], tally: Tally) -> Iterator[Dialogue]:
    for file in files:
        for line in file.lines():
            texts = line.strip().removesuffix(END_OF_TURN).split(END_OF_TURN)
            yield Dialogue([Message("", text.strip()) for text in texts])
