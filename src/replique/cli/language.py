"""The `lm` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import replique

from ..terminal import json_line, one_line
from .training import Device, Epochs, Output, Overwrite, Resume, Settings, TrainingSeed

app = typer.Typer(help="Language models of any text file.", no_args_is_help=True)
TextFile = Annotated[Path, Argument(metavar="TEXT_FILE", help="Plain text.")]
ModelPath = Annotated[Path, Option("--model", "-m", metavar="MODEL", help="The model's folder.")]


@app.command()
def train(
    source: TextFile,
    output: Output,
    kind: Annotated[
        Literal["ngram", "window", "rnn"] | None,
        Option(help="Counts, a network with a fixed context or, by default, a recurrent one."),
    ] = None,
    level: Annotated[
        Literal["char", "word"], Option(help="At word level, a line is a sentence.")
    ] = "char",
    order: Annotated[
        int | None,
        Option(help="For ngram and window: the context + 1. By default 5 words or 8 characters."),
    ] = None,
    valid: Annotated[
        Path | None, Option(help="A text to validate on. By default, a network holds out 2%.")
    ] = None,
    minutes: Annotated[
        float | None, Option(help="Time for the whole command. By default, at most 5.")
    ] = None,
    epochs: Epochs = None,
    config: Settings = None,
    seed: TrainingSeed = None,
    device: Device = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to predict a text's next word or character."""
    replique.lm.train(**locals())  # Python's `train` takes each of them under the same name


@app.command("eval")
def evaluate(
    source: TextFile,
    model: ModelPath,
    as_json: Annotated[bool, Option("--json", help="Print an object.")] = False,
) -> None:
    """Measure how well a model predicts a text."""
    figures = replique.lm.load(model).evaluate(source)
    lines = [f"{name:16}{round(value, 4):,}" for name, value in figures.items()]
    print(json_line(figures) if as_json else "\n".join(lines))


@app.command()
def sample(
    model: ModelPath,
    text: Annotated[str, Argument(help="A beginning to continue.")] = "",
    length: Annotated[
        int | None, Option(help="Tokens to add. By default 400 characters or 80 words.")
    ] = None,
    temperature: Annotated[float, Option(help="Lower is safer, and 0 takes the likeliest.")] = 0.8,
    top_p: Annotated[float, Option(help="Sample among the tokens that hold this share.")] = 1.0,
    seed: Annotated[int | None, Option(help="The same seed gives the same text.")] = None,
) -> None:
    """Print a text that the model writes."""
    written = replique.lm.load(model).sample(text, length, temperature, top_p, seed)
    print("\n".join(map(one_line, written.split("\n"))))
