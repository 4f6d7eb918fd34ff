"""Two text files, where each line of the second answers the same line of the first."""

import re
from collections.abc import Iterator

from replique.corpus import columns
from replique.corpus.files import File
from replique.corpus.pairing import chain_conversations
from replique.corpus.records import Pair, Tally
from replique.errors import SourceError

NAME = "aligned text files"


def recognise(file: File) -> bool:
    is_markup = file.path.suffix.lower() in (".json", ".html", ".htm", ".xml", ".csv", ".tsv")
    return bool(file.head.strip()) and not is_markup


def read(files: list[File], tally: Tally) -> Iterator[list[Pair]]:
    for first, second in zip(files[::2], files[1::2], strict=True):
        # In a folder, answers.txt comes before questions.txt.
        if (
            not first.named
            and columns.find("reply", re.split(r"[\W_]", first.path.name)) is not None
        ):
            first, second = second, first
        prompts, replies = first.lines(), second.lines()
        shorter = min(len(prompts), len(replies))
        if any(line.strip() for line in prompts[shorter:] + replies[shorter:]):
            raise SourceError(
                f"{first.name} has {len(prompts):,} lines and {second.name} has {len(replies):,}: "
                "aligned text files need as many lines each"
            )
        tally.notes.append(f"prompts come from {first.name} and replies from {second.name}")
        yield chain_conversations(list(map(Pair, prompts, replies)))
