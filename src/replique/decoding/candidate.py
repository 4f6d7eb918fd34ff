"""A possible reply, with where it came from and how it scored."""

from collections.abc import Iterable
from typing import Literal

import msgspec

# docs/replying.md says what each is.
Origin = Literal["generated", "found", "stock", "phrase", "own", "taught", "listed"]
ORIGINS: dict[Origin, str] = {
    "generated": "written by the network",
    "found": "found among the starter's replies",
    "stock": "a stock reply",
    "phrase": "one of its stored phrases",
    "own": "one of its owner's replies",
    "taught": "taught",
    "listed": "from its list",
}


class Candidate(msgspec.Struct, omit_defaults=True):
    reply: str
    score: float  # what the strategy ranks by
    log_prob: float | None  # log p(reply | prompt), if the model has a network
    source: Origin
    confidence: float | None = None  # the chance that a reader finds it sensible
    specific: float | None = None  # and specific as well
    reverse_log_prob: float | None = None  # log p(prompt | reply)
    length: int | None = None
    echo: float | None = None
    declined: bool | None = None  # from a list of questions


Lists = list[list[Candidate]]  # one for each prompt, best first


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort, best first, and keep each text once."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.reply, candidate)
    return list(best.values())


def best_then_specific(found: list[Candidate]) -> list[str]:
    """One safe suggestion is enough, so the others go by their chance of being specific."""

    def with_bonus(one: Candidate) -> float:
        specific, sensible = one.specific or 0, one.confidence or 0
        return specific + one.score - (specific + sensible) / 2

    return [one.reply for one in (found[0], *sorted(found[1:], key=with_bonus, reverse=True))]
