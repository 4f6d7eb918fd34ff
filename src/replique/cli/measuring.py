"""The `score` and `eval` commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import replique

from ..terminal import json_line, one_line
from .replying import Beam, ConfigPath, ModelPath, Seed, decoding_options

Pairs = Annotated[Path, Argument(metavar="PAIRS", help="A file of prompts and replies.")]
FIGURES = (
    "bits_per_byte", "perplexity", "unknown_rate", "prompt_match", "bleu", "chrf",
    "distinct1", "distinct2", "top10", "echo", "words",
)  # fmt: skip


def score(pairs: Pairs, model: ModelPath) -> None:
    """Print each pair's log p(reply | prompt), one JSON object a line."""
    from ..corpus import read

    loaded = replique.load(model)
    texts = [(pair.prompt, pair.reply) for pair in read(pairs, keep_empty=True).pairs]
    for log_prob in loaded.score(texts):
        print(json_line({"log_prob": log_prob}))


def evaluate(
    pairs: Pairs,
    models: Annotated[
        list[Path], Option("--model", "-m", metavar="MODEL", help="Repeat it to compare models.")
    ],
    strategies: Annotated[
        list[str] | None, Option("--strategy", help="As for reply. Repeat it to compare them.")
    ] = None,
    beam: Beam = None,
    seed: Seed = 0,
    config: ConfigPath = None,
    as_json: Annotated[bool, Option("--json", help="Print an object for each column.")] = False,
) -> None:
    """Measure models on held-out pairs, beside the real replies."""
    runs = [
        (model, decoding_options(config, strategy=strategy, beam=beam, seed=seed))
        for model in map(replique.load, models)
        for strategy in strategies or [None]  # type: ignore[list-item]
    ]
    for model, options in runs:  # a bad one should not wait for the others to finish
        model.decoding(**options)
    results = [replique.evaluate(model, pairs, **options) for model, options in runs]
    print("\n".join(map(json_line, results) if as_json else table(results)))


def table(results: list[dict[str, Any]]) -> list[str]:
    """Return a line for each figure and a column for each result, with 95% margins."""
    columns = [*results, {"model": "real replies", "strategy": "", **results[0]["real"]}]
    rows = [["", *(one_line(column[name]) for column in columns)] for name in ("model", "strategy")]
    for name in FIGURES:
        if any(name in column for column in columns):
            rows.append([name, *(cell(column, name) for column in columns)])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def cell(column: dict[str, Any], name: str) -> str:
    if name not in column:
        return ""
    digits = 1 if name in ("perplexity", "bleu", "chrf", "words") else 3
    margin = f" ± {column['margins'][name]:.{digits}f}" if name in column["margins"] else ""
    return f"{column[name]:.{digits}f}{margin}"
