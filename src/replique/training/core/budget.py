"""How much training a run can afford, and the choices that follow from that for any network."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import nn

from ...config import Training
from ...nn.backend import has_bfloat16
from .workers import Workers

WIDTHS = (96, 128, 192, 256, 384, 512, 768)
# Weights that a token can be taken through in a second, there and back: measured on one core.
GPU_RATE, BFLOAT16_RATE, FLOAT32_RATE = 1e11, 2.25e10, 1e10
MOST_CORES, CORE_GAIN = 8, 0.8  # n cores are n⁰·⁸ times as fast as one
OVERHEAD = 2e5  # what a token costs besides its products, counted as weights
FEWEST_UPDATES, SMALLEST_SHARD = 25, 200  # updates an epoch; tokens


@dataclass(frozen=True)
class Budget:
    """What a preset may know of the time and the hardware. It is never a timing."""

    minutes: float | None
    epochs: int | None
    cores: int
    bfloat16: bool
    gpu: bool
    ranks: int = 1

    @classmethod
    def of(cls, workers: Workers, minutes: float | None, epochs: int | None) -> "Budget":
        """Return the leader's, so that every rank makes the same choices."""
        hardware = workers.cores, has_bfloat16(workers.device), workers.device.type == "cuda"
        return workers.agree(cls(minutes, epochs, *hardware, workers.ranks))

    def tokens(self, weights: float, epoch_tokens: float, max_epochs: float) -> float:
        """Estimate the tokens that a run trains on, if each goes through so many weights."""
        if not self.minutes:
            return (self.epochs or 1) * epoch_tokens
        rate = BFLOAT16_RATE if self.bfloat16 else FLOAT32_RATE
        rate = GPU_RATE if self.gpu else rate * min(self.cores, MOST_CORES) ** CORE_GAIN
        return min(60 * self.minutes * rate / (weights + OVERHEAD), max_epochs * epoch_tokens)

    def batching(self, tokens: float, epoch_tokens: float, largest: int) -> Training:
        """Choose the batch, its shards and the number of validations, for a run of `tokens`."""
        largest *= 4 if self.gpu else 1
        batch = int(np.clip(epoch_tokens / FEWEST_UPDATES, SMALLEST_SHARD, largest))
        shards = 1 if self.gpu else max(1, min(self.cores // self.ranks, batch // SMALLEST_SHARD))
        # A twentieth of the data is held out, and scoring it should be a small part of the work.
        held_out = min(epoch_tokens / 20, 30_000)
        validations = int(np.clip(tokens / (15 * held_out), 4, 20))
        return Training(batch_tokens=batch, shards=shards * self.ranks, validations=validations)


def square_weights(layers_of_width: Callable[[int], nn.Module]) -> float:
    """Return c, for layers whose matrices hold c·width² weights, by counting a narrow copy's."""
    width = 8
    matrices = [weight for weight in layers_of_width(width).parameters() if weight.ndim == 2]
    return sum(weight.numel() for weight in matrices if min(weight.shape) > 1) / width**2


def learning_rate(width: int) -> float:
    """Return SOAP's best rate. It was tuned at a width of 128, and falls with the root."""
    return round(6e-3 * math.sqrt(128 / width), 5)


def dropout(epochs: float, per_doubling: float, most: float) -> float:
    """Return more for each doubling of the passes. Nothing can be overfitted that is seen once."""
    return round(float(np.clip(per_doubling * math.log2(epochs / 1.2), 0, most)), 2)
