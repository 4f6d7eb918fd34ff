"""`replique.lm.train`: count n-grams, or hand a network to the training loop."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import folder
from ..config import Config, changed, read_changes, with_option
from ..errors import RepliqueError
from ..terminal import tell
from ..text.ragged import Integers
from ..training.output import claimed
from ..training.request import Request, choose
from .model import LanguageModel
from .ngram import KneserNey
from .texts import LEVELS, Letters, read_text

VOCABULARY = {"ngram": 200_000, "window": 30_000, "rnn": 30_000}
MOST_NGRAMS = 400_000_000  # tokens times the order


@dataclass(frozen=True, kw_only=True)
class TextRequest(Request):
    source: str | Path
    valid: str | Path | None
    level: str

    @cached_property
    def config(self) -> Config:
        """The settings that are known before the text is."""
        choose("level", self.level, *LEVELS)
        plain = {
            "network": {"attention": False},
            "language": {"order": 5 + 3 * (self.level == "char")},
        }
        language = changed(changed(Config(), plain), self.changes).language
        if language.kind == "window" and language.order < 2:
            raise RepliqueError("A window of order 1 would see nothing. Give --order 2 or more.")
        side = {"level": self.level, "size": VOCABULARY[language.kind]}
        config = changed(changed(Config(), plain | {"reply": side}), self.changes)
        choose("level", config.reply.level, self.level)
        return changed(config, {"prompt": {"level": self.level, "size": config.reply.size}})

    def read(self) -> tuple[Letters, Integers, Integers | None]:
        """Return the vocabulary, the text's stream, and that of the validation text if any."""
        size, text = self.config.reply.size, read_text(self.source)
        vocabulary = LEVELS[self.level].learn(text, size)
        valid = None if self.valid is None else vocabulary.stream(read_text(self.valid))
        return vocabulary, vocabulary.stream(text), valid


def train(
    source: str | Path,
    output: str | Path,
    *,
    kind: str | None = None,
    level: str = "char",
    order: int | None = None,
    valid: str | Path | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> LanguageModel:
    """Learn a text file, write the model to the folder `output`, and return it.

    The keywords are the options of `replique lm train`. `kind` is "rnn", "window" or "ngram".
    """
    changes = with_option(read_changes(config), "language", "kind", kind)
    changes = with_option(changes, "language", "order", order)
    request = TextRequest(
        source=source,
        output=Path(output).expanduser(),
        valid=valid,
        level=level,
        minutes=minutes,
        epochs=epochs,
        changes=changes,
        given={"seed": seed},
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
    )
    kind = request.config.language.kind
    unused: dict[str, dict[str, object]] = {
        "ngram": {"minutes": minutes, "epochs": epochs, "seed": seed},
        "rnn": {"order": order},
    }
    for name, value in unused.get(kind, {}).items():
        if value is not None and not quiet:
            tell(f"Note: --{name} has no effect on an {kind} model.")
    if kind == "ngram":
        _count(request)
    else:
        from ..training.job import run_job  # and with it PyTorch
        from .recipe import TextRecipe

        run_job(request, TextRecipe)
    return LanguageModel(request.output)


def _count(request: TextRequest) -> None:
    output, order = request.output, request.config.language.order
    with claimed(output, False, request.overwrite):
        vocabulary, stream, valid = request.read()
        if order * len(stream) > MOST_NGRAMS:
            raise RepliqueError(
                f"{request.source} has {len(stream) - 1:,} {vocabulary.unit}, and that times the "
                f"order is over {MOST_NGRAMS:,}. Give a lower --order, or less text."
            )
        model = KneserNey.count(stream, len(vocabulary), order, vocabulary.boundary)
        ngrams = [len(order.keys) for order in model.orders]
        facts = {vocabulary.unit: len(stream) - 1, "ngrams": ngrams}
        manifest = folder.Manifest(kind="language", config=request.config, training=facts)
        parts = {folder.TOKENIZERS[0]: vocabulary.serialised, folder.WEIGHTS: model.serialised()}
        folder.write_model(output, manifest, parts)
        (output / folder.CHECKPOINT).unlink(missing_ok=True)  # an overwritten run's
    if not request.quiet:
        tell(f"Counted {sum(ngrams):,} n-grams in {len(stream) - 1:,} {vocabulary.unit}.")
        if valid is not None:
            nats = -model.log_probs(valid).mean()
            tell(f"Validation: {nats:.3f} nats a token, perplexity {math.exp(nats):.1f}.")
        tell(f"Try: replique lm sample -m {output}")
