"""Three suggestions that differ in meaning: stored replies first, and generated ones if too few."""

import re
from collections.abc import Callable, Sequence

import msgspec

from ..config import Config
from ..corpus.privacy import Privacy
from ..corpus.records import Tally
from ..decoding.candidate import Candidate
from ..decoding.phrases import PhraseSearch
from ..decoding.replier import Replier
from ..decoding.strategies import feasible, strategy_of
from ..text.codec import Prompt
from ..text.meaning import diverse
from ..text.words import echo

COUNT = 3
BEAM = 10
DRAWS = 8  # of generated replies
Relevance = Callable[[Sequence[tuple[Prompt, str]]], list[float]]


class Suggester:
    def __init__(
        self, replier: Replier, config: Config, search: PhraseSearch, relevance: Relevance
    ) -> None:
        self.replier, self.config = replier, config
        self._search, self.relevance = search, relevance
        self._privacy = Privacy((), Tally())

    def suggest(self, prompts: Sequence[Prompt]) -> list[list[str]]:
        found = self._search(prompts, BEAM)
        # Where they all say much the same, look further.
        narrow = [i for i, replies in enumerate(found) if len(diverse(replies, COUNT)) < COUNT]
        for i, more in zip(
            narrow, self._search([prompts[i] for i in narrow], 4 * BEAM), strict=True
        ):
            found[i] = list(dict.fromkeys(found[i] + diverse(more, 2 * COUNT, found[i][:1])))
        ranked = self._by_relevance(prompts, found)
        chosen = [diverse(replies, COUNT) for replies in ranked]

        # Beam search is the last resort, for a model that has only one thing to say.
        for strategy, count in (("mmi", DRAWS), ("mmi", 4 * DRAWS), ("beam", DRAWS)):
            short = [i for i, replies in enumerate(chosen) if len(replies) < COUNT]
            generated = self._generated([prompts[i] for i in short], strategy, count)
            for i, more in zip(short, generated, strict=True):
                chosen[i] = diverse(more, COUNT, chosen[i])
                if strategy == "beam":
                    chosen[i] = list(dict.fromkeys(chosen[i] + ranked[i] + more))[:COUNT]
        return chosen

    def _by_relevance(self, prompts: Sequence[Prompt], found: list[list[str]]) -> list[list[str]]:
        places = [(i, reply) for i, replies in enumerate(found) for reply in replies]
        scores = self.relevance([(prompts[i], reply) for i, reply in places])
        relevance = dict(zip(places, scores, strict=True))
        return [
            sorted(replies, key=lambda reply: -relevance[i, reply])
            for i, replies in enumerate(found)
        ]

    def _generated(self, prompts: Sequence[Prompt], strategy: str, count: int) -> list[list[str]]:
        brief = msgspec.structs.replace(self.config.decoding, strategy=strategy, length_bonus=0.2)
        brief = feasible(self.config, brief)
        pools = strategy_of(brief).write(self.replier, prompts, brief, count)
        return list(map(self._presentable, prompts, pools))

    def _presentable(self, prompt: Prompt, pool: list[Candidate]) -> list[str]:
        """Return the replies that ended, and that hold neither others' words nor secrets."""
        encode = self.replier.codec.replies.encode
        said = " ".join([*self.replier.codec.recent(prompt.history), prompt.text])[-2000:]
        kept = [
            reply
            for reply in (one.reply.strip() for one in pool)
            if 0 < len(encode(reply)) < self.config.decoding.max_length
            and not (echo(said, reply) > 0.7 and len(reply.split()) > 2)
            and not self._privacy.hides(reply)
        ]

        def is_doubtful(reply: str) -> bool:
            """A word that was pieced together, and not copied, may not be a word at all."""
            spelled = re.findall(r"(?<![\w'’])\w+(?![\w'’])", reply)
            return any(len(encode(word)) > 1 and word not in said for word in spelled)

        return sorted(kept, key=is_doubtful)
