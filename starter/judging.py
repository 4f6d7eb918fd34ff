"""The sentence encoder's last stage. Replies that raters rejected are the hardest negatives."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from replique.pool.bank import SIZE

from . import matching
from .choosing import HELD_OUT
from .corpora import Corpora, Rated
from .matching import RATED, Contrast, Example, Group


class Judging(Contrast):
    """Predicts "sensible" and "specific" from how a reply fits, and from how safe it is anyway."""

    def __init__(self, network: Contrast) -> None:
        super().__init__(network.matcher)
        self.sharpness = network.sharpness
        self.fit, self.safety = nn.Linear(2, 2), nn.Linear(2 * SIZE, 2, bias=False)
        self.fit.weight.data[:] = torch.tensor([[0.45, 0.1], [0.9, 0.1]])
        self.fit.bias.data[:] = torch.tensor([-0.2, -1.0])
        nn.init.zeros_(self.safety.weight)

    def losses(
        self, message: Tensor, earlier: Tensor, reply: Tensor, kinds: Tensor
    ) -> list[Tensor]:
        fits = torch.stack([(message * reply).sum(1) - 0.6, (earlier * reply).sum(1)], 1)
        logits = self.fit(10 * fits) + 30 * self.safety(torch.cat([message, reply], 1))
        passed = (kinds[:, None] - RATED > torch.arange(2)).float()
        rated = binary_cross_entropy_with_logits(logits, passed, reduction="none").sum(1)
        return [*super().losses(message, earlier, reply, kinds), 2 * rated[kinds >= RATED]]


def shares(corpora: Corpora) -> tuple[list[Rated], list[Rated]]:
    """Return the encoder's ratings and the chooser's, which must be of messages new to it."""
    rated = corpora.rated()
    return rated[HELD_OUT::2], rated[:HELD_OUT] + rated[HELD_OUT + 1 :: 2]


def groups(rated: Sequence[Rated]) -> list[Group]:
    return [
        [
            Example(*["", "", *one.history][-2:], one.message, reply, RATED + rating)
            for reply, rating in one.labels.items()
        ]
        for one in rated
    ]


def train(corpora: Corpora, tuned: Path, output: Path) -> None:
    tokenizer, network = matching.load(tuned)
    own, others = shares(corpora)
    _, chats = matching.written_chats(corpora)
    table = network.matcher.transformer.words.weight.data
    written = matching.neighbourhoods(chats[:20_000], tokenizer, table, 1)
    real = matching.real_groups(corpora, chats)[::30]
    learned, held_out = groups(own) + written + real, groups(others[:100])
    matching.train(tokenizer, Judging(network), learned, held_out, output, 6e-5)
