"""The `serve` command."""

from pathlib import Path
from typing import Annotated

from typer import Option


def serve(
    models: Annotated[
        list[Path] | None,
        Option("--model", "-m", metavar="MODEL", help="Can be repeated. By default, the starter."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="Anything but loopback needs a key.")] = "127.0.0.1",
    key: Annotated[
        str | None, Option(envvar="REPLIQUE_KEY", help="A secret that every client must send.")
    ] = None,
    origins: Annotated[
        list[str] | None,
        Option(
            "--allow-origin",
            metavar="URL",
            help="A site that may chat without the key. Can be repeated.",
        ),
    ] = None,
    home: Annotated[
        Path | None,
        Option("--models", metavar="FOLDER", help="Where the models taught on the page are kept."),
    ] = None,
) -> None:
    """Serve a page to chat and teach on, and an OpenAI-compatible API."""
    from ..server import app

    app.serve(models or [], host, port, key, origins or [], home)
