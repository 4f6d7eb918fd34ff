"""The lecture's batching: the text cut into parallel streams, read a few steps at a time.

abcdefghijklmnopqrstuvwx      a g m s     The state at the end of one batch starts the next,
                              b h n t     but no gradient flows back through it. That is
in four streams, by           - - - -     truncated backpropagation through time.
two steps:                    c i o u
                              d j p v
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from ...config import Config
from ...nn.language import LanguageNetwork
from ...nn.output import Partition, partitions
from ...text.ragged import Integers
from ...text.tokenizer import UNKNOWN
from ..core.objectives import Likelihood, tally

PASSAGE = 4000  # tokens, on average


class Shard(NamedTuple):
    text: Integers  # [B, 1 + T]
    streams: slice | None  # whose state it carries on
    first: bool  # of its epoch
    partition: Partition | None = None

    @property
    def tokens(self) -> int:
        return self.text[:, 1:].size


def stream_count(config: Config) -> int:
    return max(config.training.batch_tokens // config.language.steps, config.training.shards)


class Streams:
    def __init__(self, stream: Integers, vocabulary: int) -> None:
        self.stream, self.vocabulary = stream, vocabulary
        self.lone = np.flatnonzero((np.bincount(stream) == 1)[stream])  # tokens that come once

    def epoch(self, config: Config, random: np.random.Generator) -> list[list[Shard]]:
        count, steps = stream_count(config), config.language.steps
        # Tokens seen once stand in for those never seen, which the model must leave room for.
        text = self.stream.copy()
        text[self.lone[random.random(len(self.lone)) < 0.5]] = UNKNOWN
        # Long passages change places. Otherwise the same words would share a batch in each epoch,
        # and a sampled softmax would always set a word against the same rivals.
        passages = np.split(
            text, np.sort(random.integers(len(text), size=len(text) // PASSAGE + 1))
        )
        text = np.concatenate([passages[i] for i in random.permutation(len(passages))])
        length = max((len(text) - 1) // count, 1)
        text = np.resize(text, count * length + 1)
        rows = sliding_window_view(text, length + 1)[::length]  # [count, 1 + length]

        parts = np.array_split(np.arange(count), config.training.shards)
        shards = [
            Shard(rows[streams, start : start + steps + 1], streams, not start)
            for start in range(0, length, steps)
            for streams in (slice(part[0], part[-1] + 1) for part in parts)
        ]
        if size := config.training.softmax_words:
            found = partitions((shard.text for shard in shards), self.vocabulary, size)
            shards = [s._replace(partition=p) for s, p in zip(shards, found, strict=True)]
        return [shards[i : i + len(parts)] for i in range(0, len(shards), len(parts))]

    def batch(self, shard: Shard, device: torch.device) -> tuple[Tensor, Shard]:
        return torch.from_numpy(shard.text.astype(np.int64)).to(device), shard

    def trial(self) -> Shard:
        return Shard(np.stack([self.stream[:3]] * 2), None, first=True)


class Truncated(Likelihood):
    """The likelihood of the streams. Their states are a buffer, so checkpoints hold them."""

    states: Tensor  # [depth, streams, state_size]

    def __init__(self, network: LanguageNetwork, streams: int) -> None:
        super().__init__(network)
        self.register_buffer("states", network.blank(streams))

    def forward(
        self, batch: tuple[Tensor, Shard], progress: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        text, (_, streams, first, partition) = batch
        state = self.network.blank(len(text)) if first else self.states[:, streams].clone()
        log_probs, state = self.network(text, state, partition and partition.to(text.device))
        if streams:
            self.states[:, streams] = state.detach()
        loss = -log_probs.sum()
        return loss, tally(loss, log_probs.numel())
