"""A whole training job: claim the folder, train with checkpoints, and write the model."""

import math
import time
from contextlib import ExitStack, closing
from pathlib import Path

from .. import folder
from .assembly import assemble
from .checkpoint import Checkpoint
from .export import export
from .loop import Diverged, Trainer
from .output import claimed, deferred_signals
from .progress import Progress
from .report import report
from .request import Request
from .workers import Threads, hire

CHECKPOINT_SECONDS = 30
EXPORT_SECONDS = 2  # kept free at the end of the budget
COMPILING_SECONDS = 10  # how far a first run may overrun, instead of training less


def run_job(request: Request) -> bool:
    """Train and write the model. Under torchrun only the leader writes, and returns true."""
    output = request.output
    with ExitStack() as stack:
        workers = stack.enter_context(closing(hire(request.device)))
        progress = stack.enter_context(Progress(request.quiet or not workers.leader))
        if workers.leader:
            stack.enter_context(claimed(output, request.resume, request.overwrite))
        finished = (output / folder.MANIFEST).exists() and not (output / folder.CHECKPOINT).exists()
        if workers.agree(request.resume and finished):
            progress.say(f"{output} holds no unfinished run, so its model is left as it is.")
            return workers.leader
        trainer = _prepare(request, workers, progress)
        with deferred_signals() as signals:
            try:
                _train(request, trainer, progress, signals)
            except Diverged:
                if workers.leader and trainer.run.history:
                    _write_model(trainer, output)
                    progress.say(f"The best weights so far are in {output}.")
                raise
            if workers.leader:
                _write_model(trainer, output)
                if trainer.run.progress >= 1:
                    (output / folder.CHECKPOINT).unlink(missing_ok=True)
                progress.end(trainer, output)
            stack.close()  # a deferred SIGTERM ends the process with no further clean-up
    return workers.leader


def _prepare(request: Request, workers: Threads, progress: Progress) -> Trainer:
    resuming = workers.leader and request.resume and (request.output / folder.CHECKPOINT).exists()
    saved = workers.agree(Checkpoint.load(request.output) if resuming else None)
    corpus, valid = request.read()
    for line in corpus.summary():
        progress.say(line)
    return assemble(request, corpus, valid, saved, workers)


def _train(request: Request, trainer: Trainer, progress: Progress, signals: list[int]) -> None:
    run, workers = trainer.run, trainer.workers
    seconds = 60 * run.minutes * (1 - run.progress) if run.minutes else math.inf
    seconds += min(trainer.compile_kernels(), COMPILING_SECONDS) - EXPORT_SECONDS
    progress.begin(trainer)
    saved_at = time.monotonic()
    for _ in trainer.steps(request.began + seconds):
        progress.show(trainer)
        stopping = workers.agree(bool(signals))
        if workers.leader and (stopping or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
            saved_at, tokenizers = time.monotonic(), trainer.examples.codec.serialised
            Checkpoint(run, tokenizers, trainer.state_dict()).save(request.output)
        if stopping:
            break
    # After the checkpoint, so that a resumed run does not know that it was ever interrupted.
    if workers.leader and (not run.history or run.history[-1].step < run.step):
        trainer.validate()
        progress.show(trainer)


def _write_model(trainer: Trainer, output: Path) -> None:
    run, examples = trainer.run, trainer.examples
    names = *folder.TOKENIZERS, folder.ENCODER, folder.DECODER, folder.WEIGHTS
    graphs = export(trainer.best, run.config.training.quantize)
    parts = zip(names, [*examples.codec.serialised, *graphs, trainer.best.weights()], strict=True)
    folder.write_model(output, run.config, run.summary(examples.count), dict(parts))
    folder.write(output, {folder.REPORT: report(trainer).encode()})
