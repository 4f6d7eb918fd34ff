"""A pool: its sources offer replies, and the chooser ranks them in two rounds."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..config import Decoding
from ..decoding.candidate import Candidate, Lists, ranked
from ..decoding.replier import Replier
from ..decoding.stepper import Floats
from ..parallel import spread
from ..text.codec import Prompt
from ..text.words import wording
from .chooser import Chooser, Offer
from .evidence import Evidence
from .sources import Request, Source

T = TypeVar("T")
U = TypeVar("U")
FINALISTS = 8  # that the network scores, which costs more than all the other evidence
TOGETHER = 64  # prompts, so that memory does not grow with their number


class Entry(NamedTuple):
    """A prompt's offers, on their way to the last round."""

    prompt: Prompt
    offers: list[Offer]
    evidence: Evidence


class Pool(ABC):
    replier: Replier
    is_calibrated = True  # its network is the one whose probabilities the chooser learned from

    @property
    @abstractmethod
    def chooser(self) -> Chooser: ...

    @property
    @abstractmethod
    def sources(self) -> list[Source]: ...

    @abstractmethod
    def request(self, prompt: Prompt) -> Request: ...

    @abstractmethod
    def admitted(self, request: Request, offers: list[Offer]) -> list[Offer]:
        """Return the offers that may be said: at least one, and each wording once."""

    def candidates(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        lists = []
        for at in range(0, len(prompts), TOGETHER):
            requests = self.each(self.request, prompts[at : at + TOGETHER])
            lists += [found[:count] for found in self.choose(requests, options, count)]
        return lists

    def choose(self, requests: Sequence[Request], options: Decoding, count: int) -> Lists:
        by_source = [source.offer(requests, options, count) for source in self.sources]

        def finalists(number: int) -> Entry:
            request = requests[number]
            offers = self.admitted(request, [x for lists in by_source for x in lists[number]])
            offers = self.styled(request, offers, options.style)
            evidence = self.chooser.evidence(request.reading, request.near, offers)
            scores = self.chooser.rate(evidence).mean(1) + [offer.bonus for offer in offers]
            best = np.argsort(-scores, kind="stable")[: max(FINALISTS, count)]
            return Entry(request.reading.prompt, [offers[row] for row in best], evidence.of(best))

        return list(map(ranked, self._rated(self.each(finalists, range(len(requests))))))

    def relevance(self, pairs: Sequence[tuple[Prompt, str]]) -> list[float]:
        """Return how much each reply belongs with its prompt, from the evidence that ranks them."""
        numbers = defaultdict(list)
        for number, (prompt, _) in enumerate(pairs):
            numbers[prompt._replace(history=tuple(prompt.history))].append(number)

        def scores(prompt: Prompt) -> list[float]:
            return self.scores(self.request(prompt), [pairs[row][1] for row in numbers[prompt]])

        found = np.zeros(len(pairs))
        for rows, some in zip(numbers.values(), self.each(scores, list(numbers)), strict=True):
            found[rows] = some
        return found.tolist()

    def scores(self, request: Request, replies: list[str]) -> list[float]:
        """A safe reply rates well after anything, so the rating is only a part of belonging."""
        prompt, offers = request.reading.prompt, [Offer(text, "found") for text in replies]
        evidence = self.chooser.evidence(request.reading, request.near, offers)
        known = Pool.likelihoods(self, [(prompt, text) for text in replies])
        rating = self.chooser.rate(evidence._replace(likelihoods=known * self.is_calibrated)).mean(
            1
        )
        fit, gain = evidence.vectors @ request.reading.message, known[:, 0] - known[:, 1]
        sure = list(map(self.sureness, known[:, 0].tolist()))
        return (fit + 0.15 * rating + 0.005 * gain + sure).tolist()

    def styled(self, request: Request, offers: list[Offer], weight: float) -> list[Offer]:
        """Return the offers with what they gain by sounding like the model's owner."""
        return offers

    def sureness(self, log_prob: float) -> float:
        """Return what a reply gains from the network's being sure of it."""
        return 0

    def likelihoods(self, pairs: Sequence[tuple[Prompt, str]]) -> Floats:
        """Return [N, 2]: log p(reply | prompt), and log p(reply)."""
        alone = self.replier.score_alone([reply for _, reply in pairs])
        return np.array([self.replier.score(pairs), alone], np.float32).T

    def each(self, work: Callable[[T], U], items: Sequence[T]) -> list[U]:
        return spread(work, items, self.replier.threads)

    def _rated(self, entries: Sequence[Entry]) -> Lists:
        """Return the offers, in their order, rated with the network's opinion too."""
        known = self.likelihoods([(e.prompt, offer.text) for e in entries for offer in e.offers])
        lists = []
        for _, offers, evidence in entries:
            own, known = np.split(known, [len(offers)])
            chances = self.chooser.rate(evidence._replace(likelihoods=own * self.is_calibrated))
            lists.append(list(map(self.candidate, offers, own[:, 0].tolist(), chances.tolist())))
        return lists

    def candidate(self, offer: Offer, log_prob: float, chances: list[float]) -> Candidate:
        """The score is the expected rating, from 0 for nonsense to 1 for sensible and specific."""
        sensible, specific = chances
        score = (sensible + specific) / 2 + offer.bonus + self.sureness(log_prob)
        return Candidate(offer.text, score, log_prob, offer.source, sensible, specific)


def unsaid(offers: list[Offer], history: Sequence[str]) -> list[Offer]:
    """Keep each wording once, and none that the conversation has had, unless all have come."""
    last_said = {wording(turn[-500:]): at for at, turn in enumerate(history)}
    distinct: dict[str, Offer] = {}
    for offer in offers:
        distinct.setdefault(wording(offer.text), offer)
    fresh = [offer for said, offer in distinct.items() if said not in last_said]
    return fresh or [distinct[min(distinct, key=last_said.__getitem__)]]
