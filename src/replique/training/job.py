"""A whole training job: from sources to a model folder."""

import math
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from .. import folder
from ..config import Config, changed
from ..corpus import Corpus, Pair, hold_out
from ..errors import RepliqueError
from ..nn.backend import has_bfloat16
from ..nn.seq2seq import Seq2Seq
from ..text.codec import Codec
from ..text.tokenizer import END
from . import presets
from .adversarial import Adversarial
from .batches import Examples
from .checkpoint import Checkpoint, Run
from .export import export
from .loop import Trainer
from .objectives import Likelihood
from .output import claimed, deferred_signals
from .progress import Progress
from .report import report
from .validation import Validation
from .workers import Threads, hire

FEWEST_PAIRS = 10
CHECKPOINT_SECONDS = 30
EXPORT_SECONDS = 2  # kept free at the end of the budget


@dataclass(frozen=True)
class Job:
    """What `replique.train` was asked for."""

    read: Callable[[], tuple[Corpus, Corpus | None]]  # the source, and the validation pairs if any
    output: Path
    began: float  # on the monotonic clock
    minutes: float | None
    epochs: int | None
    preset: str
    task: str
    objective: str
    changes: Mapping[str, Any]
    start_from: Path | None
    seed: int
    resume: bool
    overwrite: bool
    quiet: bool

    def run(self) -> bool:
        """Train and write the model. Under torchrun, only the leader writes, and returns true."""
        with ExitStack() as stack:
            workers = stack.enter_context(closing(hire(self._wanted_device())))
            progress = stack.enter_context(Progress(self.quiet or not workers.leader))
            if workers.leader:
                stack.enter_context(claimed(self.output, self.resume, self.overwrite))
            resuming = workers.leader and self.resume
            finished = resuming and not (self.output / folder.CHECKPOINT).exists()
            if workers.agree(finished and (self.output / folder.MANIFEST).exists()):
                progress.say(f"Training in {self.output} had already finished.")
                return workers.leader
            saved = workers.agree(
                Checkpoint.load(self.output) if resuming and not finished else None
            )
            trainer = self._prepare(saved, workers, progress)
            del saved
            with deferred_signals() as signals:
                self._train(trainer, progress, signals)
                stack.close()  # a deferred SIGTERM ends the process with no further clean-up
        return workers.leader

    def _wanted_device(self) -> str:
        training = self.changes.get("training")
        return training.get("device", "auto") if isinstance(training, Mapping) else "auto"

    def _prepare(self, saved: Checkpoint | None, workers: Threads, progress: Progress) -> Trainer:
        corpus, valid = self.read()
        for line in corpus.summary():
            progress.say(line)
        if len(corpus.pairs) < FEWEST_PAIRS:
            raise RepliqueError(
                f"Too few pairs to learn from: {len(corpus.pairs)}. Training needs at least "
                f"{FEWEST_PAIRS}, and good replies take thousands."
            )
        seed = saved.run.seed if saved else self.seed
        pairs, held_out = (corpus.pairs, valid.pairs) if valid else hold_out(corpus.pairs, seed)
        prompts, replies = [pair.prompt for pair in pairs], [pair.reply for pair in pairs]
        fingerprint = _fingerprint(pairs + held_out)

        weights = None
        if saved:
            run, tokenizers = self._resumed(saved.run, fingerprint), saved.tokenizers
        else:
            config, tokenizers, weights = self._starting_point(pairs, workers)
            tokenizers = tokenizers or Codec.learn(config, prompts, replies)
            run = Run(
                config=config,
                objective=self.objective,
                seed=seed,
                fingerprint=fingerprint,
                minutes=self._minutes(),
                epochs=self.epochs,
            )

        config, codec = run.config, Codec.of(run.config, tokenizers)
        examples = Examples(prompts, replies, codec, reversible=config.training.reverse > 0)
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            network = Seq2Seq(config.network, len(codec.prompts), len(codec.replies))
            if weights:
                network.load_weights(weights)
            else:
                network.decoder.bias.data = _unigram(examples)
            adversarial = run.objective == "adversarial"
            objective = (
                Adversarial(network, config.adversary) if adversarial else Likelihood(network)
            )
        validation = Validation(held_out, codec, config.decoding)
        trainer = Trainer(run, objective, examples, validation, workers)
        if saved:
            trainer.load_state_dict(saved.tensors)
        progress.begin(trainer)
        return trainer

    def _minutes(self) -> float | None:
        # With no budget given, `max_epochs` ends small runs long before this.
        return self.minutes or (None if self.epochs else 9.5)

    def _starting_point(
        self, pairs: list[Pair], workers: Threads
    ) -> tuple[Config, list[bytes] | None, bytes | None]:
        """Return the settings and, when carrying on from a model, its tokenizers and weights."""
        device = workers.device
        work = presets.Workload(
            pairs,
            self._minutes(),
            self.epochs,
            workers.cores,
            has_bfloat16(device),
            device.type == "cuda",
        )
        config = workers.agree(presets.preset(self.preset, self.task, work))
        if not self.start_from:
            return changed(config, self.changes), None, None

        manifest = folder.read_manifest(self.start_from)
        base, pace = manifest.config, ("batch_tokens", "shards", "validations", "max_epochs")
        training = {name: getattr(config.training, name) for name in pace}
        training |= {"learning_rate": base.training.learning_rate / 2, "keep": "best"}
        config = changed(base, {"training": training})
        if self.objective == "adversarial":
            config = presets.adversarial(config)
        config = changed(config, self.changes)
        shape = msgspec.structs.replace(
            config.network, dropout=base.network.dropout, input_dropout=base.network.input_dropout
        )
        if (shape, config.prompt.level, config.prompt.size, config.reply.level, config.reply.size) != (
            base.network, base.prompt.level, base.prompt.size, base.reply.level, base.reply.size
        ):  # fmt: skip
            raise RepliqueError(
                f"The settings change the network or the tokens of {self.start_from}. "
                "Remove those from --config, or train --from scratch."
            )
        *tokenizers, weights = (
            folder.read_part(self.start_from, manifest, name)
            for name in (*folder.TOKENIZERS, folder.WEIGHTS)
        )
        return config, tokenizers, weights

    def _resumed(self, run: Run, fingerprint: int) -> Run:
        if fingerprint != run.fingerprint:
            raise RepliqueError(
                f"The run in {self.output} began on other pairs. Give it the same sources and "
                "options, or start afresh with --overwrite."
            )
        asked = (
            (self.minutes, self.epochs)
            if self.minutes or self.epochs
            else (run.minutes, run.epochs)
        )
        if asked != (run.minutes, run.epochs) or changed(run.config, self.changes) != run.config:
            budget = f"--epochs {run.epochs}" if run.epochs else f"--minutes {run.minutes:g}"
            raise RepliqueError(
                f"The run in {self.output} began with {budget} and its own settings. Resume it "
                "without changing them, or start afresh with --overwrite."
            )
        return run

    def _train(self, trainer: Trainer, progress: Progress, signals: list[int]) -> None:
        run, workers, codec = trainer.run, trainer.workers, trainer.examples.codec
        tokenizers = [codec.prompts.serialised, codec.replies.serialised]
        seconds = 60 * run.minutes * (1 - run.progress) if run.minutes else math.inf
        saved_at = time.monotonic()
        for _ in trainer.steps(self.began + seconds - EXPORT_SECONDS):
            progress.show(trainer)
            stopping = workers.agree(bool(signals))
            due = stopping or time.monotonic() - saved_at >= CHECKPOINT_SECONDS
            if due and workers.leader:
                saved_at = time.monotonic()
                Checkpoint(run, tokenizers, trainer.state_dict()).save(self.output)
            if stopping:
                break
        if not workers.leader:
            return
        if not run.history or run.history[-1].step < run.step:
            trainer.validate()
            progress.show(trainer)

        encoder, decoder = export(trainer.best, run.config.training.quantize)
        parts = dict(zip(folder.TOKENIZERS, tokenizers, strict=True))
        parts |= {
            folder.WEIGHTS: trainer.best.weights(),
            folder.ENCODER: encoder,
            folder.DECODER: decoder,
        }
        folder.write_model(self.output, run.config, run.summary(trainer.examples.count), parts)
        folder.write(self.output, {folder.REPORT: report(trainer).encode()})
        if run.progress >= 1:
            (self.output / folder.CHECKPOINT).unlink(missing_ok=True)
        progress.end(trainer, self.output)


def _fingerprint(pairs: list[Pair]) -> int:
    checksum = 0
    for start in range(0, len(pairs), 10_000):
        texts = [(pair.prompt, pair.reply) for pair in pairs[start : start + 10_000]]
        checksum = zlib.crc32(msgspec.json.encode(texts), checksum)
    return checksum


def _unigram(examples: Examples) -> torch.Tensor:
    """Return each token's log frequency. Started there, the network need not learn it."""
    counts = (
        np.bincount(examples.targets.values[-5_000_000:], minlength=len(examples.codec.replies)) + 1
    )
    counts[END] = counts.sum() / examples.targets.lengths[examples.count :].mean()
    return torch.from_numpy(np.log(counts / counts.sum())).float()
