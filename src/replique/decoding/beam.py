"""Beam search. Greedy search is a beam of one."""

from collections.abc import Callable, Sequence

import numpy as np

from ..text.ragged import Integers
from ..text.tokenizer import END
from .rules import Hypothesis, Rules
from .stepper import Floats, Stepper, Tokens


def beam_search(
    stepper: Stepper,
    prompts: Sequence[Tokens],
    rules: Rules,
    beam: int,
    n_best: int = 1,
    length_penalty: float = 0.0,
    ceiling: Callable[[int], float] = lambda length: 0.0,
) -> list[list[Hypothesis]]:
    """Return up to `n_best` replies a prompt, best first by total / lengthᵖᵉⁿᵃˡᵗʸ.

    Each step keeps the `beam` best continuations. Those that are END leave the beam, finished.
    A prompt is done when nothing left in its beam could still get onto its list. For a
    stepper whose scores can be positive, `ceiling` says how much can be gained after a length.
    """
    finished: list[list[tuple[float, Hypothesis]]] = [[] for _ in prompts]
    to_beat = np.full(len(prompts), -np.inf)  # the last rank on each full list
    active = np.arange(len(prompts))  # [P]
    written = np.zeros((len(prompts), 1, 0), np.int64)  # [P, K, t]
    totals = np.zeros((len(prompts), 1), np.float32)  # [P, K]
    state, tokens = stepper.start(prompts), np.full((len(prompts), 1), END)
    longest = (rules.max_length + 1) ** length_penalty

    for length in range(1, rules.max_length + 2):
        scores, state, *_ = stepper.step(state, tokens)
        rules.apply(scores, written)
        totals, parents, tokens = best_continuations(scores, totals, beam)

        for line, place in zip(*(tokens == END).nonzero(), strict=True):
            total, prompt = float(totals[line, place]), active[line]
            totals[line, place] = -np.inf
            if (rank := total / length**length_penalty) > to_beat[prompt]:
                ranked, reply = finished[prompt], written[line, parents[line, place]].tolist()
                ranked.append((rank, Hypothesis(reply, total)))
                ranked.sort(key=lambda entry: -entry[0])
                if len(ranked) >= n_best:
                    to_beat[prompt] = ranked[n_best - 1][0]

        # A negative total ranks best at the greatest length, and a positive one at the least.
        hope = totals.max(1) + ceiling(length)
        hope = np.maximum(hope / longest, hope / length**length_penalty)
        (lines,) = (hope > to_beat[active]).nonzero()
        if not len(lines):
            break
        if len(lines) < len(active):
            active, totals, parents, tokens = (x[lines] for x in (active, totals, parents, tokens))
        state = stepper.select(state, lines[:, None] * scores.shape[1] + parents)
        written = np.concatenate([written[lines[:, None], parents], tokens[..., None]], -1)
    return [[hypothesis for _, hypothesis in ranked[:n_best]] for ranked in finished]


def best_continuations(
    scores: Floats, totals: Floats, count: int
) -> tuple[Floats, Integers, Integers]:
    """Return the totals, parents and tokens [P, count] of the best totals + scores [P, K, V].

    Selecting among K·V numbers is slow, and taking maxima is fast. So the vocabulary is cut into
    blocks: the best tokens can only lie in the `count` blocks with the best maxima.
    """
    prompts, _, vocabulary = scores.shape
    lines, size = np.arange(prompts)[:, None], 128
    peaks = np.maximum.reduceat(scores, np.arange(0, vocabulary, size), -1) + totals[..., None]
    best_blocks = _highest(peaks.reshape(prompts, -1), count)
    parents, blocks = np.divmod(best_blocks, peaks.shape[-1])  # [P, count]
    tokens = blocks[..., None] * size + np.arange(min(size, vocabulary))  # [P, count, size]
    places = ((lines * scores.shape[1] + parents) * vocabulary)[..., None] + tokens
    sums = scores.take(places, mode="clip") + totals[lines, parents][..., None]
    sums[tokens >= vocabulary] = -np.inf
    sums = sums.reshape(prompts, -1)
    best = _highest(sums, count)
    chosen = np.minimum(tokens.reshape(prompts, -1)[lines, best], vocabulary - 1)
    return sums[lines, best], parents[lines, best // tokens.shape[-1]], chosen


def _highest(rows: Floats, count: int) -> Integers:
    """Return the places of each row's `count` highest values, in no order."""
    return np.argpartition(-rows, min(count, rows.shape[1]) - 1)[:, :count]
