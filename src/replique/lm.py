"""Language models of any text file.

model = replique.lm.train("plays.txt", "plays", minutes=3)
replique.lm.load("plays").sample("ROMEO:")
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .config import read_changes, with_option
from .extras import need_pytorch
from .language.model import LanguageModel
from .terminal import tell
from .training.language.counting import count_ngrams
from .training.language.request import TextRequest

__all__ = ["LanguageModel", "load", "train"]


def load(path: str | Path) -> LanguageModel:
    """Open a language model's folder."""
    return LanguageModel(path)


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
    device: str | None = None,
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
        device=device,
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
        count_ngrams(request)
    else:
        need_pytorch()
        from .training.core.job import run_job  # and with it PyTorch
        from .training.language.recipe import TextRecipe

        run_job(request, TextRecipe)
    return LanguageModel(request.output)
