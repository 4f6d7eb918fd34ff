"""Where candidates come from. Each source offers some replies to each of a batch of prompts."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..config import Decoding
from ..decoding.candidate import Origin
from ..decoding.phrases import PhraseSearch
from ..decoding.replier import Replier
from .bank import Neighbours
from .chooser import Chooser, Offer
from .reading import Reading

STOCK: dict[str, dict[str, list[str]]] = tomllib.loads(
    (Path(__file__).parent / "stock.toml").read_text("utf-8")
)


class Request(NamedTuple):
    reading: Reading
    near: Neighbours  # the starter's pairs that are most like it
    topic: str | None  # that calls for its own stock replies


class Source(Protocol):
    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        """Return offers for each request, whose caller wants `count` replies in the end."""


class Generated:
    def __init__(self, replier: Replier) -> None:
        self.replier = replier

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        prompts = [request.reading.prompt for request in requests]
        drawn = self.replier.propose(prompts, options, options.candidates)
        return [[Offer(one.reply, "generated") for one in some] for some in drawn]


class Phrases:
    """The replies that the model's own speaker wrote more than once."""

    def __init__(self, search: PhraseSearch) -> None:
        self.search = search

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        found = self.search([request.reading.prompt for request in requests], 6)
        return [[Offer(text, "phrase") for text in texts] for texts in found]


class Found:
    """The replies of the starter's nearest pairs."""

    def __init__(self, chooser: Chooser) -> None:
        self.chooser = chooser

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        def further(reading: Reading, near: Neighbours) -> Neighbours:
            """What the conversation has said may not be said again, so more are needed."""
            said = len(set(near.texts) & set(reading.prompt.history))
            wanted = 3 * count + said * 8
            return self.chooser.neighbours(reading, wanted) if wanted > len(near.texts) else near

        return [_offers(further(reading, near), "found") for reading, near, _ in requests]


class Stock:
    """Plain replies that fit many messages, or else those for the message's topic."""

    def __init__(self, chooser: Chooser) -> None:
        bank = chooser.bank("stock")
        stored = _offers(bank.pairs(np.arange(len(bank))), "stock")
        by_text = {offer.text: offer for offer in stored}
        self.lists = {
            (language, topic): [by_text.get(text, Offer(text, "stock")) for text in texts]
            for language, topics in STOCK.items()
            for topic, texts in topics.items()
        }

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        return [self.lists[reading.language, topic or "plain"] for reading, _, topic in requests]


def _offers(pairs: Neighbours, source: Origin) -> list[Offer]:
    return [Offer(text, source, x) for text, x in zip(pairs.texts, pairs.replies, strict=True)]
