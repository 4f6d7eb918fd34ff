"""A whole training job: claim the folder, train with checkpoints, and write the model."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import torch

from .. import folder
from ..nn.weights import serialised
from .checkpoint import Checkpoint
from .course import Course, Recipe
from .loop import Diverged
from .output import claimed, deferred_signals
from .progress import Progress
from .report import report
from .request import Request
from .resuming import check_data, check_finished, check_options
from .workers import Threads, hire

CHECKPOINT_SECONDS = 30
EXPORT_SECONDS = 2  # kept free at the end of the budget
COMPILING_SECONDS = 10  # how far a first run may overrun, instead of training less

R = TypeVar("R", bound=Request)
Prepare = Callable[[R, Threads, Callable[[str], None]], Recipe]  # the last says a line


def run_job(request: R, prepare: Prepare[R]) -> None:
    """Train and write the model. Under torchrun only the first rank writes it, and goes on."""
    with closing(hire(request.device)) as workers, torch.random.fork_rng([]), ExitStack() as stack:
        progress = stack.enter_context(Progress(request.quiet or not workers.leader))
        if workers.leader:
            stack.enter_context(claimed(request.output, request.resume, request.overwrite))
        if course := _begin(request, prepare, workers, progress):
            with deferred_signals() as signals:
                _work(request, course, progress, signals)
                stack.close()  # a deferred SIGTERM ends the process with no further clean-up
    if not workers.leader:
        raise SystemExit


def _begin(request: R, prepare: Prepare[R], workers: Threads, progress: Progress) -> Course | None:
    """Go on with the saved run, or begin a new one, or find that there is nothing left to do."""
    output, checkpoint = request.output, request.output / folder.CHECKPOINT
    resuming = workers.leader and request.resume and checkpoint.exists()
    start = workers.agree(Checkpoint.load(output) if resuming else None)
    has_model = workers.agree((output / folder.MANIFEST).exists())
    if start:
        check_options(request, start.run)
        request = replace(request, given={"seed": start.run.seed, **start.run.options})
    recipe = prepare(request, workers, progress.say)
    if start:
        check_data(request, start.run, recipe)
    elif has_model and not request.overwrite:
        if workers.leader:
            check_finished(request, folder.read_manifest(output), recipe)
        progress.say(f"{output} holds no unfinished run, so its model is left as it is.")
        return None
    else:
        start = recipe.plan()
        start.run.seed, start.run.options = request.seed, request.options
        start.run.fingerprint, start.run.replacing = recipe.fingerprint, has_model

    torch.default_generator.manual_seed(start.run.seed)
    course = recipe.course(start)
    if start.tensors:
        course.trainer.load_state_dict(start.tensors)
    elif workers.leader:
        checkpoint.unlink(missing_ok=True)  # an overwritten run's, which must not be resumed
    return course


def _work(request: Request, course: Course, progress: Progress, signals: list[int]) -> None:
    output, run, leader = request.output, course.trainer.run, course.trainer.workers.leader
    try:
        _train(request, course, progress, signals)
    except Diverged:
        if leader and run.history and not run.replacing:
            _write_model(course, output)
            progress.say(f"The best weights so far are in {output}.")
        raise
    if leader:
        if run.progress >= 1 or not run.replacing:
            _write_model(course, output)
        if run.progress >= 1:
            (output / folder.CHECKPOINT).unlink(missing_ok=True)
        progress.end(course, output)


def _train(request: Request, course: Course, progress: Progress, signals: list[int]) -> None:
    trainer = course.trainer
    run, workers = trainer.run, trainer.workers
    seconds = 60 * run.minutes * (1 - run.progress) if run.minutes else math.inf
    seconds += min(trainer.compile_kernels(), COMPILING_SECONDS) - EXPORT_SECONDS
    progress.begin(course)
    request.watch(trainer)
    saved_at = time.monotonic()
    for _ in trainer.steps(request.clock.began + seconds):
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
    summary = {course.unit: course.count, "sources": course.sources, **run.summary()}
    manifest = folder.Manifest(
        kind=course.kind, config=run.config, voices=run.voices, training=summary
    )
    folder.write_model(output, manifest, parts, report(course).encode())
