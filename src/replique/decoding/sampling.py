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
    spare: int = 0,
) -> list[list[Hypothesis]]:
    """Draw `count` replies a prompt. Each prompt has a generator, so batches do not matter.

    With spares, that many more are begun, and those that have not ended in time are given up.
    """
    wanted, count = count, count + spare
    uniforms = np.stack([random.random((rules.max_length + 1, count)) for random in generators])
    drawn: list[dict[int, Hypothesis]] = [{} for _ in prompts]
    active = np.arange(len(prompts))  # [P]
    alive = np.ones((len(prompts), count), np.bool_)  # [P, K]
    written, totals = np.zeros((*alive.shape, 0), np.int64), np.zeros(alive.shape)
    state = stepper.select(stepper.start(prompts), np.repeat(active[:, None], count, 1))
    tokens = np.full(alive.shape, END)

    for time in range(rules.max_length + 1):
        scores, state, _, bias = stepper.step(state, tokens)
        rules.apply(scores, written)
        rows = scores[alive]  # [N, V]
        swayed = rows if bias is None else rows + bias[alive]
        picks = draw(swayed, uniforms[active, time][alive], temperature, top_p)
        tokens = np.full(alive.shape, END)
        tokens[alive] = picks
        totals[alive] += rows[np.arange(len(rows)), picks]
        for line, place in zip(*(alive & (tokens == END)).nonzero(), strict=True):
            reply = Hypothesis(written[line, place].tolist(), float(totals[line, place]))
            drawn[active[line]][place] = reply
        alive = tokens != END
        alive[alive.sum(1) <= spare] = False
        if not alive.any():
            break

        # Ended replies keep their places, so that no product's shape depends on another prompt.
        (lines,) = alive.any(1).nonzero()
        written = np.concatenate([written, tokens[..., None]], -1)
        if len(lines) < len(active):
            state = stepper.select(state, lines[:, None] * count + np.arange(count))
            active, alive, totals, tokens, written = (
                x[lines] for x in (active, alive, totals, tokens, written)
            )
    return [[replies[number] for number in sorted(replies)[:wanted]] for replies in drawn]


def draw(scores: Floats, uniforms: Floats, temperature: float, top_p: float) -> Integers:
    """Return a token for each row of scores [N, V], given uniforms [N] in [0, 1)."""
    odds = np.exp((scores - scores.max(1, keepdims=True)) / np.float32(max(temperature, 1e-6)))
    if top_p < 1:  # keep the likeliest tokens, until they hold that share (Holtzman et al. 2020)
        falling = np.sort(odds)[:, ::-1]
        held = falling.cumsum(1)
        last = (held < top_p * held[:, -1:]).sum(1)
        odds *= odds >= falling[np.arange(len(odds)), last, None]
    # A running sum over a whole vocabulary is slow, so first draw a block, then a token in it.
    lines, size = np.arange(len(odds)), 64
    blocks, uniforms = _invert(
        np.add.reduceat(odds, np.arange(0, odds.shape[1], size), 1), uniforms
    )
    tokens = blocks[:, None] * size + np.arange(size)
    inside = odds[lines[:, None], np.minimum(tokens, odds.shape[1] - 1)] * (tokens < odds.shape[1])
    return tokens[lines, _invert(inside, uniforms)[0]]


def _invert(odds: Floats, uniforms: Floats) -> tuple[Integers, Floats]:
    """Return the bin that each row's uniform falls in, and how far into it: a uniform again."""
    lines, edges = np.arange(len(odds)), odds.cumsum(1, dtype=np.float64)
    point = uniforms * edges[:, -1]
    bins = (edges <= point[:, None]).sum(1)
    return bins, np.clip(1 - (edges[lines, bins] - point) / odds[lines, bins], 0, 1 - 1e-9)
