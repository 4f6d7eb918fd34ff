"""A possible reply, with where it came from and how it scored."""

from collections.abc import Iterable
from typing import Literal

import msgspec

# Written by the network; found in the starter's bank; a stock reply; one of the model's phrases.
Origin = Literal["generated", "found", "stock", "phrase"]


class Candidate(msgspec.Struct, omit_defaults=True):
    reply: str
    score: float  # what the strategy ranks by
    log_prob: float  # log p(reply | prompt)
    source: Origin
    confidence: float | None = None  # the chance that a reader finds it sensible
    reverse_log_prob: float | None = None  # log p(prompt | reply)
    length: int | None = None
    echo: float | None = None


Lists = list[list[Candidate]]  # one for each prompt, best first


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort, best first, and keep each text once."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.reply, candidate)
    return list(best.values())
