"""Putting a neural language model's run together, for the one training loop."""

import zlib
from collections.abc import Callable

import numpy as np
import torch
from msgspec.structs import replace

from ...config import Config, changed
from ...errors import OptionError, SourceError
from ...language.neural import network_of
from ...nn.language import LanguageNetwork
from ..core import budget
from ..core.budget import WIDTHS, Budget
from ..core.checkpoint import Checkpoint, Run
from ..core.loop import Trainer
from ..core.recipe import Setup
from ..core.workers import Workers
from .request import TextRequest
from .streams import Streams, Truncated, stream_count
from .validation import Validation

DEFAULT_MINUTES = 5
ENOUGH, USEFUL_PASSES, SOFTMAX_WORDS = 3e7, 8, 2000  # tokens for a run; over the text; sampled
FEWEST_TOKENS, HELD_OUT, MOST_HELD_OUT = 100, 0.02, 40_000


class TextRecipe:
    def __init__(self, request: TextRequest, workers: Workers, say: Callable[[str], None]) -> None:
        vocabulary, stream, valid = request.read()
        if len(stream) <= FEWEST_TOKENS:
            raise SourceError(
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
        request = self.request
        minutes = request.minutes or (None if request.epochs else DEFAULT_MINUTES)
        afforded = Budget.of(self.workers, minutes, request.epochs)
        preset = _preset(request.config, afforded, len(self.stream), len(self.vocabulary))
        config = changed(preset, request.changes)
        if config.network.attention or config.network.copy:
            raise OptionError("A language model has no prompt. Remove `attention` and `copy`.")
        return Checkpoint(Run(config=config, minutes=minutes, epochs=request.epochs), [], {})

    def build(self, start: Checkpoint) -> Setup:
        run, vocabulary, stream, workers = start.run, self.vocabulary, self.stream, self.workers
        network = network_of(run.config, len(vocabulary))
        counts = np.bincount(stream, minlength=len(vocabulary)) + 1
        network.decoder.bias.data = torch.from_numpy(np.log(counts / counts.sum())).float()
        objective = Truncated(network, stream_count(run.config))
        validator = Validation(self.valid[: MOST_HELD_OUT + 1], vocabulary)
        shape, language = run.config.network, run.config.language
        layers = f"{shape.decoder_layers} {shape.cell.upper()} layers of {shape.width}"
        trainer = Trainer(run, objective, Streams(stream, len(vocabulary)), validator, workers)
        return Setup(
            trainer=trainer,
            finalise=lambda: workers.map(validator.calibrate, [trainer.best]),
            kind="language",
            network=layers if language.kind == "rnn" else f"a window of {language.order - 1}",
            count=len(stream) - 1,
            unit=self.unit,
            tokenizers=[vocabulary.serialised],
            command="replique lm sample",
        )


def _preset(config: Config, afforded: Budget, tokens: int, vocabulary: int) -> Config:
    """Choose the widest network that the time and the text can train, and its dropout."""
    spelled, max_epochs = config.reply.level == "char", float(np.clip(ENOUGH / tokens, 12, 30))
    shape = replace(
        config.network,
        cell="gru" if spelled else "lstm",
        decoder_layers=2 if spelled else 1,
        residual=True,
        tied=not spelled,
    )
    softmax = SOFTMAX_WORDS if vocabulary >= 2 * SOFTMAX_WORDS else 0
    plain = replace(shape, attention=False, copy=False)
    squares = budget.square_weights(lambda width: LanguageNetwork(replace(plain, width=width), 1))
    seen = {
        width: afforded.tokens(
            squares * width**2 + (softmax or vocabulary) * width, tokens, max_epochs
        )
        for width in WIDTHS
    }
    # A word says more than a character, so fewer train a weight, and are sooner learned by heart.
    tokens_a_weight, per_doubling = (7, 0.05) if spelled else (5.25, 0.125)
    trainable = [
        width
        for width in WIDTHS
        if min(seen[width], USEFUL_PASSES * tokens) >= tokens_a_weight * squares * width**2
    ]
    width = max(trainable, default=WIDTHS[0])
    dropout = budget.dropout(seen[width] / tokens, per_doubling, most=0.5)
    batching = afforded.batching(seen[width], tokens, 2048)
    steps = min(64 if spelled else 32, batching.batch_tokens // 8)
    return replace(
        config,
        network=replace(shape, width=width, dropout=dropout, input_dropout=dropout),
        language=replace(config.language, steps=steps),
        training=replace(
            batching,
            validations=min(batching.validations, 10),
            optimizer="soap",
            learning_rate=budget.learning_rate(width),
            embedding_pace=2.0,
            weight_decay=0.15,
            softmax_words=softmax,
            max_epochs=max_epochs,
        ),
    )
