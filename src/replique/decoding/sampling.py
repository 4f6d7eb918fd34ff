"""Drawing replies at random."""

from collections.abc import Sequence

import numpy as np

from ..text.ragged import Integers
from ..text.tokenizer import END
from .rules import Hypothesis, Rules
from .stepper import Floats, Stepper, Tokens


def sample(
    stepper: Stepper,
    prompts: Sequence[Tokens],
    rules: Rules,
    generators: Sequence[np.random.Generator],
    count: int = 1,
    temperature: float = 1.0,
    top_p: float = 1.0,
) -> list[list[Hypothesis]]:
    """Draw `count` replies a prompt. Each prompt has a generator, so batches do not matter."""
    luck = np.stack([random.random((rules.max_length + 1, count)) for random in generators])
    drawn: list[dict[int, Hypothesis]] = [{} for _ in prompts]
    active = np.arange(len(prompts))  # [P]
    draws = np.tile(np.arange(count), (len(prompts), 1))  # [P, K]: which of its prompt's draws
    alive = np.ones(draws.shape, np.bool_)
    written, totals = np.zeros((*draws.shape, 0), np.int64), np.zeros(draws.shape)
    state = stepper.select(stepper.start(prompts), np.repeat(active[:, None], count, 1))
    tokens = np.full(draws.shape, END)

    for time in range(rules.max_length + 1):
        scores, state, _, bias = stepper.step(state, tokens)
        rules.apply(scores, written)
        rows = scores[alive]  # [N, V]
        swayed = rows if bias is None else rows + bias[alive]
        picks = draw(swayed, luck[active[:, None], time, draws][alive], temperature, top_p)
        tokens = np.full(draws.shape, END)
        tokens[alive] = picks
        totals[alive] += rows[np.arange(len(rows)), picks]
        for line, place in zip(*(alive & (tokens == END)).nonzero(), strict=True):
            reply = Hypothesis(written[line, place].tolist(), float(totals[line, place]))
            drawn[active[line]][draws[line, place]] = reply
        alive = tokens != END
        if not alive.any():
            break

        # Move the living to the front, and cut off the lines and columns that hold none.
        (lines,) = alive.any(1).nonzero()
        kept = lines[:, None], np.argsort(~alive[lines], kind="stable")[:, : alive.sum(1).max()]
        state = stepper.select(state, kept[0] * alive.shape[1] + kept[1])
        active = active[lines]
        draws, alive, totals, tokens = (x[kept] for x in (draws, alive, totals, tokens))
        written = np.concatenate([written[kept], tokens[..., None]], -1)
    return [[replies[number] for number in range(count)] for replies in drawn]


def draw(scores: Floats, luck: Floats, temperature: float, top_p: float) -> Integers:
    """Return a token for each row of scores [N, V], given luck [N] that is uniform in [0, 1)."""
    odds = np.exp((scores - scores.max(1, keepdims=True)) / np.float32(temperature))
    if top_p < 1:  # keep the likeliest tokens, until they hold that share (Holtzman et al. 2020)
        falling = np.sort(odds)[:, ::-1]
        held = falling.cumsum(1)
        last = (held < top_p * held[:, -1:]).sum(1)
        odds *= odds >= falling[np.arange(len(odds)), last, None]
    # A running sum over a whole vocabulary is slow, so first draw a block, then a token in it.
    lines, size = np.arange(len(odds)), 64
    blocks, luck = _invert(np.add.reduceat(odds, np.arange(0, odds.shape[1], size), 1), luck)
    tokens = blocks[:, None] * size + np.arange(size)
    inside = odds[lines[:, None], np.minimum(tokens, odds.shape[1] - 1)] * (tokens < odds.shape[1])
    return tokens[lines, _invert(inside, luck)[0]]


def _invert(odds: Floats, luck: Floats) -> tuple[Integers, Floats]:
    """Return the bin that each row's luck falls in, and how far into it, which is luck again."""
    lines, edges = np.arange(len(odds)), odds.cumsum(1, dtype=np.float64)
    point = luck * edges[:, -1]
    bins = (edges <= point[:, None]).sum(1)
    return bins, np.clip(1 - (edges[lines, bins] - point) / odds[lines, bins], 0, 1 - 1e-9)
