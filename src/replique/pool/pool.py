"""One model's pool: its sources offer replies, and the chooser ranks them in two rounds."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from .. import folder
from ..config import Decoding, Training
from ..decoding.candidate import Candidate, Lists, ranked
from ..decoding.phrases import PhraseSearch
from ..decoding.relevance import mutual_information
from ..decoding.replier import Replier
from ..decoding.stepper import Floats
from ..decoding.strategies import MutualInformation
from ..parallel import spread
from ..text.codec import Prompt
from .chooser import Chooser, Offer, starters_chooser
from .evidence import Evidence
from .guard import Guard
from .reading import read
from .sources import Found, Generated, Phrases, Request, Source, Stock

T = TypeVar("T")
U = TypeVar("U")
FINALISTS = 8  # that the network scores, which costs more than all the other evidence
TOGETHER = 256  # prompts, so that memory does not grow with their number


class Entry(NamedTuple):
    """A prompt's offers, on their way to the last round."""

    prompt: Prompt
    offers: list[Offer]
    evidence: Evidence


class Pool:
    """Only the starter's has a guard: a personal model says what its owner would."""

    def __init__(
        self, replier: Replier, learned: Training, phrases: PhraseSearch, parts: folder.Parts
    ) -> None:
        self.replier, self.learned, self.phrases, self.parts = replier, learned, phrases, parts

    # Each part is loaded on first use, since other strategies need none.
    @cached_property
    def chooser(self) -> Chooser:
        is_copy = self.parts.is_starter and self.parts.folder != folder.STARTER
        return Chooser(self.parts) if is_copy else starters_chooser()

    @cached_property
    def guard(self) -> Guard | None:
        return Guard(self.parts[folder.LEXICONS]) if self.parts.is_starter else None

    @cached_property
    def sources(self) -> list[Source]:
        if self.parts.is_starter:
            return [Stock(self.chooser), Found(self.chooser), Generated(self.replier)]
        return [Phrases(self.phrases), Generated(self.replier)]

    def candidates(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        parts = (prompts[at : at + TOGETHER] for at in range(0, len(prompts), TOGETHER))
        return [found[:count] for part in parts for found in self._choose(part, options, count)]

    def relevance(self, pairs: Sequence[tuple[Prompt, str]]) -> list[float]:
        """Return the score that each reply would have as a candidate."""
        numbers = defaultdict(list)
        for number, (prompt, _) in enumerate(pairs):
            numbers[prompt._replace(history=tuple(prompt.history))].append(number)

        def scores(prompt: Prompt) -> list[float]:
            reading, near, _ = self.request(prompt)
            replies = [pairs[number][1] for number in numbers[prompt]]
            if reading.foreign and not self.guard:
                return mutual_information(
                    self.replier, self.learned, [(prompt, x) for x in replies]
                )
            offers = [Offer(text, "phrase") for text in replies]
            entry = Entry(prompt, offers, self.chooser.evidence(reading, near, offers))
            return [one.score for one in self._rated([entry])[0]]

        found = np.zeros(len(pairs))
        for rows, some in zip(numbers.values(), self._each(scores, list(numbers)), strict=True):
            found[rows] = some
        return found.tolist()

    def guarded(self, prompts: Sequence[Prompt], lists: Lists, options: Decoding) -> Lists:
        """Drop what the guard forbids. Where that leaves nothing, the pool answers."""
        if not (guard := self.guard):
            return lists

        def allowed(number: int) -> list[Candidate]:
            reading = read(self.chooser.encoder, prompts[number])
            fit = guard.test(reading)
            found = [] if guard.topic(reading) else lists[number]
            return [one for one in found if fit(one.reply, one.source)]

        kept = self._each(allowed, range(len(prompts)))
        empty = [number for number, found in enumerate(kept) if not found]
        answers = self.candidates([prompts[number] for number in empty], options, 1)
        for number, found in zip(empty, answers, strict=True):
            kept[number] = found
        return kept

    def request(self, prompt: Prompt) -> Request:
        reading = read(self.chooser.encoder, prompt)
        topic = self.guard.topic(reading) if self.guard else None
        return Request(reading, self.chooser.neighbours(reading), topic)

    def likelihoods(self, pairs: Sequence[tuple[Prompt, str]]) -> Floats:
        """Return [N, 2]: log p(reply | prompt), and log p(reply)."""
        alone = self.replier.score_alone([reply for _, reply in pairs])
        return np.array([self.replier.score(pairs), alone], np.float32).T

    def _choose(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        requests = self._each(self.request, prompts)
        # The chooser cannot read another language, but a model that learned it can.
        unread = [request.reading.foreign and not self.guard for request in requests]
        theirs = [prompt for prompt, left in zip(prompts, unread, strict=True) if left]
        written = iter(MutualInformation().write(self.replier, theirs, options, count))

        requests = [request for request, left in zip(requests, unread, strict=True) if not left]
        by_source = [source.offer(requests, options, count) for source in self.sources]

        def finalists(number: int) -> Entry:
            offers = [offer for lists in by_source for offer in lists[number]]
            return self._finalists(requests[number], offers, max(FINALISTS, count))

        chosen = map(ranked, self._rated(self._each(finalists, range(len(requests)))))
        return [next(written if left else chosen) for left in unread]

    def _finalists(self, request: Request, offers: list[Offer], count: int) -> Entry:
        reading, near, topic = request
        if self.guard:
            fit = self.guard.test(reading)
            offers = [one for one in offers if one.source == "stock"] if topic else offers
            offers = [one for one in offers if topic or fit(one.text, one.source)]
        offers = _unsaid(offers, reading.prompt.history if self.guard else ())
        evidence = self.chooser.evidence(reading, near, offers)
        best = np.argsort(-self.chooser.rate(evidence).mean(1), kind="stable")[:count]
        return Entry(reading.prompt, [offers[row] for row in best], evidence.of(best))

    def _rated(self, entries: Sequence[Entry]) -> Lists:
        """Return the offers, in their order, rated with the network's opinion too."""
        known = self.likelihoods([(e.prompt, offer.text) for e in entries for offer in e.offers])
        lists = []
        for _, offers, evidence in entries:
            own, known = np.split(known, [len(offers)])
            chances = self.chooser.rate(evidence._replace(likelihoods=own))
            lists.append(list(map(_candidate, offers, own[:, 0].tolist(), chances.tolist())))
        return lists

    def _each(self, work: Callable[[T], U], items: Sequence[T]) -> list[U]:
        return spread(work, items, self.replier.threads)


def _candidate(offer: Offer, log_prob: float, chances: list[float]) -> Candidate:
    """The score is the expected rating, from 0 for nonsense to 1 for sensible and specific."""
    sensible, specific = chances
    return Candidate(offer.text, (sensible + specific) / 2, log_prob, offer.source, sensible)


def _unsaid(offers: list[Offer], history: Sequence[str]) -> list[Offer]:
    """Keep each wording once, and none that the conversation has had, unless all have come."""
    last_said = {_wording(turn[-500:]): at for at, turn in enumerate(history)}
    distinct: dict[str, Offer] = {}
    for offer in offers:
        distinct.setdefault(_wording(offer.text), offer)
    fresh = [offer for wording, offer in distinct.items() if wording not in last_said]
    return fresh or [distinct[min(distinct, key=last_said.__getitem__)]]


def _wording(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold()) or text
