"""The `score`, `eval` and `style` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import replique

from ..errors import OptionError
from ..terminal import json_line, one_line, tell
from .replying import Beam, ConfigPath, ModelPath, Seed, Strategy, Temperature, decoding_options

Pairs = Annotated[
    list[Path], Argument(metavar="PAIRS...", help="Prompts and replies: a file, or two aligned.")
]
FIGURES = (
    "accuracy", "bits_per_byte",
    "perplexity", "unknown_rate", "prompt_match", "bleu", "bleu_lower", "chrf",
    "distinct1", "distinct2", "top10", "echo", "words", "sensible", "specific", "ssa",
)  # fmt: skip


def score(pairs: Pairs, model: ModelPath = None) -> None:
    """Print each pair's log p(reply | prompt), one JSON object a line."""
    from ..corpus import read
    from ..evaluation import posed

    loaded = replique.load(model)
    for log_prob in loaded.score(posed(loaded, read(pairs, keep_empty=True).pairs)):
        print(json_line({"log_prob": log_prob}))


def evaluate(
    pairs: Annotated[
        list[Path] | None, Argument(metavar="PAIRS...", help="Prompts and their real replies.")
    ] = None,
    models: Annotated[
        list[Path] | None,
        Option("--model", "-m", metavar="MODEL", help="Repeat it to compare models."),
    ] = None,
    strategies: Annotated[
        list[str] | None, Option("--strategy", help="As for reply. Repeat it to compare them.")
    ] = None,
    beam: Beam = None,
    seed: Seed = 0,
    config: ConfigPath = None,
    as_json: Annotated[bool, Option("--json", help="Print an object for each column.")] = False,
    sheets: Annotated[
        Path | None, Option(metavar="FOLDER", help="Instead, write sheets for rating them blind.")
    ] = None,
    messages: Annotated[
        int | None, Option(help="How many to put on the sheets. By default, 300.")
    ] = None,
    tally: Annotated[
        Path | None, Option(metavar="FOLDER", help="Add up the sheets, once they are filled in.")
    ] = None,
) -> None:
    """Measure models on held-out pairs, beside the real replies."""
    if messages is not None and not sheets:
        raise OptionError("--messages is for --sheets. Add that, or leave it out.")
    if tally:
        if pairs or models or strategies or sheets or config or beam:
            raise OptionError("--tally reads finished sheets. Give it no pairs and no models.")
        results = replique.tally_sheets(tally)
        print("\n".join(map(json_line, results) if as_json else table(results, ["system"])))
        return
    if not pairs:
        raise OptionError("eval needs held-out PAIRS, or --tally FOLDER. See its --help.")
    runs = [
        (model, decoding_options(config, strategy=strategy, beam=beam, seed=seed))
        for model in [*map(replique.load, models or [])] or [replique.load()]
        for strategy in strategies or [None]  # type: ignore[list-item]
    ]
    for model, options in runs:  # a bad one should not wait for the others to finish
        model.decoding(**options)
    if sheets:
        systems = {f"{m.name}, {m.decoding(**o).strategy}": (m, o) for m, o in runs}
        count = {} if messages is None else {"messages": messages}
        written = list(map(str, replique.write_sheets(systems, pairs, sheets, **count)))
        print(json_line({"sheets": written}) if as_json else "\n".join(map(one_line, written)))
        tell(f"Have them filled in, without key.json. Then: replique eval --tally {sheets}")
        return
    results = [replique.evaluate(model, pairs, **options) for model, options in runs]
    columns = [*results, {"model": "real replies", "strategy": "", **results[0]["real"]}]
    print("\n".join(map(json_line, results) if as_json else table(columns, ["model", "strategy"])))


def style(
    prompts: Annotated[
        list[Path], Argument(metavar="PAIRS...", help="Both models answer these pairs' prompts.")
    ],
    models: Annotated[list[Path], Option("--model", "-m", metavar="MODEL", help="Give it twice.")],
    real: Annotated[
        list[Path],
        Option(metavar="SOURCE", help="For each model, replies by its person that it never saw."),
    ],
    strategy: Strategy = None,
    temperature: Temperature = None,
    seed: Annotated[int, Option(help="For the judge, the replies and the sets.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print an object.")] = False,
) -> None:
    """Train a judge on two people's real lines, and see if it can tell their bots apart."""
    loaded = [replique.load(model) for model in models]
    options = decoding_options(None, strategy=strategy, temperature=temperature)
    found = replique.compare_styles(loaded, real, prompts, seed, **options)
    if as_json:
        print(json_line(found))
        return
    print(f"The judge is right on {found['accuracy']:.1%} of {found['sets']} sets of ten replies.")
    for model, share in zip(loaded, found["by_model"], strict=True):
        print(one_line(f"  {model.name}: {share:.0%}"))
    print(
        f"On one reply it is right {found['one_reply']:.1%} of the time, and on one real line "
        f"{found['one_real_line']:.1%}. Chance is 50%."
    )


def table(columns: list[dict[str, Any]], titles: list[str]) -> list[str]:
    """Return a line for each figure and a column for each result, with 95% margins."""
    rows = [["", *(one_line(column[name]) for column in columns)] for name in titles]
    for name in FIGURES:
        if any(name in column for column in columns):
            rows.append([name, *(cell(column, name) for column in columns)])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def cell(column: dict[str, Any], name: str) -> str:
    if name not in column:
        return ""
    digits = 1 if name in ("perplexity", "bleu", "bleu_lower", "chrf", "words") else 3
    margin = f" ± {column['margins'][name]:.{digits}f}" if name in column["margins"] else ""
    return f"{column[name]:.{digits}f}{margin}"
