"""A whole training job: claim the folder, train with checkpoints, and write the model."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

from .. import folder
from ..nn.weights import serialised
from .checkpoint import Checkpoint
from .course import Course
from .loop import Diverged
from .output import claimed, deferred_signals
from .progress import Progress
from .report import report
from .request import Request
from .workers import Threads, hire

CHECKPOINT_SECONDS = 30
EXPORT_SECONDS = 2  # kept free at the end of the budget
COMPILING_SECONDS = 10  # how far a first run may overrun, instead of training less

R = TypeVar("R", bound=Request)
# Reads the data and builds the network, as a checkpoint had it if one is given. It may say lines.
Assemble = Callable[[R, Checkpoint | None, Threads, Callable[[str], None]], Course]


def run_job(request: R, assemble: Assemble[R]) -> None:
    """Train and write the model. Under torchrun only the first rank writes it, and goes on."""
    with closing(hire(request.device)) as workers:
        _work(request, assemble, workers)
    if not workers.leader:
        raise SystemExit


def _work(request: R, assemble: Assemble[R], workers: Threads) -> None:
    output = request.output
    with ExitStack() as stack:
        progress = stack.enter_context(Progress(request.quiet or not workers.leader))
        if workers.leader:
            stack.enter_context(claimed(output, request.resume, request.overwrite))
        finished = (output / folder.MANIFEST).exists() and not (output / folder.CHECKPOINT).exists()
        if workers.agree(request.resume and finished):
            progress.say(f"{output} holds no unfinished run, so its model is left as it is.")
            return
        resuming = workers.leader and request.resume and (output / folder.CHECKPOINT).exists()
        saved = workers.agree(Checkpoint.load(output) if resuming else None)
        course = assemble(request, saved, workers, progress.say)
        trainer = course.trainer
        if saved:
            trainer.load_state_dict(saved.tensors)
        with deferred_signals() as signals:
            try:
                _train(request, course, progress, signals)
            except Diverged:
                if workers.leader and trainer.run.history:
                    _write_model(course, output)
                    progress.say(f"The best weights so far are in {output}.")
                raise
            if workers.leader:
                _write_model(course, output)
                if trainer.run.progress >= 1:
                    (output / folder.CHECKPOINT).unlink(missing_ok=True)
                progress.end(course, output)
            stack.close()  # a deferred SIGTERM ends the process with no further clean-up


def _train(request: Request, course: Course, progress: Progress, signals: list[int]) -> None:
    trainer = course.trainer
    run, workers = trainer.run, trainer.workers
    seconds = 60 * run.minutes * (1 - run.progress) if run.minutes else math.inf
    seconds += min(trainer.compile_kernels(), COMPILING_SECONDS) - EXPORT_SECONDS
    progress.begin(course)
    request.watch(trainer)
    saved_at = time.monotonic()
    for _ in trainer.steps(request.began + seconds):
        progress.show(trainer)
        request.watch(trainer)
        stopping = workers.agree(bool(signals))
        if workers.leader and (stopping or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
            saved_at = time.monotonic()
            Checkpoint(run, course.tokenizers, trainer.state_dict()).save(request.output)
        if stopping:
            break
    # After the checkpoint, so that a resumed run does not know that it was ever interrupted.
    if workers.leader and (not run.history or run.history[-1].step < run.step):
        trainer.validate()
        progress.show(trainer)


def _write_model(course: Course, output: Path) -> None:
    run = course.trainer.run
    course.polish()
    parts = dict(zip(folder.TOKENIZERS, course.tokenizers, strict=False)) | course.parts()
    parts[folder.WEIGHTS] = serialised(course.trainer.best)
    summary = {course.unit: course.count, **run.summary()}
    manifest = folder.Manifest(
        kind=course.kind, config=run.config, voices=run.voices, training=summary
    )
    folder.write_model(output, manifest, parts)
    folder.write(output, {folder.REPORT: report(course).encode()})
