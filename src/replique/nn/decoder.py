"""The decoder: given the prompt and the reply so far, how likely is each next token?"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad, softplus

from ..config import Network
from .attention import Memory, Pointer
from .backend import Linear
from .encoder import Embedding
from .output import Partition, target_log_probs, with_copying
from .recurrent import Stepped, within
from .stack import Stack


def _shifted(replies: Tensor) -> Tensor:
    """Return the token before each one. The end token, 0, also starts a reply."""
    return pad(replies[:, :-1], (1, 0))


class Decoder(nn.Module):
    def __init__(self, config: Network, embedding: Embedding) -> None:
        super().__init__()
        table, width = embedding.table.weight, config.width
        self.embedding = embedding
        self.stack = Stack(config, config.decoder_layers, attend=config.attention)
        self.weight = table if config.tied else nn.Parameter(torch.randn_like(table) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(len(table)))
        self.pointer = Pointer(width) if config.copy else None
        if self.pointer:
            self.blend = Linear(2 * width, width)
            self.gate = nn.Parameter(torch.zeros(width))

    def forward(
        self,
        replies: Tensor,
        lengths: Tensor,
        state: Tensor,
        memory: Memory,
        partition: Partition | None = None,
    ) -> Tensor:
        """Teacher forcing: return log p [B, T] of each token of replies [B, T], 0 on padding."""
        hidden = self.read(_shifted(replies), lengths, state, memory)
        features, pointed, gate = self._point(hidden, memory)

        real = within(lengths, replies)  # [B, T]
        rows = real.flatten().nonzero()[:, 0]
        chosen = torch.embedding(features.flatten(0, 1), rows)  # [N, H]
        log_probs = target_log_probs(chosen, self.weight, self.bias, replies[real], partition)
        log_probs = log_probs.new_zeros(replies.shape).masked_scatter(real, log_probs)
        if pointed is None or gate is None:
            return log_probs
        copied = (pointed * (replies[:, :, None] == memory.tokens[:, None])).sum(-1)
        return with_copying(log_probs, copied, gate[..., 0]) * real

    def read(self, tokens: Tensor, lengths: Tensor, state: Tensor, memory: Memory) -> Tensor:
        """Return the top layer's output [B, T, H] after each of tokens [B, T]."""
        alike = self.embedding.alike(tokens)
        return self.stack(self.embedding(tokens), lengths, state, memory, alike).outputs

    def distributions(
        self, replies: Tensor, lengths: Tensor, state: Tensor, memory: Memory
    ) -> Tensor:
        """Like `forward`, but return log p [B, T, V] of every token at each place."""
        return self._predict(self.read(_shifted(replies), lengths, state, memory), memory)[0]

    def step(self, tokens: Tensor, state: Tensor, memory: Memory) -> Stepped:
        """Feed tokens [B, K], and return log p [B, K, V] of the next ones."""
        hidden, state, attended = self.stack(self.embedding(tokens), None, state, memory)
        log_probs, pointed = self._predict(hidden, memory)
        return Stepped(log_probs, state, attended if pointed is None else pointed)

    def _predict(self, hidden: Tensor, memory: Memory) -> tuple[Tensor, Tensor | None]:
        features, pointed, gate = self._point(hidden, memory)
        log_probs = linear(features, self.weight, self.bias).float().log_softmax(-1)
        if pointed is None or gate is None:
            return log_probs, None
        # Only the prompt's tokens gain from copying, each from all the places where it stands.
        same = (memory.tokens[:, :, None] == memory.tokens[:, None]).float()  # [B, S, S]
        copied = (pointed @ same).float()
        words = memory.tokens[:, None].expand_as(copied)  # [B, K, S]
        # One gate a row would fall in a vector or in its tail by the batch, and round differently.
        gate = gate.expand_as(copied)
        mixed = with_copying(log_probs.gather(2, words), copied, gate)
        if mixed.requires_grad:  # a token that stands twice must get its gradient only once
            mixed = mixed.detach() + (mixed - mixed.detach()) / same.sum(1, keepdim=True)
        return (log_probs - softplus(gate)[..., :1]).scatter(2, words, mixed), pointed

    def _point(self, hidden: Tensor, memory: Memory) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return the softmax's features, the pointer's weights and the logit of copying."""
        if not self.pointer:
            return hidden, None, None
        contexts, weights = self.pointer(hidden, memory)
        features = self.blend(torch.cat([hidden, contexts], -1)).float()
        return features, weights, (features * self.gate).sum(-1, keepdim=True) - 2
