"""Many to one: a whole sequence in, one verdict out."""

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..config import Network
from .backend import Linear
from .encoder import Embedding, Encoder


class Classifier(nn.Module):
    def __init__(self, config: Network, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(config, Embedding(vocabulary, config))
        self.verdict = Linear(self.encoder.summary_size, classes)

    def logits(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """tokens [B, T], lengths [B] -> [B, classes]"""
        _, summary = self.encoder(tokens, lengths)
        return self.verdict(summary)

    def forward(self, tokens: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        """Return −log p [B] of each label."""
        return cross_entropy(self.logits(tokens, lengths), labels, reduction="none")
