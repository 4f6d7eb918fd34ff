"""The score of given replies, by the same steps that search takes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..text.ragged import Integers, Ragged
from ..text.tokenizer import END
from .stepper import Floats, Step, Stepper, Tokens


def forced(
    stepper: Stepper, prompts: Sequence[Tokens], replies: Sequence[Tokens]
) -> Iterator[tuple[Integers, Integers, Step]]:
    """Feed each reply after its prompt. Yield the unfinished pairs, their next tokens, the step."""
    ragged = Ragged.of(replies)
    active = np.arange(len(prompts))
    distinct = {id(prompt): prompt for prompt in prompts}  # one that is shared is read once
    numbers = {key: number for number, key in enumerate(distinct)}
    rows = np.array([numbers[id(prompt)] for prompt in prompts])
    state = stepper.select(stepper.start(list(distinct.values())), rows[:, None])
    tokens = np.full(len(prompts), END)
    for time in range(ragged.lengths.max()):
        (lines,) = (ragged.lengths[active] > time).nonzero()
        if len(lines) < len(active):
            state, active, tokens = (
                stepper.select(state, lines[:, None]),
                active[lines],
                tokens[lines],
            )
        step = stepper.step(state, tokens[:, None])
        state, tokens = step.state, ragged.values[ragged.bounds[active] + time].astype(np.int64)
        yield active, tokens, step


def score(stepper: Stepper, prompts: Sequence[Tokens], replies: Sequence[Tokens]) -> Floats:
    """Return log p(reply | prompt) for each pair. Each reply includes its END."""
    totals = np.zeros(len(prompts))
    for active, tokens, step in forced(stepper, prompts, replies):
        totals[active] += step.scores[np.arange(len(active)), 0, tokens]
    return totals


def alignment(stepper: Stepper, prompt: Tokens, reply: Tokens) -> Floats | None:
    """Return the attention weights [reply, prompt], or None for a model without attention."""
    steps = [step.attention for _, _, step in forced(stepper, [prompt], [reply])]
    weights = [step[0, 0, : len(prompt)] for step in steps if step is not None]
    return np.stack(weights) if weights else None
