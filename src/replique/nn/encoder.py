"""The encoder: prompt tokens in, a vector for each of them and one for the whole prompt out."""

from torch import Tensor, nn

from ..config import Network
from .dropout import Dropout
from .stack import Stack


class Embedding(nn.Module):
    """A table of unit-length vectors, as a softmax wants them, scaled up when looked up."""

    def __init__(self, vocabulary: int, config: Network) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary, config.width)
        self.scale = config.width**0.5
        nn.init.normal_(self.table.weight, std=0.5 / self.scale)
        self.dropout = Dropout(config.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.table(tokens) * self.scale)


class Encoder(nn.Module):
    def __init__(self, config: Network, embedding: Embedding) -> None:
        super().__init__()
        self.embedding = embedding
        self.stack = Stack(config, config.encoder_layers, config.two_way)

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """tokens [B, S], lengths [B] -> outputs [B, S, H], the top last state [B, parts·H]"""
        outputs, states, _ = self.stack(self.embedding(tokens), lengths)
        return outputs, states[-1]
