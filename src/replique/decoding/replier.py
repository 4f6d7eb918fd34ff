"""The network's side of replying, from text to text: score, search and draw, in batches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from ..config import Decoding
from ..parallel import cores, spread
from ..text.codec import Codec, Prompt
from ..text.tokenizer import END, REVERSE, UNPROMPTED
from ..text.words import last_sentences
from .beam import beam_search
from .candidate import Candidate, Lists, ranked
from .rules import Hypothesis, Rules
from .sampling import sample
from .scoring import score
from .stepper import AntiLM, Guided, Stepper, Tokens, padded_length

T = TypeVar("T")
Found = list[list[Hypothesis]]  # for each prompt
BATCH_ROWS = 160  # hypotheses a step: enough to fill the products, few enough to stay in cache
SPARE = 1  # draws beyond a pool: the last to end takes longest, and has mostly lost its way
GUESSED = 56  # characters of the prompt that the reverse model scores


class Replier:
    """Asked with no prompt, the network is its own language model."""

    def __init__(self, stepper: Stepper, codec: Codec, threads: int | None = None) -> None:
        self.stepper, self.codec, self.threads = stepper, codec, threads or cores()

    def score(self, pairs: Sequence[tuple[Prompt, str]], marker: int = END) -> list[float]:
        """Return log p(second | first) for each pair of texts."""
        sources = [self.codec.source(first, marker) for first, _ in pairs]
        return self._score(sources, [second for _, second in pairs])

    def score_alone(self, replies: Sequence[str]) -> list[float]:
        """Return log p(reply), whatever the prompt."""
        return self._score([[UNPROMPTED]] * len(replies), replies)

    def score_backwards(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return log p(the prompt's last sentences | reply) for each (prompt, reply)."""
        turned = [(Prompt(reply), last_sentences(text, GUESSED)) for text, reply in pairs]
        return self.score(turned, REVERSE)

    def search(self, prompts: Sequence[Prompt], options: Decoding, beam: int, count: int) -> Lists:
        return self._spelled(prompts, self._searched(prompts, options, beam, count), options)

    def search_unusual(
        self, prompts: Sequence[Prompt], options: Decoding, beam: int, count: int
    ) -> Lists:
        """Search with the anti-language model, whose totals are not log-probabilities."""
        steered = AntiLM(self.stepper, self.stepper, options.anti_lm, options.anti_lm_decay)
        shape = _rules(options), beam, count, options.length_penalty, steered.ceiling
        found = self.each(lambda batch: beam_search(steered, batch, *shape), prompts, beam)
        return self._spelled(prompts, found, options, rescore=True)

    def draw(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        return self._spelled(prompts, self._drawn(self.stepper, prompts, options, count), options)

    def propose(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        """Return candidates for something else to rank: varied, to the point, and repeatable."""
        if options.pool == "beam":
            found = self._searched(prompts, options, max(options.beam, count), count)
        else:
            model, guidance = self.stepper, options.guidance
            stepper = Guided(model, model, guidance) if guidance else model
            cooler = replace(options, temperature=options.pool_temperature, seed=options.seed or 0)
            found = self._drawn(stepper, prompts, cooler, count, SPARE)
        # Tokens that are not their text's own most likely spell a made-up word.
        found = [list(filter(self._is_usual, some)) or some for some in found]
        return self._spelled(prompts, found, options)

    def each(
        self, work: Callable[[list[Tokens]], list[T]], prompts: Sequence[Prompt], rows: int
    ) -> list[T]:
        """Call `work` on batches of the prompts' tokens. Each prompt takes up so many rows."""
        sources = [self.codec.source(prompt) for prompt in prompts]
        size = BATCH_ROWS // rows or 1
        return self._in_batches(lambda batch: work([sources[i] for i in batch]), sources, size)

    def _searched(
        self, prompts: Sequence[Prompt], options: Decoding, beam: int, count: int
    ) -> Found:
        shape = _rules(options), beam, count, options.length_penalty
        return self.each(lambda batch: beam_search(self.stepper, batch, *shape), prompts, beam)

    def _drawn(
        self,
        stepper: Stepper,
        prompts: Sequence[Prompt],
        options: Decoding,
        count: int,
        spare: int = 0,
    ) -> Found:
        def work(batch: list[Tokens]) -> Found:
            generators = [_generator(options.seed, source) for source in batch]
            shape = count, options.temperature, options.top_p, spare
            return sample(stepper, batch, _rules(options), generators, *shape)

        return self.each(work, prompts, count)

    def _is_usual(self, hypothesis: Hypothesis) -> bool:
        tokenizer = self.codec.replies
        return tokenizer.encode(tokenizer.decode(hypothesis.tokens)) == hypothesis.tokens

    def _spelled(
        self, prompts: Sequence[Prompt], found: Found, options: Decoding, rescore: bool = False
    ) -> Lists:
        """Search can spell a text in unusual tokens, but its probability is that of its own."""
        lists, unscored = [], []
        for prompt, hypotheses in zip(prompts, found, strict=True):
            spelled = []
            for one in hypotheses:
                rank = one.total / (len(one.tokens) + 1) ** options.length_penalty
                text = self.codec.replies.decode(one.tokens)
                spelled.append(Candidate(text, rank, one.total, "generated"))
                if rescore or not self._is_usual(one):
                    unscored.append((prompt, spelled[-1]))
            lists.append(ranked(spelled))
        log_probs = self.score([(prompt, candidate.reply) for prompt, candidate in unscored])
        for (_, candidate), log_prob in zip(unscored, log_probs, strict=True):
            candidate.log_prob = log_prob
        return lists

    def _score(self, sources: Sequence[Tokens], texts: Sequence[str]) -> list[float]:
        shared: dict[Tokens, Tokens] = {}  # equal prompts become one object
        sources = [shared.setdefault(tuple(source), source) for source in sources]

        def work(batch: list[int]) -> list[float]:
            replies = [self.codec.target(texts[i]) for i in batch]
            return score(self.stepper, [sources[i] for i in batch], replies).tolist()

        return self._in_batches(work, sources, BATCH_ROWS)

    def _in_batches(
        self, work: Callable[[list[int]], list[T]], sources: Sequence[Tokens], size: int
    ) -> list[T]:
        """Call `work` on batches of indices into the sources, and return its results in order."""
        groups = defaultdict(list)
        for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
            groups[padded_length(len(sources[index]))].append(index)
        batches = [
            group[i : i + size] for group in groups.values() for i in range(0, len(group), size)
        ]
        done = spread(work, batches, self.threads if len(sources) > size else 1)
        results = {
            i: x
            for batch, xs in zip(batches, done, strict=True)
            for i, x in zip(batch, xs, strict=True)
        }
        return [results[index] for index in range(len(sources))]


def _rules(options: Decoding) -> Rules:
    return Rules(options.max_length, no_repeat=options.no_repeat)


def _generator(seed: int | None, source: Tokens) -> np.random.Generator:
    """The prompt is part of the seed, so that one seed does not start all replies alike."""
    return np.random.default_rng(None if seed is None else [seed, *source])
