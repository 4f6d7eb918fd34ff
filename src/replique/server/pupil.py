"""The process that reads an uploaded export or trains on it, apart from the server.

Its argument is a job in JSON. It prints changes to the lesson, a JSON object a line, and stops as
on Ctrl-C when its standard input closes: because it was told to, or because the server died.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import api, folder
from ..corpus import Selection, read
from ..errors import RepliqueError

OFFERED = 50  # people


def report(**changes: Any) -> None:
    with suppress(OSError):  # nobody listens any more, but the model is still worth saving
        print(json.dumps(changes), flush=True)


def look(files: list[Path]) -> None:
    people: dict[str, int] = {}

    def ask(counts: dict[str, int]) -> str:
        people.update(counts)
        return next(iter(counts))  # any of them will do, to see what is there

    corpus = read(files, Selection(), ask)
    summary, owner = corpus.summary(), None if people else next(iter(corpus.owners), None)
    if people:  # the rest depends on who is asking
        summary = [line for line in summary if not line.startswith(("Replies by", "Pairs"))]
    offered = dict(list((people or dict(corpus.people.most_common())).items())[:OFFERED])
    report(stage="found", summary=summary, people=offered, owner=owner)


def learn(files: list[Path], output: Path, me: str | None, minutes: float) -> None:
    reported = 0.0

    def watch(trainer: Any) -> None:
        nonlocal reported
        delete(files)  # they have been read
        if (run := trainer.run).progress >= 1 or time.monotonic() - reported > 0.5:
            reported, prompts = time.monotonic(), trainer.validation.prompts
            curve = [(p.epochs, p.figures["training"], p.validation) for p in run.history]
            samples = list(zip(prompts, run.history[-1].samples, strict=True)) if curve else []
            report(progress=run.progress, curve=curve, samples=samples)

    try:
        api.train(files, output, me=me and [me], minutes=minutes, quiet=True, watch=watch)
    finally:
        delete(files)
        if (output / folder.MANIFEST).exists():  # without the export, it cannot be resumed
            (output / folder.CHECKPOINT).unlink(missing_ok=True)


def delete(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def stop_when_told() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    upload = list(map(Path, job.pop("files")))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with suppress(KeyboardInterrupt):
        threading.Thread(target=stop_when_told, daemon=True).start()
        try:
            learn(upload, Path(job.pop("output")), **job) if job else look(upload)
        except (RepliqueError, OSError) as error:
            problem = error.for_command if isinstance(error, RepliqueError) else str(error)
            report(error=problem.replace(f"{upload[0].parent}{os.sep}", ""))
