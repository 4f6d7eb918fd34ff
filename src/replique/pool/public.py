"""The starter's pool, which is guarded under every strategy."""

from collections.abc import Sequence
from functools import cached_property

from .. import folder
from ..config import Decoding
from ..decoding.candidate import Candidate, Lists
from ..decoding.replier import Replier
from ..text.codec import Prompt
from .chooser import Chooser, Offer, starters_chooser
from .guard import Guard, topic_of
from .pool import Pool, unsaid
from .reading import read
from .sources import Found, Generated, Request, Source, Stock


class PublicPool(Pool):
    def __init__(self, replier: Replier, parts: folder.Parts) -> None:
        self.replier, self.parts = replier, parts

    @cached_property
    def chooser(self) -> Chooser:
        return starters_chooser() if self.parts.folder == folder.STARTER else Chooser(self.parts)

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.parts[folder.LEXICONS])

    @cached_property
    def sources(self) -> list[Source]:
        return [Stock(self.chooser), Found(self.chooser), Generated(self.replier)]

    def request(self, prompt: Prompt) -> Request:
        reading = read(self.chooser.encoder, prompt)
        return Request(reading, self.chooser.neighbours(reading), topic_of(reading))

    def admitted(self, request: Request, offers: list[Offer]) -> list[Offer]:
        if request.topic:
            offers = [offer for offer in offers if offer.source == "stock"]
        else:
            fit = self.guard.test(request.reading)
            offers = [offer for offer in offers if fit(offer.text, offer.source)]
        return unsaid(offers, request.reading.prompt.history)

    def screened(self, prompts: Sequence[Prompt], lists: Lists, options: Decoding) -> Lists:
        """Drop what the guard forbids. Where that leaves nothing, the pool answers."""

        def allowed(number: int) -> list[Candidate]:
            reading = read(self.chooser.encoder, prompts[number])
            fit, found = self.guard.test(reading), [] if topic_of(reading) else lists[number]
            return [one for one in found if fit(one.reply, one.source)]

        kept = self.each(allowed, range(len(prompts)))
        left = [prompt for prompt, found in zip(prompts, kept, strict=True) if not found]
        answers = iter(self.candidates(left, options, 1))
        return [found or next(answers) for found in kept]
