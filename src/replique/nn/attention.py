"""Two ways for the decoder to look at the prompt."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .backend import Linear


class Memory(NamedTuple):
    """What the decoder reads of B prompts, computed once."""

    tokens: Tensor  # [B, S]
    padding: Tensor  # [B, 1, S]: added to the scores, 0 on a token and hugely negative after
    values: Tensor  # [B, S, H]: the encoder's outputs
    keys: Tensor  # [B, S, H]: the additive attention's U·values

    @classmethod
    def empty(cls, batch: int, device: torch.device) -> "Memory":
        """Return that of B prompts with no tokens."""
        nothing = torch.empty(batch, 0, device=device)
        return cls(tokens=nothing, padding=nothing, values=nothing, keys=nothing)


def padding_scores(lengths: Tensor, positions: int) -> Tensor:
    """Return `Memory.padding`. It is finite, so that even a row of padding alone is no NaN."""
    past_end = torch.arange(positions, device=lengths.device) >= lengths[:, None, None]
    return past_end.float() * -1e9


class AdditiveAttention(nn.Module):
    """Bahdanau et al. 2015: the weight of position j is softmaxⱼ(v · tanh(W·sₜ₋₁ + U·hⱼ))."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = Linear(width, width, bias=False)
        self.key = Linear(width, width)
        self.v = nn.Parameter(torch.randn(width) / width**0.5)

    def forward(self, hidden: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """hidden [B, K, H] -> contexts [B, K, H], weights [B, K, S]"""
        energies = torch.tanh(self.query(hidden)[:, :, None] + memory.keys[:, None])  # [B, K, S, H]
        weights = torch.softmax((energies @ self.v[:, None])[..., 0] + memory.padding, -1)
        return weights @ memory.values, weights


class Pointer(nn.Module):
    """Dot-product attention whose weights are also the odds of copying each prompt token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = Linear(width, width)
        self.scale = width**-0.5

    def forward(self, hidden: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """hidden [B, K, H] -> contexts [B, K, H], weights [B, K, S]"""
        queries = self.query(hidden).float()
        # These products are small, and have a new shape in every batch.
        with torch.autocast(hidden.device.type, enabled=False):
            scores = queries @ memory.values.transpose(1, 2) * self.scale
            weights = torch.softmax(scores + memory.padding, -1)
            return weights @ memory.values, weights
