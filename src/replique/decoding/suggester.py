"""Suggested replies, as in Smart Reply (Kannan et al. 2016): search a trie, rank, diversify."""

from collections.abc import Mapping, Sequence
from functools import cache

import msgspec
import numpy as np

from ..config import Config
from ..corpus.privacy import Privacy
from ..corpus.records import Tally
from ..text.codec import Prompt
from ..text.meaning import diverse
from ..text.tokenizer import REVERSE, UNPROMPTED
from ..text.words import echo, last_sentences
from .beam import beam_search
from .replier import GUESSED, Replier
from .rules import Rules
from .stepper import AntiLM, Stepper
from .trie import Constrained, Trie

COUNT = 3
BEAM = 10
DRAWS = 8  # of generated replies


class _Opening(AntiLM):
    """Steers only the first tokens away from stock replies. After those, a trie has few choices."""

    def weight(self, time: int) -> float:
        return self.strength if time < 4 else 0


class Suggester:
    def __init__(
        self, replier: Replier, config: Config, phrases: Mapping[str, Sequence[str]]
    ) -> None:
        self.replier, self.config, self.phrases = replier, config, phrases
        self._stored = cache(self._index)
        self._privacy = Privacy((), Tally())

    def suggest(self, prompt: Prompt) -> list[str]:
        found = self._search(prompt, BEAM)
        if len(diverse(found, COUNT)) < COUNT:  # they all say much the same, so look further
            found += diverse(self._search(prompt, 4 * BEAM), 2 * COUNT, found[:1])[1:]
        found = list(dict.fromkeys(found))
        order = np.argsort(-self.relevance([(prompt, reply) for reply in found]), kind="stable")
        chosen = diverse([found[i] for i in order], COUNT)
        for draws in (DRAWS, 4 * DRAWS):
            if len(chosen) < COUNT:
                chosen = diverse(self._generated(prompt, draws), COUNT, chosen)
        if len(chosen) < COUNT:  # a model that has only one thing to say
            chosen = list(dict.fromkeys([*chosen, *found, *self._generated(prompt, DRAWS, "beam")]))
        return chosen[:COUNT]

    def relevance(self, pairs: Sequence[tuple[Prompt, str]]) -> np.ndarray:
        """Return how much each reply belongs with its prompt, comparable between its replies.

        Both log p(reply | prompt) − log p(reply) and log p(prompt | reply) measure their mutual
        information, and they make different mistakes.
        """
        codec, count = self.replier.codec, len(pairs)
        sources, said = [codec.source(p) for p, _ in pairs], [codec.target(r) for _, r in pairs]
        targets, weights = list(said), [np.ones(count)]
        if self.config.lacks("anti-lm"):
            weights[0] /= [len(tokens) for tokens in said]
        else:
            sources += [[UNPROMPTED]] * count
            targets += said
            weights.append(-np.ones(count))
        if not self.config.lacks("mmi"):
            sources += [codec.source(Prompt(reply), REVERSE) for _, reply in pairs]
            targets += [codec.target(last_sentences(p.text, GUESSED)) for p, _ in pairs]
            weights.append(np.ones(count))
        scores = np.reshape(self.replier.score_tokens(sources, targets), np.shape(weights))
        return (scores * weights).sum(0)

    def _index(self, voice: str) -> tuple[Trie, dict[bytes, str]]:
        """Return a voice's trie, and its texts by their tokens, which may have lost some case."""
        texts = self.phrases[voice]
        encoded = self.replier.codec.replies.encode_corpus(texts)
        spellings = np.split(encoded.values.astype(np.int32), encoded.bounds[1:-1])
        commonest_last = reversed(list(zip(map(np.ndarray.tobytes, spellings), texts, strict=True)))
        return Trie(encoded), dict(commonest_last)

    def _search(self, prompt: Prompt, beam: int) -> list[str]:
        if not self.phrases.get(voice := prompt.speaker or ""):
            return []
        (trie, texts), model = self._stored(voice), self.replier.stepper
        stepper: Stepper = model
        if not self.config.lacks("anti-lm"):
            stepper = _Opening(model, model, 0.6, decay=1)
        source, rules = self.replier.codec.source(prompt), Rules(trie.longest)
        (found,) = beam_search(Constrained(stepper, trie), [source], rules, beam, n_best=beam)
        return [texts[np.array(tokens, np.int32).tobytes()] for tokens, _ in found]

    def _generated(self, prompt: Prompt, count: int, strategy: str = "mmi") -> list[str]:
        """Return replies that the network writes itself, without others' words or secrets."""
        decoding = msgspec.structs.replace(
            self.config.decoding, strategy=strategy, length_bonus=0.2
        )
        (found,) = self.replier.candidates([prompt], self.config.feasible(decoding), count)
        said = " ".join([*self.replier.codec.recent(prompt.history), prompt.text])[-2000:]
        return [
            reply
            for reply in (one.reply.strip() for one in found)
            if reply
            and len(self.replier.codec.replies.encode(reply)) < decoding.max_length  # it ended
            and not (echo(said, reply) > 0.7 and len(reply.split()) > 2)
            and not self._privacy.hides(reply)
        ]
