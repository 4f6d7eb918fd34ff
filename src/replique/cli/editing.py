"""The `teach`, `forget`, `info` and `share` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import replique

from ..terminal import json_line, one_line, tell
from .replying import ModelPath

OwnModel = Annotated[Path, Option("--model", "-m", metavar="MODEL", help="The model's folder.")]


def teach(
    prompt: Annotated[str, Argument(help="A message.")],
    reply: Annotated[str, Argument(help="What to answer it, and those that mean the same.")],
    model: OwnModel,
) -> None:
    """Give a model one reply, at once."""
    replique.load(model).teach(prompt, reply)
    tell("Taught.")


def forget(
    text: Annotated[str, Argument(help="A word, a name or a whole reply.")], model: OwnModel
) -> None:
    """Remove a word from what a model stores, and stop it from ever saying it."""
    loaded = replique.load(model)
    removed = loaded.forget(text)
    tell(f"Removed {removed:,} stored {'text' if removed == 1 else 'texts'}. It will not say that.")
    if loaded.has_network:
        tell(
            "Its weights and subwords are as they were, and whoever has the folder may still draw "
            "it out of them. To be rid of it, train again with --keep-out."
        )


def info(
    model: ModelPath = None,
    replies: Annotated[bool, Option("--replies", help="List every text that it stores.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print an object.")] = False,
) -> None:
    """Say what a model learned from, how large it is, and what it stores."""
    facts = replique.load(model).info(replies)
    if as_json:
        print(json_line(facts))
        return
    stored = facts.pop("replies", [])
    for name, value in facts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{count:,} {kind}" for kind, count in value.items()) or "nothing"
        shown = ", ".join(value) if isinstance(value, list) else value
        if shown not in ("", None):
            print(one_line(f"{name.replace('_', ' ').capitalize() + ':':14}{shown}"))
    for row in stored:
        asked = f"{row['prompt']}  ->  " if "prompt" in row else ""
        print(one_line(f"{row['source']:8}{asked}{row['reply']}".replace("\n", " / ")))


def share(
    model: OwnModel,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="For the copy.")],
    one_offs: Annotated[
        bool, Option("--one-offs", help="Keep the replies that were written only once, too.")
    ] = False,
) -> None:
    """Copy a model without its report, others' messages or its one-off replies."""
    replique.load(model).share(output, one_offs)
    tell(f"Wrote {output}. See what it stores: replique info -m {output} --replies")
    tell("Its weights still hold what they learned of the chats: see docs/privacy.md.")
