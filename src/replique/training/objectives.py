"""What the training loop minimises."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..nn.seq2seq import Seq2Seq
from .batches import Batch


class Likelihood(nn.Module):
    """−log p(reply | prompt), with teacher forcing. Other objectives build on it."""

    # What `forward` reports beside its loss. Each is a sum and a count, so that shards add up.
    figures: ClassVar[tuple[str, ...]] = ("training",)

    def __init__(self, network: Seq2Seq) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, batch: Batch, progress: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return the loss, summed over the batch's tokens, and the figures [len(figures), 2]."""
        loss = -self.network(*batch).sum()
        return loss, tally(loss, int(batch.reply_lengths.sum()))


def tally(total: Tensor, count: int) -> Tensor:
    """Return one row of figures."""
    return torch.tensor([[total.item(), count]], device=total.device)
