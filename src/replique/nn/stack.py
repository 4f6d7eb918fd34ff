"""Recurrent layers on top of each other."""

import torch
from torch import Tensor, nn

from ..config import Network
from .attention import Memory, padding_scores
from .dropout import Dropout
from .recurrent import Recurrent, Stepped


class Stack(nn.Module):
    """Layers of one width, with dropout between them and, if asked, residuals and layer norm.

    Only the first layer attends, so the others run as whole sequences.
    """

    def __init__(
        self, config: Network, depth: int, two_way: bool = False, attend: bool = False
    ) -> None:
        super().__init__()
        self.residual = config.residual
        self.layers = nn.ModuleList(
            Recurrent(config.cell, config.width, config.width, two_way, attend and level == 0)
            for level in range(depth)
        )
        norm = nn.LayerNorm if config.residual else nn.Identity
        self.norms = nn.ModuleList(norm(config.width) for _ in range(depth))
        self.dropout = Dropout(config.dropout)

    def memory(self, values: Tensor, lengths: Tensor, tokens: Tensor | None = None) -> Memory:
        """Prepare an encoder's outputs [B, S, H] for attention. Only copying needs the tokens."""
        first = self.layers[0]
        assert isinstance(first, Recurrent)
        keys = first.attention.key(values) if first.attention else values
        padding = padding_scores(lengths.to(values.device), values.shape[1])
        return Memory(padding[:, 0] if tokens is None else tokens, padding, values, keys)

    def forward(
        self,
        inputs: Tensor,
        lengths: Tensor | None,
        state: Tensor | None = None,
        memory: Memory | None = None,
        tokens: Tensor | None = None,
    ) -> Stepped:
        """Read whole sequences [B, T, H] or, without lengths, take one step for [B, K, H].

        The state is [depth, B, parts·H], or [depth, B, K, parts·H] for a step.
        """
        hidden, states, attention = inputs, [], []
        for level, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            assert isinstance(layer, Recurrent)
            first = None if state is None else state[level]
            if lengths is None:
                assert first is not None
                outputs, last, weights = layer.step(hidden, first, memory)
            else:
                outputs, last, weights = layer(
                    hidden, lengths, first, memory, None if level else tokens
                )
            outputs = self.dropout(outputs)
            hidden = norm(hidden + outputs if self.residual else outputs)
            states.append(last)
            attention.append(weights)
        return Stepped(hidden, torch.stack(states), attention[0])
