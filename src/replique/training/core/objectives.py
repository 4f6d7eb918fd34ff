"""What the training loop minimises."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn


class Likelihood(nn.Module):
    """−log p, with teacher forcing. Other objectives build on it.

    The network is called with a batch, and returns log-probabilities, zero on padding.
    """

    # What `forward` reports beside its loss. Each is a sum and a count, so that shards add up.
    figures: ClassVar[tuple[str, ...]] = ("training",)

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, batch: Any, progress: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return the loss, summed over the batch's tokens, and the figures [len(figures), 2]."""
        loss = -self.network(*batch).sum()
        return loss, tally(loss, batch.size)


def tally(total: Tensor, count: int) -> Tensor:
    """Return one row of figures."""
    return torch.tensor([[total.item(), count]], device=total.device)
