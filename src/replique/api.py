"""`train`, `load` and `pairs`."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .config import read_changes
from .errors import RepliqueError
from .model import Model

if TYPE_CHECKING:
    from .corpus import Ask, Corpus, Source


def load(path: str | Path, threads: int | None = None) -> Model:
    """Open a model folder. Batches are spread over `threads`, by default one a core."""
    return Model(path, threads)


def pairs(source: "Source", **selection: Any) -> list[tuple[str, str]]:
    """Return the (prompt, reply) pairs that `train` would get with the same keywords."""
    from .corpus import Selection, read

    return [(pair.prompt, pair.reply) for pair in read(source, Selection(**selection)).pairs]


def train(
    source: "Source",
    output: str | Path,
    *,
    minutes: float | None = None,
    epochs: int | None = None,
    valid: "Source | None" = None,
    preset: str = "default",
    task: str = "chat",
    objective: str = "likelihood",
    config: str | Path | Mapping[str, Any] | None = None,
    start_from: str | Path | None = None,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    ask: "Ask | None" = None,
    **selection: Any,
) -> Model:
    """Learn from a source, write the model to the folder `output`, and return it.

    The keywords are the options of `replique train`; `start_from` is its `--from`. Those that
    choose what to read are `me`, `threads`, `since`, `until`, `keep_out` and `pairing`.
    Ctrl-C saves a usable model, and then raises KeyboardInterrupt as usual.
    """
    began = time.monotonic()
    from .corpus import Selection, read

    start = None if start_from in (None, "scratch") else Path(str(start_from)).expanduser()
    if minutes is not None and epochs is not None:
        raise RepliqueError("Both --minutes and --epochs were given. Choose one.")
    if minutes is not None and not 0 < minutes < math.inf:
        raise RepliqueError(f"--minutes is {minutes}. Give a number above 0.")
    if epochs is not None and not (isinstance(epochs, int) and epochs > 0):
        raise RepliqueError(f"--epochs is {epochs}. Give a whole number above 0.")
    if not 0 <= seed < 2**63:
        raise RepliqueError(f"--seed is {seed}. Give a whole number from 0 to 2^63 - 1.")
    if objective not in ("likelihood", "adversarial"):
        raise RepliqueError(f"Unknown objective {objective!r}. Choose likelihood or adversarial.")
    if objective == "adversarial" and not start:
        raise RepliqueError("Adversarial training improves a trained model. Name one with --from.")
    if unknown := selection.keys() - set(Selection.__struct_fields__):
        raise RepliqueError(f"train has no option `{min(unknown)}`. See help(replique.train).")
    chosen, changes = Selection(**selection), read_changes(config)

    def corpora() -> "tuple[Corpus, Corpus | None]":
        return read(source, chosen, ask), None if valid is None else read(valid, chosen, ask)

    from .training.job import Job  # and with it PyTorch

    path = Path(output).expanduser()
    job = Job(
        corpora, path, began, minutes, epochs, preset, task, objective, changes, start, seed,
        resume, overwrite, quiet,
    )  # fmt: skip
    if not job.run():
        raise SystemExit  # under torchrun, only the first rank holds the model and goes on
    return Model(path)
