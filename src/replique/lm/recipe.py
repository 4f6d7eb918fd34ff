"""Putting a neural language model's run together, for the one training loop."""

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..config import Config, Decoding, changed
from ..errors import RepliqueError
from ..nn.backend import has_bfloat16
from ..nn.language import LanguageNetwork
from ..text.ragged import Integers
from ..training.checkpoint import Checkpoint, Run
from ..training.course import Course
from ..training.loop import Trainer
from ..training.presets import WIDTHS, Workload, learning_rate, pace
from ..training.workers import Threads
from .model import continuation
from .neural import Predictor, network_of
from .streams import Streams, Truncated, stream_count
from .texts import Letters
from .training import TextRequest

DEFAULT_MINUTES = 5
FEWEST_TOKENS, HELD_OUT, MOST_HELD_OUT = 100, 0.02, 40_000


class TextRecipe:
    def __init__(self, request: TextRequest, workers: Threads, say: Callable[[str], None]) -> None:
        vocabulary, stream, valid = request.read()
        if len(stream) <= FEWEST_TOKENS:
            raise RepliqueError(
                f"{request.source} has {len(stream) - 1} {vocabulary.unit}, and a network needs "
                f"{FEWEST_TOKENS}. Give more text, or choose --kind ngram."
            )
        if valid is None:
            # From the middle: the end is the part most like whatever text comes after.
            middle, held = len(stream) // 2, min(round(HELD_OUT * len(stream)), MOST_HELD_OUT) + 2
            stream, valid = np.delete(stream, slice(middle, middle + held)), stream[middle:][:held]
        self.request, self.workers, self.unit = request, workers, vocabulary.unit
        self.vocabulary, self.stream, self.valid = vocabulary, stream, valid
        self.fingerprint = zlib.crc32(stream.tobytes() + vocabulary.serialised)

    def plan(self) -> Checkpoint:
        request, workers, device = self.request, self.workers, self.workers.device
        minutes = request.minutes or (None if request.epochs else DEFAULT_MINUTES)
        work = Workload(
            [], minutes, request.epochs, workers.cores, has_bfloat16(device), device.type == "cuda"
        )
        preset = _preset(request.config, work, len(self.stream), len(self.vocabulary))
        config = changed(changed(request.config, workers.agree(preset)), request.changes)
        if config.network.attention or config.network.copy:
            raise RepliqueError("A language model has no prompt. Remove `attention` and `copy`.")
        return Checkpoint(Run(config=config, minutes=minutes, epochs=request.epochs), [], {})

    def course(self, start: Checkpoint) -> Course:
        run, vocabulary, stream, workers = start.run, self.vocabulary, self.stream, self.workers
        network = network_of(run.config, len(vocabulary))
        counts = np.bincount(stream, minlength=len(vocabulary)) + 1
        network.decoder.bias.data = torch.from_numpy(np.log(counts / counts.sum())).float()
        objective = Truncated(network, stream_count(run.config))
        exam = _Exam(self.valid[: MOST_HELD_OUT + 1], vocabulary)
        shape, language = run.config.network, run.config.language
        layers = f"{shape.decoder_layers} {shape.cell.upper()} layers of {shape.width}"
        trainer = Trainer(run, objective, Streams(stream, len(vocabulary)), exam, workers)
        return Course(
            trainer=trainer,
            polish=lambda: workers.map(exam.calibrate, [trainer.best]),
            kind="language",
            network=layers if language.kind == "rnn" else f"a window of {language.order - 1}",
            count=len(stream) - 1,
            unit=self.unit,
            tokenizers=[vocabulary.serialised],
            command="replique lm sample",
        )


def _preset(config: Config, work: Workload, tokens: int, vocabulary: int) -> dict[str, Any]:
    """Choose the widest network that the time and the text can train, and its dropout."""
    spelled, max_epochs = config.reply.level == "char", float(np.clip(3e7 / tokens, 12, 30))
    cell, layers = ("gru", 2) if spelled else ("lstm", 1)
    softmax = 0 if vocabulary < 4000 else 2000

    def seen(width: int) -> float:
        products = 6 * layers * width**2 + (softmax or vocabulary) * width
        return work.tokens_seen(products, tokens, max_epochs)

    fitting = [w for w in WIDTHS if min(seen(w), 8 * tokens) >= 7 * 6 * layers * w**2]
    width = max(fitting, default=WIDTHS[0])
    repeats = math.log2(seen(width) / tokens / 1.2)
    dropout = round(float(np.clip((0.05 if spelled else 0.125) * repeats, 0, 0.5)), 2)
    network = {"width": width, "decoder_layers": layers, "residual": True, "tied": not spelled}
    training = pace(work, seen(width), tokens, 2048)
    training["validations"] = min(training["validations"], 10)
    return {
        "network": network | {"cell": cell, "dropout": dropout, "input_dropout": dropout},
        "language": {"steps": min(64 if spelled else 32, training["batch_tokens"] // 8)},
        "training": training
        | {"optimizer": "soap", "learning_rate": learning_rate(width), "embedding_pace": 2.0}
        | {"weight_decay": 0.15, "softmax_words": softmax, "max_epochs": max_epochs},
    }


class _Exam:
    def __init__(self, stream: Integers, vocabulary: Letters) -> None:
        self.stream, self.vocabulary = stream, vocabulary
        self.guessing = math.log(len(vocabulary))
        self.length = 12 if vocabulary.boundary else 60
        self.prompts = [vocabulary.continued("", stream[1 : self.length // 3].tolist())]

    def loss(
        self, network: LanguageNetwork, workers: Threads, precision: Callable[[], torch.autocast]
    ) -> tuple[float, None]:
        def nats(stream: Integers) -> float:
            with precision():
                return -float(Predictor(network).log_probs(stream).sum())

        middle = len(self.stream) // 2  # a half for each of two cores
        halves = self.stream[: middle + 1], self.stream[middle:]
        return sum(workers.map(nats, halves)) / (len(self.stream) - 1), None

    def calibrate(self, network: LanguageNetwork) -> None:
        """Soften the predictions as far as validation asks (Guo et al. 2017).

        A network is as sure on new text as on the text that it has read twenty times.
        """
        norms = [part for part in network.modules() if isinstance(part, torch.nn.LayerNorm)]
        if not norms or len(self.stream) < 1000:
            return
        last, scales, losses = norms[-1], (1.0, 0.88, 0.76), []
        first = [weight.data.clone() for weight in last.parameters()]

        def rescale(scale: float) -> None:
            for weight, unscaled in zip(last.parameters(), first, strict=True):
                weight.data = scale * unscaled

        for scale in scales:
            rescale(scale)
            losses.append(-Predictor(network).log_probs(self.stream[:16_385]).mean())
        between = np.linspace(1, 0.76, 25)
        rescale(float(between[np.polyval(np.polyfit(scales, losses, 2), between).argmin()]))

    def samples(self, network: LanguageNetwork) -> list[str]:
        (text,), options = self.prompts, Decoding(temperature=0.8, seed=0)
        written = continuation(Predictor(network), self.vocabulary, text, self.length, options)
        return [written.removeprefix(text)]
