"""The `train` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import replique

from .sources import KeepOut, Me, Pairing, Since, Sources, Threads, Until, ask_owner

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")]
Epochs = Annotated[
    int | None, Option(help="Passes over the data, instead of a time: exactly repeatable.")
]
Settings = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings that override the preset's.")
]
TrainingSeed = Annotated[int, Option(help="Decides the split, the first weights and the order.")]
Resume = Annotated[bool, Option("--resume", help="Go on with an interrupted run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the folder's model.")]


def train(
    sources: Sources,
    output: Output,
    minutes: Annotated[
        float | None, Option(help="Time for the whole command. By default, at most 10.")
    ] = None,
    epochs: Epochs = None,
    valid: Annotated[
        Path | None,
        Option(help="Pairs to validate on. By default, some conversations are held out."),
    ] = None,
    preset: Annotated[
        Literal["default", "word2word", "word2char", "char2char"],
        Option(help="The last three are the article's networks."),
    ] = "default",
    task: Annotated[
        Literal["chat", "translate"], Option(help="Varied replies, or the one likeliest output.")
    ] = "chat",
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="scratch|MODEL",
            help="A model to carry on from. The default preset takes the starter.",
        ),
    ] = None,
    objective: Annotated[
        Literal["likelihood", "adversarial"], Option(help="Adversarial training needs --from.")
    ] = "likelihood",
    config: Settings = None,
    seed: TrainingSeed = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    me: Me = None,
    threads: Threads = None,
    since: Since = None,
    until: Until = None,
    keep_out: KeepOut = None,
    pairing: Pairing = "adjacent",
) -> None:
    """Learn to reply, from chat exports or files of pairs."""
    options = dict(locals())  # Python's `train` takes each of them under the same name
    replique.train(options.pop("sources"), ask=ask_owner, **options)
