"""A judge of replies: after each token, is this a real reply to this prompt so far?"""

import copy

from torch import Tensor, nn

from .backend import Linear
from .seq2seq import Seq2Seq


class Discriminator(nn.Module):
    """Has its own encoder and recurrent reader, which start as copies of the generator's."""

    def __init__(self, generator: Seq2Seq) -> None:
        super().__init__()
        self.reader = copy.deepcopy(generator)
        self.verdict = Linear(generator.config.width, 1)
        nn.init.zeros_(self.verdict.weight)

    def forward(
        self, prompts: Tensor, prompt_lengths: Tensor, replies: Tensor, reply_lengths: Tensor
    ) -> Tensor:
        """Return the logit [B, T] of being real, having read each token of replies [B, T]."""
        state, memory = self.reader.encode(prompts, prompt_lengths)
        return self.verdict(self.reader.decoder.read(replies, reply_lengths, state, memory))[..., 0]
