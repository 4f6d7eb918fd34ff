"""The sentence encoder: a message's vector points to the replies that fit it.

It is a dual encoder (Henderson et al. 2017) with one tower, so each text is read once, whether it
serves as a message, an earlier turn or a reply.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from replique.nn.transformer import Transformer
from replique.pool.bank import SIZE

from .rows import WIDTH


class Vectors(NamedTuple):
    """What a text [N, SIZE] means in each of its roles."""

    message: Tensor  # unit length, as is the next
    reply: Tensor
    previous: Tensor  # what it adds to the message that follows it
    before: Tensor  # and to the one after that


class Matcher(nn.Module):
    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        self.transformer = transformer
        self.direct = nn.Linear(WIDTH, len(Vectors._fields) * SIZE)
        self.expand = nn.Linear(WIDTH, 2 * WIDTH)
        self.contract = nn.Linear(2 * WIDTH, len(Vectors._fields) * SIZE, bias=False)
        nn.init.zeros_(self.contract.weight)

    def begin_with(self, means: Tensor) -> None:
        """Start every role as the main directions of these texts' mean states [N, H].

        They are turned so that all coordinates matter alike, since each is stored in four bits.
        """
        means = means * WIDTH**0.5
        _, sizes, directions = torch.linalg.svd(means - means.mean(0), full_matrices=False)
        turned = torch.linalg.qr(torch.randn(SIZE, SIZE)).Q @ directions[:SIZE]
        turned *= (len(means) / sizes[:SIZE].square().sum()) ** 0.5 * SIZE**0.5
        self.direct.weight.data = torch.cat([turned, turned, turned / 3, turned / 4])
        self.direct.bias.data = -self.direct.weight.data @ means.mean(0)

    def forward(self, means: Tensor) -> Vectors:
        """Take the texts' mean states [..., H], at unit length."""
        means = means * WIDTH**0.5
        roles = self.direct(means) + self.contract(nn.functional.gelu(self.expand(means)))
        message, reply, previous, before = (roles.float() / SIZE**0.5).split(SIZE, -1)
        return Vectors(normalize(message, dim=-1), normalize(reply, dim=-1), previous, before)
