"""The `replique` command: its subcommands."""

from typing import Annotated

import typer

from . import chatting, editing, language, measuring, replying, serving, sources, training
from .streams import run_command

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
    chatting.chat,
    replying.suggest,
    editing.teach,
    editing.forget,
    editing.info,
    editing.share,
    measuring.score,
    measuring.style,
    sources.pairs,
    serving.serve,
):
    app.command()(command)
app.command("eval")(measuring.evaluate)
app.add_typer(language.app, name="lm")


def show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"replique {version('replique')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Print it.")
    ] = False,
) -> None:
    pass


def main() -> None:
    run_command(lambda: app(prog_name="replique"))
