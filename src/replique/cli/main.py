"""The `replique` command: its subcommands, and one line for whatever goes wrong."""

import sys

import typer

from ..errors import RepliqueError
from ..terminal import tell
from . import language, measuring, replying, serving, sources, training

app = typer.Typer(
    help="Learn short replies from conversations, on your own computer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help appears at once
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    training.train,
    replying.reply,
    replying.chat,
    replying.suggest,
    measuring.score,
    measuring.style,
    sources.pairs,
    serving.serve,
):
    app.command()(command)
app.command("eval")(measuring.evaluate)
app.add_typer(language.app, name="lm")


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="replique")
    except RepliqueError as error:
        tell(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
        sys.exit(1)
