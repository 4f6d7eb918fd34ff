"""The options that choose what to read, and the `pairs` command."""

import sys
from typing import Annotated, Literal

import typer

from replique.terminal import json_line, one_line, tell

PANEL = "What to read"
OFFERED = 20  # names, when asking for the owner

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="Chat exports or files of pairs: files, folders or zips. "
        "- is standard input, and 'cornell' downloads the Cornell film dialogues.",
        show_default=False,
    ),
]
Me = Annotated[
    list[str] | None,
    typer.Option(
        "--me",
        metavar="NAME",
        help="Whose replies to learn. Repeat it if your name differs between apps.",
        rich_help_panel=PANEL,
    ),
]
TitleWords = Annotated[
    list[str] | None,
    typer.Option(
        "--thread",
        metavar="TEXT",
        help="Keep the threads whose title holds this. Can be repeated.",
        rich_help_panel=PANEL,
    ),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="Keep replies from this day.", rich_help_panel=PANEL),
]
Until = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="Keep replies up to this day.", rich_help_panel=PANEL),
]
KeepOut = Annotated[
    list[str] | None,
    typer.Option(
        "--keep-out",
        metavar="WORD",
        help="Treat this word or phrase as a secret. Can be repeated.",
        rich_help_panel=PANEL,
    ),
]
Pairing = Annotated[
    Literal["adjacent", "disjoint"],
    typer.Option(
        help="Every two adjacent turns, or only pairs that share no turn.", rich_help_panel=PANEL
    ),
]


def ask_owner(counts: dict[str, int]) -> str | None:
    """Ask which of these people the user is. Without a terminal there is nobody to ask."""
    if not sys.stdin or not sys.stdin.isatty():
        return None
    offered = {str(number): name for number, name in enumerate(list(counts)[:OFFERED], 1)}
    tell("Which of these people are you?")
    for number, name in offered.items():
        tell(f"  {number}. {name} ({counts[name]:,} messages)")
    print("Number or name: ", end="", file=sys.stderr, flush=True)
    answer = one_line(sys.stdin.readline()).strip()
    return offered.get(answer, answer)


def pairs(
    sources: Sources,
    me: Me = None,
    threads: TitleWords = None,
    since: Since = None,
    until: Until = None,
    keep_out: KeepOut = None,
    pairing: Pairing = "adjacent",
    everything: Annotated[
        bool, typer.Option("--all", help="Add every other text that training gets, for an audit.")
    ] = False,
) -> None:
    """Print the pairs that training would get, and sum them up."""
    from replique.corpus import Selection, read

    corpus = read(sources, Selection(me, threads, since, until, keep_out, pairing), ask_owner)
    sys.stdout.writelines(
        json_line({"prompt": pair.prompt, "reply": pair.reply}) + "\n" for pair in corpus.pairs
    )
    for role, text in corpus.other_texts() if everything else ():
        print(json_line({"text": text, "role": role}))
    sys.stdout.flush()
    for line in corpus.summary():
        tell(line)
