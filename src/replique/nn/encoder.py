"""The encoder: prompt tokens in, a vector for each of them and one for the whole prompt out."""

import torch
from torch import Tensor, nn

from ..config import Network
from .backend import lookup
from .cells import CELLS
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
    """`embedding` is an `Embedding`, or any module that makes [B, S, H] of the inputs."""

    def __init__(self, config: Network, embedding: nn.Module) -> None:
        super().__init__()
        self.embedding = embedding
        self.stack = Stack(config, config.encoder_layers, config.two_way)
        self.summary_size = (CELLS[config.cell].parts + 1) * config.width

    def forward(
        self, tokens: Tensor, lengths: Tensor, voice: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """tokens [B, S], lengths [B] -> outputs [B, S, H], and a summary [B, (parts + 1)·H]

        A voice [B, 1, H] is added to every output, so the decoder meets it wherever it looks.
        """
        alike = self.embedding.alike(tokens) if isinstance(self.embedding, Embedding) else None
        outputs, states, _ = self.stack(self.embedding(tokens), lengths, tokens=alike)
        if voice is not None:
            outputs = outputs + voice
        # The last state knows the prompt's two ends best. A sum of the outputs knows its topic.
        real = within(lengths, tokens).float()[:, None]  # [B, 1, S]
        shares = real / (2 * (real * real.sum(-1, keepdim=True)).clamp(min=1).sqrt())
        with torch.autocast(tokens.device.type, enabled=False):
            topic = (shares @ outputs.float())[:, 0]
        return outputs, torch.cat([states[-1], topic], -1)
