"""Training the chooser on rated replies to messages that the banks do not hold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from replique import Model, Prompt
from replique.blocks import fit
from replique.parallel import cores, spread
from replique.pool.chooser import Offer
from replique.pool.evidence import Evidence

from .chooser import Chooser
from .corpora import Rated

Case = tuple[Evidence, np.ndarray]  # with the ratings [K]
HELD_OUT = 1200  # messages


def cases(model: Model, rated: Sequence[Rated]) -> list[Case]:
    """Gather the evidence as the pool itself does."""
    pool = model._pool

    def case(one: Rated) -> Case:
        prompt, replies = Prompt(one.message, one.history), list(one.labels)
        reading, near, *_ = pool.request(prompt)
        evidence = pool.chooser.evidence(reading, near, [Offer(x, "found") for x in replies])
        known = pool.likelihoods([(prompt, reply) for reply in replies])
        return evidence._replace(likelihoods=known), np.array(list(one.labels.values()))

    return spread(case, rated, cores())


def stacked(arrays: Sequence[np.ndarray], fill: int = 0) -> Tensor:
    table = np.full((len(arrays), *np.max([x.shape for x in arrays], 0)), fill, arrays[0].dtype)
    for row, array in zip(table, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(table)


class Ordinal(nn.Module):
    def __init__(self, chooser: Chooser) -> None:
        super().__init__()
        self.chooser = chooser

    def forward(self, evidence: Evidence, ratings: Tensor) -> Tensor:
        """Return each message's loss. ratings [P, K] is -1 on padding."""
        steps = torch.arange(2)
        passed, reached = ratings[..., None] > steps, ratings[..., None] >= steps
        logits = self.chooser(*evidence)
        losses = binary_cross_entropy_with_logits(logits, passed.float(), reduction="none")
        return (losses * reached).sum((1, 2)) / 8


def batch(chosen: Sequence[Case], random: np.random.Generator | None) -> tuple[Evidence, Tensor]:
    evidence = Evidence(*map(stacked, zip(*(evidence for evidence, _ in chosen), strict=True)))
    if random:  # it must also rate before the generator has given its opinion
        evidence.likelihoods[random.random(len(chosen)) < 0.3] = 0
    return evidence, stacked([ratings for _, ratings in chosen], -1)


def train(chooser: Chooser, all_cases: Sequence[Case], output: Path, epochs: int = 5) -> Chooser:
    held_out, learned = all_cases[:HELD_OUT], all_cases[HELD_OUT:]
    parts = [batch(held_out[at : at + 50], None) for at in range(0, len(held_out), 50)]
    return fit(
        Ordinal(chooser),
        len(learned),
        lambda numbers, random: batch([learned[number] for number in numbers], random),
        lambda network: torch.cat([network(*part) for part in parts]).mean(),
        output,
        epochs=epochs,
        batch_size=48,
        overwrite=True,
        learning_rate=3e-3,
        weight_decay=0.2,
        validations=epochs,
    ).chooser
