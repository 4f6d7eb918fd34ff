"""`train`, `load` and `pairs`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .config import read_changes
from .errors import RepliqueError
from .model import Model

if TYPE_CHECKING:
    from .corpus import Ask, Corpus, Source


def load(path: str | Path | None = None, threads: int | None = None) -> Model:
    """Open a model folder, or the starter. Batches use `threads`, by default one a core."""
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
    watch: Callable[[Any], None] = lambda trainer: None,
    **selection: Any,
) -> Model:
    """Learn from a source, write the model to the folder `output`, and return it.

    The keywords are the options of `replique train`; `start_from` is its `--from`. Those that
    choose what to read are `me`, `threads`, `since`, `until`, `keep_out` and `pairing`.
    `watch` is called with the trainer before the first update and after each.
    Ctrl-C saves a usable model, and then raises KeyboardInterrupt as usual.
    """
    from .corpus import Selection, read
    from .training.request import PairsRequest

    if unknown := selection.keys() - set(Selection.__struct_fields__):
        raise RepliqueError(f"train has no option `{min(unknown)}`. See help(replique.train).")
    chosen = Selection(**selection)

    def corpora() -> "tuple[Corpus, Corpus | None]":
        return read(source, chosen, ask), None if valid is None else read(valid, chosen, ask)

    request = PairsRequest(
        read=corpora,
        output=Path(output).expanduser(),
        minutes=minutes,
        epochs=epochs,
        preset=preset,
        task=task,
        objective=objective,
        changes=read_changes(config),
        start_from=start_from,
        seed=seed,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        watch=watch,
    )
    from .training.assembly import assemble  # and with it PyTorch
    from .training.job import run_job

    run_job(request, assemble)
    return Model(request.output)
