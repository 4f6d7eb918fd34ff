"""A trained model's pool: what it was taught, its owner's replies, the starter's, and its own."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from ..config import Config, Decoding
from ..decoding.candidate import Candidate, Lists, ranked
from ..decoding.phrases import PhraseSearch
from ..decoding.relevance import mutual_information
from ..decoding.replier import Replier
from ..decoding.stepper import Floats
from ..decoding.strategies import MutualInformation
from ..text.codec import Prompt
from ..text.words import wording
from .bank import Neighbours
from .chooser import Chooser, Offer, starters_chooser
from .guard import CHEERFUL, is_sombre, plain, topic_of
from .life import asks_about_life, tells_of_life
from .memory import Memory
from .pool import Pool, unsaid
from .reading import Reading, key, read
from .sources import Borrowed, Generated, Own, Phrases, Request, Source
from .taught import SAME, Taught
from .vocabulary import Vocabulary

SPEECHLESS = "…"  # when all that it would say has been forgotten
_COPIED_SECRET = re.compile(r"(?:\d\W?){4}|\w@\w|\w[./]\w\w")  # from the prompt
DOUBT = 0.25  # of a generated reply: from one person's chats, it hardly ever makes sense
TYPICAL = 3  # nats of sounding like the owner: more would only reward long replies
WIDE = 32  # replies to draw before giving up


class PersonalPool(Pool):
    is_calibrated = False  # it knows its owner's replies by heart, whether they fit or not

    def __init__(
        self, replier: Replier, config: Config, phrases: PhraseSearch, memory: Memory
    ) -> None:
        self.replier, self.config, self.phrases, self.memory = replier, config, phrases, memory
        self.notes, self.taught = memory.notes, Taught(memory)
        self._vocabulary = cache(
            lambda language: Vocabulary(memory.own, self.chooser.bank(language))
        )

    @property
    def chooser(self) -> Chooser:
        return starters_chooser()

    @cached_property
    def sources(self) -> list[Source]:
        sources: list[Source] = [self.taught] if self.notes.questions else []
        sources += [Own(), Phrases(self.phrases)]
        if self.notes.borrows and self.notes.manner:
            sources.append(Borrowed(self.chooser, self.notes.manner))
        return [*sources, Generated(self.replier, -DOUBT if self.notes.manner else 0)]

    def request(self, prompt: Prompt) -> Request:
        """A model of lone pairs has no use for earlier turns, and would answer them instead."""
        heard = prompt if self.config.context.turns else prompt._replace(history=())
        reading = read(self.chooser.encoder, heard)._replace(prompt=prompt)
        if self.notes.manner:  # the owner's earlier turn points to all that is in their style
            reading = reading._replace(earlier=0 * reading.earlier)
        if reading.foreign or self.notes.foreign:
            found_by = reading.turns[0]._replace(message=key(reading, by_spelling=True))
            reading = reading._replace(turns=[found_by], foreign=True)
        own = self.memory.own.nearest(*Own.query(reading), 0 if prompt.speaker else Own.COUNT)
        if reading.foreign:
            return Request(reading, own, None, own)
        near = self.chooser.neighbours(reading)
        both = Neighbours(
            near.texts + own.texts, *map(np.concatenate, zip(near[1:], own[1:], strict=True))
        )
        topic = topic_of(reading) if self.notes.borrows else None
        return Request(reading, both, topic if topic in ("grief", "despair") else None, own, near)

    def admitted(self, request: Request, offers: list[Offer]) -> list[Offer]:
        kept = [offer for offer in offers if not self.notes.forgotten.is_in(offer.text)]
        said: Sequence[str] = ()  # pairs may well have one answer to two prompts
        if self.notes.manner:
            kept = list(filter(self._test(request.reading), kept))
            said = request.reading.prompt.history
        return unsaid(kept or [Offer(SPEECHLESS, "stock")], said)

    def styled(self, request: Request, offers: list[Offer], weight: float) -> list[Offer]:
        if not (weight and self.notes.borrows) or request.reading.prompt.speaker:
            return offers
        vocabulary = self._vocabulary(request.reading.language)

        def nats(offer: Offer) -> float:
            must_be_said = offer.source == "taught" or (request.topic and offer.source == "stock")
            return TYPICAL if must_be_said else min(vocabulary.log_odds(offer.text), TYPICAL)

        return [offer._replace(bonus=offer.bonus + weight * nats(offer)) for offer in offers]

    def _test(self, reading: Reading) -> Callable[[Offer], bool]:
        """Return a function that says whether a reply may be put in a real person's mouth."""
        sombre, personal = is_sombre(reading), asks_about_life(plain(reading.prompt.text[-500:]))

        def fits(offer: Offer) -> bool:
            text = plain(offer.text)
            may_invent = self.notes.borrows and offer.source in ("found", "generated")
            return not (
                (may_invent and (personal or tells_of_life(text)))
                or (sombre and offer.source != "taught" and CHEERFUL.search(text))
                or (offer.source == "generated" and _COPIED_SECRET.search(offer.text))
            )

        return fits

    def likelihoods(self, pairs: Sequence[tuple[Prompt, str]]) -> Floats:
        return np.array([self.replier.score(pairs), [0] * len(pairs)], np.float32).T

    def sureness(self, log_prob: float) -> float:
        """What a network of pairs is sure of, it has learned, however odd the chooser finds it."""
        return 0 if self.notes.manner else min(3 * math.exp(log_prob), 1)

    def choose(self, requests: Sequence[Request], options: Decoding, count: int) -> Lists:
        """The chooser cannot read another language, but a network that learned it can."""
        read = iter(super().choose([x for x in requests if not x.reading.foreign], options, count))
        unread = iter(self._by_likeness([x for x in requests if x.reading.foreign], options, count))
        lists = [next(unread if request.reading.foreign else read) for request in requests]
        return self._with_taught([request.reading.prompt for request in requests], lists)

    def scores(self, request: Request, replies: list[str]) -> list[float]:
        if not request.reading.foreign:
            return super().scores(request, replies)
        pairs = [(request.reading.prompt, reply) for reply in replies]
        return mutual_information(self.replier, self.config.training, pairs)

    def screened(self, prompts: Sequence[Prompt], lists: Lists, options: Decoding) -> Lists:
        """Drop what was forgotten. Under the model's own strategy, what was taught goes first."""
        lists = self._without_forgotten(prompts, lists, options)
        is_default = options.strategy == self.config.decoding.strategy
        return self._with_taught(prompts, lists) if is_default else lists

    def _by_likeness(self, requests: Sequence[Request], options: Decoding, count: int) -> Lists:
        """Rank the owner's replies by how like their messages are, and by the network."""
        prompts = [request.reading.prompt for request in requests]
        lists = MutualInformation().write(self.replier, prompts, options, count)
        for at, (request, written) in enumerate(zip(requests, lists, strict=True)):
            own, prompt = request.near, request.reading.prompt
            if not (self.notes.foreign and own.texts):
                continue
            likeness = (own.messages + 0.3 * own.replies) @ request.reading.message
            scores = likeness + np.array(self.scores(request, own.texts)) / 1000
            log_probs = self.replier.score([(prompt, text) for text in own.texts])
            rows = zip(own.texts, scores.tolist(), log_probs, strict=True)
            found = ranked(Candidate(*row, "own") for row in rows)
            said = set(map(wording, prompt.history))
            fresh = [one for one in found if wording(one.reply) not in said]
            lists[at] = ranked([*fresh, *(replace(one, score=min(scores) - 1) for one in written)])
        return self._without_forgotten(prompts, lists, options)

    def _without_forgotten(
        self, prompts: Sequence[Prompt], lists: Lists, options: Decoding
    ) -> Lists:
        def allowed(found: list[Candidate]) -> list[Candidate]:
            return [one for one in found if not self.notes.forgotten.is_in(one.reply)]

        def another(prompt: Prompt) -> list[Candidate]:
            (wider,) = self.replier.search([prompt], options, WIDE, WIDE)
            return allowed(wider)[:1] or [Candidate(SPEECHLESS, 0, None, "stock")]

        return [allowed(found) or another(x) for x, found in zip(prompts, lists, strict=True)]

    def _with_taught(self, prompts: Sequence[Prompt], lists: Lists) -> Lists:
        def answer(number: int) -> list[Candidate]:
            prompt, found = prompts[number], lists[number]
            text, likeness = self.taught.nearest(read(self.chooser.encoder, Prompt(prompt.text)))
            if likeness < SAME:
                return found
            (log_prob,) = self.replier.score([(prompt, text)])
            taught = Candidate(text, found[0].score + 1, log_prob, "taught")
            return ranked([taught, *found])[: len(found)]

        return self.each(answer, range(len(prompts))) if self.notes.questions else lists
