"""A whole training job: claim the folder, train with checkpoints, and write the model."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import torch

from ... import folder
from ...nn.weights import serialised
from .checkpoint import Checkpoint
from .devices import choose_device
from .locking import claimed
from .loop import Diverged
from .progress import Progress
from .recipe import Recipe, Setup
from .report import report
from .request import Request
from .resuming import check_data, check_finished, check_options
from .signals import deferred_signals
from .workers import Workers, workers_on

CHECKPOINT_SECONDS = 30
EXPORT_SECONDS = 2  # kept free at the end of the budget
COMPILING_SECONDS = 10  # how far a first run may overrun, instead of training less

R = TypeVar("R", bound=Request)
Prepare = Callable[[R, Workers, Callable[[str], None]], Recipe]  # the last says a line


def run_job(request: R, prepare: Prepare[R]) -> None:
    """Train and write the model. Under torchrun only the first rank writes it, and goes on."""
    device, passed_over = choose_device(request.wanted_device)
    with closing(workers_on(device)) as workers, torch.random.fork_rng([]), ExitStack() as stack:
        progress = stack.enter_context(Progress(request.quiet or not workers.leader))
        if passed_over:
            progress.say(passed_over)
        if workers.leader:
            stack.enter_context(claimed(request.output, request.resume, request.overwrite))
        if setup := _begin(request, prepare, workers, progress):
            with deferred_signals() as signals:
                _work(request, setup, progress, signals)
                stack.close()  # a deferred SIGTERM ends the process with no further clean-up
    if not workers.leader:
        raise SystemExit


def _begin(request: R, prepare: Prepare[R], workers: Workers, progress: Progress) -> Setup | None:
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
    setup = recipe.build(start)
    if start.tensors:
        setup.trainer.load_state_dict(start.tensors)
    elif workers.leader:
        folder.remove(checkpoint)  # an overwritten run's, which must not be resumed
    return setup


def _work(request: Request, setup: Setup, progress: Progress, signals: list[int]) -> None:
    output, run, leader = request.output, setup.trainer.run, setup.trainer.workers.leader
    try:
        _train(request, setup, progress, signals)
    except Diverged:
        if leader and run.history and not run.replacing:
            _write_model(setup, output)
            progress.say(f"The best weights so far are in {output}.")
        raise
    if leader:
        if run.progress >= 1 or not run.replacing:
            _write_model(setup, output)
        if run.progress >= 1:
            folder.remove(output / folder.CHECKPOINT)
        progress.end(setup, output)


def _train(request: Request, setup: Setup, progress: Progress, signals: list[int]) -> None:
    trainer = setup.trainer
    run, workers = trainer.run, trainer.workers
    seconds = 60 * run.minutes * (1 - run.progress) if run.minutes else math.inf
    seconds += min(trainer.compile_kernels(), COMPILING_SECONDS) - EXPORT_SECONDS
    progress.begin(setup)
    request.watch(trainer)
    saved_at = time.monotonic()
    for _ in trainer.steps(request.clock.began + seconds):
        progress.show(trainer)
        request.watch(trainer)
        stopping = workers.agree(bool(signals))
        if workers.leader and (stopping or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
            saved_at = time.monotonic()
            Checkpoint(run, setup.tokenizers, trainer.state_dict()).save(request.output)
        if stopping:
            break
    # After the checkpoint, so that a resumed run does not know that it was ever interrupted.
    if workers.leader and (not run.history or run.history[-1].step < run.step):
        trainer.validate()
        progress.show(trainer)


def _write_model(setup: Setup, output: Path) -> None:
    run = setup.trainer.run
    setup.finalise()
    parts = dict(zip(folder.TOKENIZERS, setup.tokenizers, strict=False)) | setup.parts()
    parts[folder.WEIGHTS] = serialised(setup.trainer.best)
    summary = {setup.unit: setup.count, "sources": setup.sources, **run.summary()}
    manifest = folder.Manifest(
        kind=setup.kind, config=run.config, voices=run.voices, training=summary
    )
    folder.write_model(output, manifest, parts, report(setup).encode())
