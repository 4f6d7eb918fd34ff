"""Figures of the study's models, and the verdicts that they allow."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import replique
from replique.evaluation import flat, jackknife, likelihood, overlap, prompt_match, variety

from ..yardstick import Pairs
from .runs import location


class Change(NamedTuple):
    """From one model to another, with its 95% margin."""

    size: float
    margin: float

    def verdict(self, claimed: int) -> str:
        """`claimed` is the sign that the article expects."""
        if abs(self.size) <= self.margin:
            return "no difference"
        return "yes" if self.size * claimed > 0 else "**no**"

    def percent(self) -> str:
        return f"{self.size:+.1%} ± {self.margin:.1%}"


class Measures:
    """Each result is kept beside its model, so that an interrupted study goes on."""

    def __init__(self, work: Path, test: Pairs) -> None:
        self.work, self.test = work, test

    def model(self, name: str) -> replique.Model:
        return replique.load(location(self.work, name))

    def reading(self, name: str) -> dict[str, Any]:
        """Return how well a model predicts the test's replies, and each pair's nats and tokens."""

        def measure(model: replique.Model) -> dict[str, Any]:
            (first, one), (second, other) = (
                prompt_match(model, self.test[start::4])["prompt_match"] for start in (0, 2)
            )
            match = {"prompt_match": ((first + second) / 2, math.hypot(one, other) / 2)}
            return flat(likelihood(model, self.test) | match) | {
                "nats": [-log_prob for log_prob in model.score(self.test)],
                "tokens": [len(model.codec.target(reply)) for _, reply in self.test],
            }

        return self._kept(name, "reading", measure)

    def writing(self, name: str, strategy: str = "beam", **options: Any) -> dict[str, Any]:
        """Return the figures of a model's replies to every other test prompt, and the replies."""

        def measure(model: replique.Model) -> dict[str, Any]:
            prompts, real = map(list, zip(*self.test[::2], strict=True))
            replies = model.reply_many(prompts, strategy=strategy, seed=0, **options)
            return flat(overlap(replies, real) | variety(prompts, replies)) | {"replies": replies}

        return self._kept(name, "-".join(map(str, [strategy, *options.values()])), measure)

    def perplexity(self, before: str, after: str, chance: float = 0.0) -> Change:
        """Compare pair by pair. `chance` is what another seed changes, and adds to the margin."""
        one, other = self.reading(before), self.reading(after)

        def change(rows: Any) -> dict[str, float]:
            first, second, tokens = np.sum(rows, 0)
            return {"change": math.expm1((second - first) / tokens)}

        rows = list(zip(one["nats"], other["nats"], one["tokens"], strict=True))
        size, margin = jackknife(change, rows)["change"]
        return Change(size, margin + chance)

    def _kept(self, name: str, what: str, measure: Any) -> dict[str, Any]:
        record = location(self.work, name) / f"study-{what}.json"
        if not record.exists():
            record.write_text(json.dumps(measure(self.model(name))))
        return json.loads(record.read_text())


def difference(figure: str, before: dict[str, Any], after: dict[str, Any]) -> Change:
    margin = math.hypot(before["margins"][figure], after["margins"][figure])
    return Change(after[figure] - before[figure], margin)
