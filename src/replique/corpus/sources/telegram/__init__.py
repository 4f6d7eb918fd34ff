"""Telegram Desktop's exports, in JSON or in HTML."""

from collections import defaultdict
from collections.abc import Iterator

from replique.corpus.files import File
from replique.corpus.records import Tally, Thread
from replique.corpus.sources.telegram import from_html, from_json

NAME = "Telegram"


def recognise(file: File) -> bool:
    return from_json.recognise(file) or from_html.recognise(file)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    pages = [file for file in files if from_html.recognise(file)]
    threads = list(from_json.read([file for file in files if from_json.recognise(file)], tally))
    yield from threads
    # Someone who exported a chat in both formats has it twice, and JSON says more.
    in_json: dict[str, set[tuple[float | None, str]]] = defaultdict(set)
    for thread in threads if pages else ():
        in_json[thread.title].update((message.time, message.text) for message in thread.messages)
    for thread in from_html.read(pages, tally):
        if known := in_json.get(thread.title):
            new = [x for x in thread.messages if (x.time, x.text) not in known]
            tally.drop("repeated messages", len(thread.messages) - len(new))
            thread.messages = new
        if thread.messages:
            yield thread
