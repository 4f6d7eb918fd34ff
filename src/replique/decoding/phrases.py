"""Beam search inside a trie of a voice's stored replies, as in Smart Reply (Kannan et al. 2016)."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from ..text.codec import Prompt
from .beam import beam_search
from .replier import Replier
from .rules import Rules
from .stepper import AntiLM, Tokens
from .trie import Constrained, Trie


class _Opening(AntiLM):
    """Steers only the first tokens away from stock replies. After those, a trie has few choices."""

    def weight(self, time: int) -> float:
        return self.strength if time < 4 else 0


class PhraseSearch:
    def __init__(self, replier: Replier, phrases: Mapping[str, Sequence[str]], steer: bool) -> None:
        self.replier, self.phrases, model = replier, phrases, replier.stepper
        self._stepper = _Opening(model, model, 0.6, decay=1) if steer else model
        self._stored = cache(self._index)

    def __call__(self, prompts: Sequence[Prompt], beam: int) -> list[list[str]]:
        """Return the likeliest stored replies of each prompt's voice."""
        found: list[list[str]] = [[] for _ in prompts]
        for voice in {prompt.speaker or "" for prompt in prompts}:
            if self.phrases.get(voice):
                own = [i for i, prompt in enumerate(prompts) if (prompt.speaker or "") == voice]
                lists = self._in_trie(voice, [prompts[i] for i in own], beam)
                for i, replies in zip(own, lists, strict=True):
                    found[i] = replies
        return found

    def _index(self, voice: str) -> tuple[Trie, dict[bytes, str]]:
        """Return a voice's trie, and its texts by their tokens, which may have lost some case."""
        texts = self.phrases[voice]
        encoded = self.replier.codec.replies.encode_corpus(texts)
        spellings = np.split(encoded.values.astype(np.int32), encoded.bounds[1:-1])
        commonest_last = reversed(list(zip(map(np.ndarray.tobytes, spellings), texts, strict=True)))
        return Trie(encoded), dict(commonest_last)

    def _in_trie(self, voice: str, prompts: list[Prompt], beam: int) -> list[list[str]]:
        trie, texts = self._stored(voice)
        stepper, rules = Constrained(self._stepper, trie), Rules(trie.longest)

        def work(batch: list[Tokens]) -> list[list[str]]:
            found = beam_search(stepper, batch, rules, beam, n_best=beam)
            return [[texts[np.array(h.tokens, np.int32).tobytes()] for h in hs] for hs in found]

        return self.replier.each(work, prompts, beam)
