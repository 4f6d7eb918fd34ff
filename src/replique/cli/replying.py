"""The `reply`, `suggest` and `chat` commands."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import replique

from ..decoding.strategies import STRATEGIES
from ..terminal import json_line, one_line

ModelPath = Annotated[
    Path | None,
    Option("--model", "-m", metavar="MODEL", help="The model's folder. By default, the starter."),
]
Text = Annotated[
    str | None,
    Argument(help="The prompt. Without it, or with -, each line of standard input is one."),
]
History = Annotated[
    list[str] | None,
    Option(metavar="TURN", help="A turn before the prompt. Repeat it, oldest first."),
]
Speaker = Annotated[
    str | None, Option("--as", metavar="NAME", help="Answer as this speaker of a script or table.")
]
Strategy = Annotated[
    Literal[*STRATEGIES] | None,  # type: ignore[valid-type]
    Option(help="How to choose a reply. By default, the model's own way."),
]
Beam = Annotated[int | None, Option(help="Width of the beam search.")]
Temperature = Annotated[float | None, Option(help="For sampling: lower is safer.")]
TopP = Annotated[float | None, Option(help="Sample among the tokens that hold this share.")]
Seed = Annotated[int | None, Option(help="The same seed and prompt give the same reply.")]
ConfigPath = Annotated[
    Path | None, Option(metavar="FILE.toml", help="More settings, in a [decoding] section.")
]


def decoding_options(config: Path | None, **flags: object) -> dict:
    from ..config import Config, changed, read_changes

    given = {name: value for name, value in flags.items() if value is not None}
    section = read_changes(config).get("decoding", {})
    changed(Config(), {"decoding": section})  # for its checks
    return {**section, **given}


def reply(
    text: Text = None,
    model: ModelPath = None,
    history: History = None,
    speaker: Speaker = None,
    strategy: Strategy = None,
    beam: Beam = None,
    temperature: Temperature = None,
    top_p: TopP = None,
    seed: Seed = None,
    config: ConfigPath = None,
    as_json: Annotated[bool, Option("--json", help="Print objects, with scores.")] = False,
    n_best: Annotated[
        int | None, Option(help="List this many candidates, with their scores. Implies --json.")
    ] = None,
) -> None:
    """Print a reply: exactly one line for each prompt."""
    import msgspec

    loaded = replique.load(model)
    options = decoding_options(
        config, strategy=strategy, beam=beam, temperature=temperature, top_p=top_p, seed=seed
    )
    for prompts in _prompts(loaded, text, history, speaker):
        for found in loaded.candidates_many(prompts, 1 if n_best is None else n_best, **options):
            shown = msgspec.to_builtins(found)
            if n_best:
                print(json_line({**shown[0], "candidates": shown}))
            else:
                print(json_line(shown[0]) if as_json else one_line(found[0].reply))
        sys.stdout.flush()


def suggest(
    text: Text = None,
    model: ModelPath = None,
    history: History = None,
    speaker: Speaker = None,
    as_json: Annotated[bool, Option("--json", help="Print an object for each prompt.")] = False,
) -> None:
    """Print three different replies: a line each or, for standard input, with tabs between."""
    loaded = replique.load(model)
    for prompts in _prompts(loaded, text, history, speaker):
        for found in loaded.suggest_many(prompts):
            plain = [one_line(reply).replace("\t", " ") for reply in found]
            between = "\t" if text in (None, "-") else "\n"
            print(json_line({"suggestions": found}) if as_json else between.join(plain))
        sys.stdout.flush()


def _prompts(
    model: "replique.Model", text: str | None, history: list[str] | None, speaker: str | None
) -> "Iterator[list[replique.Prompt]]":
    asked = model.prompt(replique.Prompt("", history or (), speaker))
    for lines in _arriving_lines() if text is None or text == "-" else [[text]]:
        yield [asked._replace(text=line) for line in lines]


def _arriving_lines() -> Iterator[list[str]]:
    """Yield whatever lines have come: a file goes in big batches, and a slow pipe never waits."""
    pending = bytearray()
    while chunk := sys.stdin.buffer.read1(1 << 16):  # type: ignore[union-attr]
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield [line.removesuffix(b"\r").decode("utf-8-sig", "replace") for line in lines]
    if pending:
        yield [pending.decode("utf-8-sig", "replace")]
