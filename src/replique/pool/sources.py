"""Where candidates come from. Each source offers some replies to each of a batch of prompts."""

import tomllib
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..config import Decoding
from ..decoding.candidate import Origin
from ..decoding.phrases import PhraseSearch
from ..decoding.replier import Replier
from ..decoding.stepper import Floats
from ..text.manner import Manner
from .bank import Neighbours
from .chooser import Chooser, Offer
from .guard import CHEERFUL, is_sombre
from .reading import Reading

STOCK: dict[str, dict[str, list[str]]] = tomllib.loads(
    (Path(__file__).parent / "stock.toml").read_text("utf-8")
)


class Request(NamedTuple):
    reading: Reading
    near: Neighbours  # all the stored pairs that are most like it, as evidence
    topic: str | None  # that calls for its own stock replies
    own: Neighbours | None = None  # those of the model's owner
    public: Neighbours | None = None  # and the starter's, if they are not all


class Source(Protocol):
    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        """Return offers for each request, whose caller wants `count` replies in the end."""


class Generated:
    def __init__(self, replier: Replier, bonus: float = 0) -> None:
        self.replier, self.bonus = replier, bonus

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        prompts = [request.reading.prompt for request in requests]
        drawn = self.replier.propose(prompts, options, options.written)
        return [[Offer(one.reply, "generated", bonus=self.bonus) for one in some] for some in drawn]


class Phrases:
    """The replies that the model's own speaker wrote more than once."""

    def __init__(self, search: PhraseSearch) -> None:
        self.search = search

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        """Where the owner's replies are found by their messages, these are among them."""
        needed = [not (request.own and request.own.texts) for request in requests]
        found = iter(self.search([x.reading.prompt for x in compress(requests, needed)], 4))
        return [[Offer(text, "phrase") for text in next(found)] if x else [] for x in needed]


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

        return [_offers(further(x.reading, x.public or x.near), "found") for x in requests]


class Stock:
    """Plain replies that fit many messages, or else those for the message's topic."""

    # Left alone, the chooser would say its two safest to a third of all messages. So each message
    # gets its own draw of them, and they must win clearly.
    DRAWN, CHARGE = 24, 0.03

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
        return [self._offers(request.reading, request.topic) for request in requests]

    def _offers(self, reading: Reading, topic: str | None) -> list[Offer]:
        if topic:
            return self.lists[reading.language, topic]
        if is_sombre(reading):
            return self.lists[reading.language, "gentle"]
        plain = self.lists[reading.language, "plain"]
        random = np.random.default_rng([len(reading.prompt.history), *reading.turns[0].tokens])
        return [
            plain[n]._replace(bonus=-self.CHARGE)
            for n in random.permutation(len(plain))[: self.DRAWN]
        ]


class Own:
    """The owner's replies, found by what they answered."""

    COUNT = 24
    ASKED_BEFORE, SAME = 0.25, 0.85  # a bot should give its owner's answer to such a question
    BRIEF, A_CHARACTER = 25, 0.002  # a longer reply has more that belonged to its own occasion

    @staticmethod
    def query(reading: Reading) -> tuple[Floats, Floats]:
        return reading.message, reading.message * (0.3 if reading.foreign else 1)

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        return [self._offers(x.reading, x.own) if x.own and x.own.texts else [] for x in requests]

    def _offers(self, reading: Reading, own: Neighbours) -> list[Offer]:
        asked = (own.messages @ reading.message > self.SAME) & ("?" in reading.prompt.text)
        afterthoughts = {line for text in own.texts for line in text.split("\n")[1:]}
        asked &= [text not in afterthoughts for text in own.texts]
        rambling = np.maximum([len(text) - self.BRIEF for text in own.texts], 0) * self.A_CHARACTER
        bonuses = np.where(asked, self.ASKED_BEFORE, -rambling).tolist()
        offers = [x._replace(bonus=y) for x, y in zip(_offers(own, "own"), bonuses, strict=True)]
        return sorted(offers, key=lambda offer: -offer.bonus)


class Borrowed:
    """The starter's found and stock replies, respelled as the owner types."""

    def __init__(self, chooser: Chooser, manner: Manner) -> None:
        self.stock, self.found, self.respell = (
            Stock(chooser),
            Found(chooser),
            lru_cache(4096)(manner.respell),
        )

    def offer(
        self, requests: Sequence[Request], options: Decoding, count: int
    ) -> list[list[Offer]]:
        def respelled(request: Request, stock: list[Offer], found: list[Offer]) -> list[Offer]:
            if request.reading.prompt.speaker:
                return []
            if request.topic:  # nothing that the owner said of anything else should come first
                return [
                    one._replace(text=self.respell(one.text, False), bonus=0.3) for one in stock
                ]
            return [x._replace(text=self.respell(x.text, _is_glad(x.text))) for x in stock + found]

        lists = (source.offer(requests, options, count) for source in (self.stock, self.found))
        return list(map(respelled, requests, *lists))


def _is_glad(reply: str) -> bool:
    return bool(CHEERFUL.search(reply.lower()))


def _offers(pairs: Neighbours, source: Origin) -> list[Offer]:
    return [Offer(text, source, x) for text, x in zip(pairs.texts, pairs.replies, strict=True)]
