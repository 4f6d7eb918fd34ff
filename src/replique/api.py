"""`train`, `load` and `pairs`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from .config import read_changes, with_option
from .errors import OptionError, SourceError
from .extras import need_pytorch
from .keywords import SelectionOptions
from .model import Model

if TYPE_CHECKING:
    from .corpus import Ask, Corpus, Source


def load(path: str | Path | None = None, threads: int | None = None) -> Model:
    """Open a model folder, or the starter. Batches use `threads`, by default one a core."""
    return Model(path, threads)


def pairs(source: "Source", **selection: Unpack[SelectionOptions]) -> list[tuple[str, str]]:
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
    preset: str | None = None,
    task: str | None = None,
    objective: str | None = None,
    decline: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    start_from: str | Path | None = None,
    seed: int | None = None,
    device: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    ask: "Ask | None" = None,
    watch: Callable[[Any], None] = lambda trainer: None,
    **selection: Unpack[SelectionOptions],
) -> Model:
    """Learn from a source, write the model to the folder `output`, and return it.

    The keywords are the options of `replique train`; `start_from` is its `--from`. Those that
    choose what to read are `me`, `threads`, `since`, `until`, `keep_out` and `pairing`.
    `watch` is called with the trainer before the first update and after each.
    Ctrl-C saves a usable model, and then raises KeyboardInterrupt as usual.
    """
    if task != "faq":
        need_pytorch()
    from .corpus import Selection, read
    from .training.replies.request import PairsRequest

    if unknown := selection.keys() - set(Selection.__struct_fields__):
        raise OptionError(f"train has no option `{min(unknown)}`. See help(replique.train).")
    chosen = Selection(**selection)

    if decline is not None and task != "faq":
        raise OptionError("--decline is for --task faq. Add that, or leave it out.")
    changes = with_option(read_changes(config), "decoding", "decline", decline)

    def patiently(people: dict[str, int]) -> str | None:
        with request.clock.paused():
            return ask(people) if ask else None

    def corpora() -> "tuple[Corpus, Corpus | None]":
        corpus = read(source, chosen, patiently)
        if valid is None:
            return corpus, None
        # It is held out from any thread or time, but it has the same owner and the same secrets.
        same = Selection(me=chosen.me, keep_out=chosen.keep_out, pairing=chosen.pairing)
        held_out = read(valid, same, patiently)
        pairs = [x for x in held_out.pairs if not corpus.holds_listed(f"{x.prompt}\n{x.reply}")]
        if not pairs:
            raise SourceError("Every pair of --valid holds a secret. Give others, or leave it out.")
        held_out.pairs = pairs
        return corpus, held_out

    request = PairsRequest(
        read=corpora,
        output=Path(output).expanduser(),
        minutes=minutes,
        epochs=epochs,
        given={"seed": seed, "preset": preset, "task": task, "objective": objective}
        | {"from": None if start_from is None else str(start_from)},
        changes=changes,
        device=device,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        watch=watch,
    )
    if task == "faq":
        from .training.replies.questions import learn_list

        learn_list(request)
    else:
        from .training.core.job import run_job
        from .training.replies.recipe import PairsRecipe  # and with it PyTorch

        run_job(request, PairsRecipe)
    return Model(request.output)
