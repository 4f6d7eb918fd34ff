"""The process that reads uploaded exports or trains on them, apart from the server.

It reads its task from standard input, since other accounts can see a command's arguments. It
prints changes to the job, a JSON object a line. It stops as on Ctrl-C once the server lets go of
a lock: to tell it to, or by dying. (Waiting on a pipe would hang OpenBLAS's loading on Windows.)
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

from filelock import FileLock
from pydantic import BaseModel

from .. import api, folder
from ..corpus import FEWEST_PAIRS, Reviewed, Selection, read
from ..corpus.records import Thread
from ..errors import RepliqueError
from .review import App, Choices, reviewed


class Task(BaseModel):
    files: list[Path]
    choices: Choices
    lock: Path
    output: Path | None = None  # without one, it only looks
    minutes: float | None = None


def report(**changes: Any) -> None:
    with suppress(OSError):  # nobody listens any more, but the model is still worth saving
        sys.stdout.buffer.write(json.dumps(changes, ensure_ascii=False).encode(errors="replace"))
        print(flush=True)


def source(task: Task, apps: list[App]) -> Reviewed:
    def review(chats: dict[str, list[Thread]]) -> None:
        found = (reviewed(app, threads, task.choices) for app, threads in chats.items())
        apps.extend(app for app in found if app.chats)
        report(apps=[app.model_dump() for app in apps])

    return Reviewed(task.files, review)


def look(task: Task) -> None:
    apps: list[App] = []
    try:
        corpus = read(source(task, apps), Selection(keep_out=task.choices.keep_out))
    except RepliqueError:
        if not apps:  # a file is at fault, and not a choice
            report(apps=[])
            raise
        corpus = None
    if not all(app.me for app in apps):
        report(verdict="Say who you are, to see whether there is enough to learn from.")
    elif not corpus:
        report(verdict="There is nothing to learn from: no ticked chat has a reply of yours left.")
    else:
        *summary, pairs = corpus.summary()
        if set(task.choices.skipped) - {chat.id for app in apps for chat in app.chats}:
            summary.append("Note: an unticked chat is gone or has a new title, so check the ticks")
        verdict = pairs.removeprefix("Pairs: ").replace(", ", " replies to learn. That is ", 1)
        report(summary=summary, verdict=f"{verdict}.", ready=len(corpus.pairs) >= FEWEST_PAIRS)


def learn(task: Task, output: Path) -> None:
    reported = 0.0

    def watch(trainer: Any) -> None:
        nonlocal reported
        for file in task.files:  # they have been read
            file.unlink(missing_ok=True)
        if (run := trainer.run).progress >= 1 or time.monotonic() - reported > 0.5:
            reported, prompts = time.monotonic(), trainer.validation.prompts
            curve = [(p.epochs, p.figures["training"], p.validation) for p in run.history]
            samples = list(zip(prompts, run.history[-1].samples, strict=True)) if curve else []
            report(progress=run.progress, curve=curve, samples=samples)

    options: dict[str, Any] = {"minutes": task.minutes, "keep_out": task.choices.keep_out}
    try:
        api.train(source(task, []), output, quiet=True, watch=watch, **options)
    finally:
        (output / folder.CHECKPOINT).unlink(missing_ok=True)  # without the exports, it is no use


def stop_when_told(lock: Path) -> None:
    with FileLock(lock):
        signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with suppress(KeyboardInterrupt):
        task = Task(**json.loads(sys.stdin.buffer.read()))
        threading.Thread(target=stop_when_told, args=[task.lock], daemon=True).start()
        try:
            learn(task, task.output) if task.output else look(task)
        except (RepliqueError, OSError) as error:
            problem = error.for_command if isinstance(error, RepliqueError) else str(error)
            report(error=problem.replace(f"{task.lock.parent}{os.sep}", ""))
        except Exception as error:
            report(error=f"It failed unexpectedly ({error!r}). The server's terminal has more.")
            raise
