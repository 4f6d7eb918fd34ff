"""The `train` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import replique

from .sources import KeepOut, Me, Pairing, Since, Sources, TitleWords, Until, ask_owner

Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")]
Epochs = Annotated[
    int | None, Option(help="Passes over the data, instead of a time: exactly repeatable.")
]
Settings = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings that override the preset's.")
]
TrainingSeed = Annotated[
    int | None, Option(help="Decides the split, first weights and order. By default 0.")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"] | None, Option(help="By default, a GPU if one works.")
]
Resume = Annotated[bool, Option("--resume", help="Go on with an interrupted run.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the folder's model, once the new one is finished.")
]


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
        Literal["default", "word2word", "word2char", "char2char"] | None,
        Option(help="The last three are the article's networks."),
    ] = None,
    task: Annotated[
        Literal["chat", "translate", "faq"] | None,
        Option(help="Varied replies (the default), the likeliest output, or a listed answer."),
    ] = None,
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="scratch|MODEL",
            help="A model to carry on from. The default preset takes the starter.",
        ),
    ] = None,
    objective: Annotated[
        Literal["likelihood", "adversarial"] | None,
        Option(help="Adversarial training needs --from."),
    ] = None,
    decline: Annotated[
        str | None, Option(metavar="TEXT", help="With --task faq: what to say when nothing fits.")
    ] = None,
    config: Settings = None,
    seed: TrainingSeed = None,
    device: Device = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    me: Me = None,
    threads: TitleWords = None,
    since: Since = None,
    until: Until = None,
    keep_out: KeepOut = None,
    pairing: Pairing = "adjacent",
) -> None:
    """Learn to reply, from chat exports or files of pairs."""
    options = dict(locals())  # Python's `train` takes each of them under the same name
    replique.train(options.pop("sources"), ask=ask_owner, **options)
