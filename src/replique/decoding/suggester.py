"""Suggested replies, as in Smart Reply (Kannan et al. 2016): search a trie, rank, diversify."""

import re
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
from .replier import BATCH_ROWS, GUESSED, Candidate, Replier
from .rules import Rules
from .stepper import AntiLM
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

    def suggest(self, prompts: Sequence[Prompt]) -> list[list[str]]:
        found = self._search(prompts, BEAM)
        # Where they all say much the same, look further.
        narrow = [i for i, replies in enumerate(found) if len(diverse(replies, COUNT)) < COUNT]
        for i, more in zip(
            narrow, self._search([prompts[i] for i in narrow], 4 * BEAM), strict=True
        ):
            found[i] = list(dict.fromkeys(found[i] + diverse(more, 2 * COUNT, found[i][:1])))
        scores = iter(self.relevance([(prompts[i], r) for i, rs in enumerate(found) for r in rs]))
        ranked = [sorted(replies, key=lambda _: -next(scores)) for replies in found]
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

    def _search(self, prompts: Sequence[Prompt], beam: int) -> list[list[str]]:
        """Return the likeliest stored replies of each prompt's voice."""
        found: list[list[str]] = [[] for _ in prompts]
        for voice in {prompt.speaker or "" for prompt in prompts}:
            if self.phrases.get(voice):
                own = [i for i, prompt in enumerate(prompts) if (prompt.speaker or "") == voice]
                sources = [self.replier.codec.source(prompts[i]) for i in own]
                for i, replies in zip(own, self._in_trie(voice, sources, beam), strict=True):
                    found[i] = replies
        return found

    def _in_trie(self, voice: str, sources: list[list[int]], beam: int) -> list[list[str]]:
        (trie, texts), model = self._stored(voice), self.replier.stepper
        steered = model if self.config.lacks("anti-lm") else _Opening(model, model, 0.6, decay=1)
        stepper, rules = Constrained(steered, trie), Rules(trie.longest)

        def work(batch: list[int]) -> list[list[str]]:
            found = beam_search(stepper, [sources[i] for i in batch], rules, beam, n_best=beam)
            return [[texts[np.array(h.tokens, np.int32).tobytes()] for h in hs] for hs in found]

        return self.replier.in_batches(work, sources, BATCH_ROWS // beam)

    def _generated(self, prompts: Sequence[Prompt], strategy: str, count: int) -> list[list[str]]:
        brief = msgspec.structs.replace(self.config.decoding, strategy=strategy, length_bonus=0.2)
        pools = self.replier.candidates(prompts, self.config.feasible(brief), count)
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
