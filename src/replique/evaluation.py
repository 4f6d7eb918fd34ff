"""How good is a model? Its likelihood of held-out pairs, and what its own replies are like."""

import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar, Unpack

import numpy as np

from .corpus import Pair, Source, read
from .keywords import DecodingOptions
from .model import Model
from .pool.reading import TURNS
from .text.codec import Prompt
from .text.tokenizer import UNKNOWN
from .text.words import echo, words

T = TypeVar("T")
Figures = dict[str, tuple[float, float]]  # a value, and half the width of its 95% interval
Pairs = Sequence[tuple[str | Prompt, str]]
MATCHED, CHOICES = 500, 10
GROUPS, STUDENT = 20, 2.093  # the jackknife's groups, and Student's t for that many


def evaluate(model: Model, source: Source, **options: Unpack[DecodingOptions]) -> dict[str, Any]:
    """Measure a model on pairs that it never saw. The keywords are those of `Model.reply`.

    Returns the figures, with the 95% margin of each under "margins", and under "real" the same
    figures for the pairs' own replies.
    """
    pairs = posed(model, read(source).pairs)
    prompts, references = [prompt.text for prompt, _ in pairs], [reply for _, reply in pairs]
    replies = model.reply_many([prompt for prompt, _ in pairs], **options)
    if model.has_network:
        figures = likelihood(model, pairs) | prompt_match(model, pairs)
    else:
        right = list(map(str.__eq__, replies, references))
        figures = jackknife(lambda right: {"accuracy": sum(right) / len(right)}, right)
    figures |= overlap(replies, references) | variety(prompts, replies)
    about = {"model": model.name, "strategy": model.decoding(**options).strategy}
    real = flat(variety(prompts, references))
    return {**about, "pairs": len(pairs), **flat(figures), "real": real}


def posed(model: Model, pairs: Sequence[Pair]) -> list[tuple[Prompt, str]]:
    """Return the pairs with their histories, and with their speakers where the model has them."""
    turns, known = max(model.config.context.turns, TURNS), set(model.speakers)
    return [
        (Prompt(p.prompt, p.earlier(turns), p.speaker if p.speaker in known else None), p.reply)
        for p in pairs
    ]


def likelihood(model: Model, pairs: Pairs) -> Figures:
    targets = [model.codec.target(reply) for _, reply in pairs]
    rows = [
        (-log_prob, len(target), target.count(UNKNOWN), len(reply.encode()) + 1)
        for log_prob, target, (_, reply) in zip(model.score(pairs), targets, pairs, strict=True)
    ]

    def measure(rows: Sequence[tuple[float, int, int, int]]) -> dict[str, float]:
        nats, tokens, unknown, size = np.sum(rows, 0)
        figures = {"perplexity": math.exp(nats / tokens)}
        if model.codec.replies.lossless:  # a tokenizer that drops text would look too good
            return {"bits_per_byte": nats / math.log(2) / size, **figures}
        return {**figures, "unknown_rate": unknown / tokens}

    return jackknife(measure, rows)


def prompt_match(model: Model, pairs: Pairs) -> Figures:
    """How often is a reply likelier after its own prompt than after nine others? Chance is 10%."""
    if len(pairs) < CHOICES:
        return {}
    sample = pairs[:: len(pairs) // MATCHED or 1][:MATCHED]
    stride = len(sample) // CHOICES
    crossed = [
        (sample[(i + j * stride) % len(sample)][0], reply)
        for i, (_, reply) in enumerate(sample)
        for j in range(CHOICES)
    ]
    scores = np.reshape(model.score(crossed), (-1, CHOICES))
    won = (scores[:, 0] > scores[:, 1:].max(1)).tolist()
    return jackknife(lambda won: {"prompt_match": sum(won) / len(won)}, won)


def overlap(replies: list[str], references: list[str]) -> Figures:
    from sacrebleu.metrics import BLEU, CHRF  # slow to import, and `score` has no use for it

    metrics = {
        "bleu": BLEU(force=True),
        "bleu_lower": BLEU(lowercase=True, force=True),
        "chrf": CHRF(),
    }
    figures = {}
    for name, metric in metrics.items():
        score = metric.corpus_score(replies, [references], n_bootstrap=200)
        shown = score.format(width=9, signature=str(metric.get_signature()), is_json=True)
        figures[name] = score.score, json.loads(shown).get("confidence_var", 0.0)  # none for 0
    return figures


def variety(prompts: list[str], replies: list[str]) -> Figures:
    def measure(rows: Sequence[tuple[tuple[str, ...], bool]]) -> dict[str, float]:
        said = [reply for reply, _ in rows]
        singles = [word for reply in said for word in reply]
        doubles = [double for reply in said for double in pairwise(reply)]
        return {
            "distinct1": len(set(singles)) / max(len(singles), 1),
            "distinct2": len(set(doubles)) / max(len(doubles), 1),
            "top10": sum(count for _, count in Counter(said).most_common(10)) / len(rows),
            "echo": sum(echoed for _, echoed in rows) / len(rows),
            "words": len(singles) / len(rows),
        }

    pairs = zip(prompts, replies, strict=True)
    return jackknife(
        measure, [(words(reply), echo(prompt, reply) > 0.5) for prompt, reply in pairs]
    )


def jackknife(measure: Callable[[Sequence[T]], dict[str, float]], rows: Sequence[T]) -> Figures:
    """Measure, and again without each twentieth of the rows in turn.

    A bootstrap would repeat rows, and so could not measure how distinct they are.
    """
    whole = measure(rows)
    if len(rows) < GROUPS:
        return {name: (value, math.nan) for name, value in whole.items()}
    bounds = [len(rows) * group // GROUPS for group in range(GROUPS + 1)]
    parts = [measure([*rows[:start], *rows[end:]]) for start, end in pairwise(bounds)]
    factor = STUDENT * math.sqrt(GROUPS - 1)
    return {name: (whole[name], factor * float(np.std([p[name] for p in parts]))) for name in whole}


def flat(figures: Figures) -> dict[str, Any]:
    margins = {name: margin for name, (_, margin) in figures.items() if margin >= 0}
    return {name: float(value) for name, (value, _) in figures.items()} | {"margins": margins}
