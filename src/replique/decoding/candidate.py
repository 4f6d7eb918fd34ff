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


def most_specific(found: list[Candidate]) -> list[str]:
    """Order suggestions. A user picks among them, so only the first need be a safe one."""

    def specific(one: Candidate) -> float:
        return one.specific or 0

    def safe_too(one: Candidate) -> float:
        return one.score + specific(one) / 2

    def daring(one: Candidate) -> float:
        """Its score, with the chance of being specific in place of the expected rating."""
        return one.score + (specific(one) - (one.confidence or 0)) / 2

    first = max(found, key=safe_too)
    return [one.reply for one in (first, *sorted(found, key=daring, reverse=True))]
