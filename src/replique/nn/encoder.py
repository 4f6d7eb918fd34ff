"""The encoder: prompt tokens in, a vector for each of them and one for the whole prompt out."""

import torch
from torch import Tensor, nn

from ..config import Network
from .backend import lookup
from .dropout import Dropout
from .recurrent import within
from .stack import Stack


class Embedding(nn.Module):
    """A table of unit-length vectors, as a softmax wants them, scaled up when looked up."""

    def __init__(self, vocabulary: int, config: Network) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary, config.width)
        self.scale = config.width**0.5
        nn.init.normal_(self.table.weight, std=0.5 / self.scale)
        self.dropout = Dropout(config.input_dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.dropout(lookup(self.table.weight, tokens) * self.scale)

    def alike(self, tokens: Tensor) -> Tensor | None:
        """Return the tokens if equal ones get equal vectors, which dropout would prevent."""
        return None if self.dropout.p else tokens


class Encoder(nn.Module):
    def __init__(self, config: Network, embedding: Embedding) -> None:
        super().__init__()
        self.embedding = embedding
        self.stack = Stack(config, config.encoder_layers, config.two_way)

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """tokens [B, S], lengths [B] -> outputs [B, S, H], and a summary [B, (parts + 1)·H]"""
        outputs, states, _ = self.stack(
            self.embedding(tokens), lengths, tokens=self.embedding.alike(tokens)
        )
        # The last state knows the prompt's two ends best. A sum of the outputs knows its topic.
        real = within(lengths, tokens).float()[:, None]  # [B, 1, S]
        shares = real / (2 * (real * real.sum(-1, keepdim=True)).clamp(min=1).sqrt())
        with torch.autocast(tokens.device.type, enabled=False):
            topic = (shares @ outputs.float())[:, 0]
        return outputs, torch.cat([states[-1], topic], -1)
