"""From pairs of texts to batches of tokens, in an order that a seed and an epoch decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..config import Config
from ..decoding.stepper import Floats
from ..nn.output import Partition
from ..text.codec import Codec
from ..text.ragged import Integers, Ragged
from ..text.tokenizer import END, REVERSE, UNPROMPTED


class Batch(NamedTuple):
    prompts: Tensor  # [B, S]
    prompt_lengths: Tensor  # [B]
    replies: Tensor  # [B, T]
    reply_lengths: Tensor  # [B]
    partition: Partition | None = None


class Shard(NamedTuple):
    """The part of an update that one worker computes, before it is made into tensors."""

    pairs: Integers
    markers: Integers  # END, REVERSE or UNPROMPTED for each pair
    tokens: int  # to predict
    partition: Partition | None = None


class Examples:
    """Tokenized pairs, each of which can be read forwards, in reverse or without its prompt."""

    def __init__(
        self, prompts: Sequence[str], replies: Sequence[str], codec: Codec, reversible: bool = False
    ) -> None:
        self.codec, self.count = codec, len(prompts)
        # Row i is prompt i and row count + i is reply i, as the encoder or the decoder reads it.
        texts, blank = [*prompts, *replies], [""] * self.count
        if codec.prompts is codec.replies:
            self.sources = self.targets = codec.prompts.encode_corpus(texts)
        else:
            self.sources = codec.prompts.encode_corpus(texts if reversible else [*prompts, *blank])
            self.targets = codec.replies.encode_corpus(texts if reversible else [*blank, *replies])

    def _rows(self, pairs: Integers, markers: Integers) -> tuple[Integers, Integers]:
        swapped = markers == REVERSE
        return pairs + self.count * swapped, pairs + self.count * ~swapped

    def lengths(self, pairs: Integers, markers: Integers) -> tuple[Integers, Integers]:
        """Return the lengths on both sides. A reply that is cut short gets no end token."""
        sources, targets = self._rows(pairs, markers)
        read = np.minimum(self.sources.lengths[sources], self.codec.prompt_length)
        written = np.minimum(self.targets.lengths[targets], self.codec.reply_length - 1)
        return read * (markers != UNPROMPTED) + 1, written + 1

    def replies(self, pairs: Integers, markers: Integers) -> Ragged:
        _, rows = self._rows(pairs, markers)
        kept = np.minimum(self.targets.lengths[rows], self.codec.reply_length)
        return self.targets.slices(self.targets.bounds[rows], kept)

    def batch(self, shard: Shard, device: torch.device) -> Batch:
        read, written = self.lengths(shard.pairs, shard.markers)
        rows, _ = self._rows(shard.pairs, shard.markers)
        endings = self.sources.slices(self.sources.bounds[rows + 1] - (read - 1), read - 1)
        prompts = endings.padded(read.max())
        prompts[np.arange(len(read)), read - 1] = shard.markers
        replies = self.replies(shard.pairs, shard.markers).padded(written.max())  # END is 0
        return Batch(
            torch.from_numpy(prompts).to(device),
            torch.from_numpy(read),
            torch.from_numpy(replies).to(device),
            torch.from_numpy(written),
            shard.partition and Partition(*(part.to(device) for part in shard.partition)),
        )

    def in_order(self, size: int) -> list[Shard]:
        """Return every pair once, forwards, for validation."""
        pairs, markers = np.arange(self.count), np.full(self.count, END)
        read, written = self.lengths(pairs, markers)
        order = np.argsort(written, kind="stable")
        return _cut(order, pairs, markers, written, (read + written) / size)

    def epoch(self, whole: Config, random: np.random.Generator) -> list[list[Shard]]:
        """Return one epoch's updates, each a list of shards."""
        config, network = whole.training, whole.network
        shares = {END: 1.0, REVERSE: config.reverse, UNPROMPTED: config.unprompted}
        drawn = [random.permutation(self.count)[: round(s * self.count)] for s in shares.values()]
        pairs, markers = np.concatenate(drawn), np.repeat(list(shares), list(map(len, drawn)))
        read, written = self.lengths(pairs, markers)

        # Replies of like length make short loops of tall products. The blur keeps a shard from
        # teaching that all replies end at one place.
        blurred = np.log(written) + random.normal(0, 0.12, len(pairs))
        bands = np.floor(blurred * 4)
        order = np.lexsort((read * random.lognormal(0, 0.3, len(pairs)), bands))
        # Shards are equal in work, prompts included, so that no worker waits for another.
        work = written + read * network.encoder_layers / (1.7 * network.decoder_layers + 1)
        size = config.batch_tokens / config.shards * work.sum() / written.sum()
        shards = _cut(order, pairs, markers, written, work / size)
        shards = [shards[i] for i in random.permutation(len(shards))]
        if config.softmax_words:
            shards = self._partitioned(shards, config.softmax_words)
        return [shards[i : i + config.shards] for i in range(0, len(shards), config.shards)]

    def _partitioned(self, shards: list[Shard], size: int) -> list[Shard]:
        """Fill each partition with shards until their replies hold `size` distinct words."""
        partitions: list[tuple[list[Shard], Integers]] = []
        members: list[Shard] = []
        seen, times = np.zeros((2, len(self.codec.replies)), np.int32)
        for shard in shards:
            members.append(shard)
            seen[self.replies(shard.pairs, shard.markers).values] = seen[END] = 1
            if seen.sum() >= size or shard is shards[-1]:
                partitions.append((members, np.flatnonzero(seen)))
                times += seen
                members, seen[:] = [], 0
        shares = torch.from_numpy(times / len(partitions)).float()
        return [
            shard._replace(partition=partition)
            for members, words in partitions
            for partition in [Partition(torch.from_numpy(words), shares[words].log())]
            for shard in members
        ]


def _cut(
    order: Integers, pairs: Integers, markers: Integers, written: Integers, shares: Floats
) -> list[Shard]:
    """Cut the ordered examples into shards, given the share of one that each takes up."""
    numbers = np.cumsum(shares[order]).astype(np.int64)
    parts = np.split(order, np.flatnonzero(np.diff(numbers)) + 1)
    return [Shard(pairs[part], markers[part], int(written[part].sum())) for part in parts]
