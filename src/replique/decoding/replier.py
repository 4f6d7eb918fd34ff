"""From prompts to ranked replies, as text: each strategy, on top of search and scoring."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
import numpy as np

from ..config import Decoding
from ..text.codec import Codec, Prompt
from ..text.tokenizer import END, REVERSE
from ..text.words import last_sentences, repetition, words
from .beam import beam_search
from .rules import Hypothesis, Rules
from .sampling import sample
from .scoring import score
from .stepper import AntiLM, Guided, Stepper, Tokens, padded_length

T = TypeVar("T")
BATCH_ROWS = 160  # hypotheses a step: enough to fill the products, few enough to stay in cache
SPARE = 1  # draws beyond a pool: the last to end takes longest, and has mostly lost its way
GUESSED = 56  # characters of the prompt that the reverse model scores
LONG_ENOUGH = 10  # words: more earn no bonus, since long replies wander


class Candidate(msgspec.Struct, omit_defaults=True):
    reply: str
    score: float  # what the strategy ranks by
    log_prob: float  # log p(reply | prompt)
    reverse_log_prob: float | None = None  # log p(prompt | reply)
    length: int | None = None
    echo: float | None = None


class Replier:
    def __init__(self, stepper: Stepper, codec: Codec, threads: int | None = None) -> None:
        self.stepper, self.codec, self.threads = stepper, codec, threads or _cores()

    def score(self, pairs: Sequence[tuple[Prompt, str]], marker: int = END) -> list[float]:
        """Return log p(second | first) for each pair of texts."""
        sources = [self.codec.source(first, marker) for first, _ in pairs]
        return self.score_tokens(sources, [self.codec.target(second) for _, second in pairs])

    def score_tokens(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[float]:
        def work(batch: list[int]) -> list[float]:
            prompts, replies = [sources[i] for i in batch], [targets[i] for i in batch]
            return score(self.stepper, prompts, replies).tolist()

        return self.in_batches(work, sources, BATCH_ROWS)

    def candidates(
        self, prompts: Sequence[Prompt], options: Decoding, n_best: int = 1
    ) -> list[list[Candidate]]:
        """Return up to `n_best` replies for each prompt, best first."""
        if options.strategy != "mmi":
            return self._search(prompts, options, n_best)
        count = max(options.candidates, n_best)
        pooling = msgspec.structs.replace(
            options,
            strategy=options.pool,
            temperature=options.pool_temperature,
            seed=options.seed or 0,
        )
        pools = self._search(prompts, pooling, count, pooling=True)
        return [pool[:n_best] for pool in self._reranked(prompts, pools, options)]

    def _search(
        self, prompts: Sequence[Prompt], options: Decoding, count: int, pooling: bool = False
    ) -> list[list[Candidate]]:
        model, sources = self.stepper, [self.codec.source(prompt) for prompt in prompts]
        rules = Rules(options.max_length, no_repeat=options.no_repeat)
        sampling = options.strategy == "sample" and options.temperature > 0
        guidance = options.guidance if pooling else 0
        beam = max(options.beam, count) if options.strategy in ("beam", "anti-lm") else 1

        def work(batch: list[int]) -> list[list[Hypothesis]]:
            chosen = [sources[i] for i in batch]
            # Asked with no prompt, the network is its own language model.
            if sampling:
                stepper = Guided(model, model, guidance) if guidance else model
                generators = [_generator(options.seed, source) for source in chosen]
                shape = options.temperature, options.top_p, SPARE if pooling else 0
                return sample(stepper, chosen, rules, generators, count, *shape)
            if options.strategy == "anti-lm":
                anti_lm = AntiLM(model, model, options.anti_lm, options.anti_lm_decay)
                return beam_search(
                    anti_lm, chosen, rules, beam, count, options.length_penalty, anti_lm.ceiling
                )
            return beam_search(model, chosen, rules, beam, count, options.length_penalty)

        found = self.in_batches(work, sources, BATCH_ROWS // (count if sampling else beam) or 1)
        pools, unscored = [], []
        for prompt, hypotheses in zip(prompts, found, strict=True):
            texts = [self.codec.replies.decode(tokens) for tokens, _ in hypotheses]
            # Search can spell a text in unusual tokens, but its probability is that of its own.
            usual = [
                self.codec.replies.encode(x) == h.tokens
                for x, h in zip(texts, hypotheses, strict=True)
            ]
            pool = []
            for text, (tokens, total), is_usual in zip(texts, hypotheses, usual, strict=True):
                if pooling and any(usual) and not is_usual:
                    continue  # most likely a made-up word
                pool.append(
                    Candidate(text, total / (len(tokens) + 1) ** options.length_penalty, total)
                )
                if options.strategy == "anti-lm" or not is_usual:
                    unscored.append((prompt, pool[-1]))
            pools.append(_distinct(pool))
        log_probs = self.score([(prompt, one.reply) for prompt, one in unscored])
        for (_, one), log_prob in zip(unscored, log_probs, strict=True):
            one.log_prob = log_prob
        return pools

    def _reranked(
        self, prompts: Sequence[Prompt], pools: list[list[Candidate]], options: Decoding
    ) -> list[list[Candidate]]:
        """Rank by (1 − λ)·log p(reply | prompt) + λ·log p(prompt | reply) (Li et al. 2016).

        The prompt is easiest to guess from a reply that repeats it, so that is charged for.
        """
        pairs = [(prompt, one) for prompt, pool in zip(prompts, pools, strict=True) for one in pool]
        backwards = [(Prompt(one.reply), last_sentences(p.text, GUESSED)) for p, one in pairs]
        for (prompt, one), reverse in zip(pairs, self.score(backwards, REVERSE), strict=True):
            one.reverse_log_prob, one.length = reverse, min(len(words(one.reply)), LONG_ENOUGH)
            one.echo = repetition(prompt.text[-1000:], one.reply)
            one.score = (
                (1 - options.mutual) * one.log_prob
                + options.mutual * reverse
                + options.length_bonus * one.length
                - options.echo_penalty * one.echo
            )
        return [_distinct(pool) for pool in pools]

    def in_batches(
        self, work: Callable[[list[int]], list[T]], sources: Sequence[Tokens], size: int
    ) -> list[T]:
        """Call `work` on batches of indices into the sources, and return its results in order."""
        groups = defaultdict(list)
        for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
            groups[padded_length(len(sources[index]))].append(index)
        batches = [
            group[i : i + size] for group in groups.values() for i in range(0, len(group), size)
        ]
        if len(sources) <= size:
            done = list(map(work, batches))
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                done = list(pool.map(work, batches))
        results = {
            i: x
            for batch, xs in zip(batches, done, strict=True)
            for i, x in zip(batch, xs, strict=True)
        }
        return [results[index] for index in range(len(sources))]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _generator(seed: int | None, source: Tokens) -> np.random.Generator:
    """The prompt is part of the seed, so that one seed does not start all replies alike."""
    return np.random.default_rng(None if seed is None else [seed, *source])


def _distinct(pool: list[Candidate]) -> list[Candidate]:
    """Sort, best first, and keep each text once."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(pool, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.reply, candidate)
    return list(best.values())
