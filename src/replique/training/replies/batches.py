"""From pairs of texts to batches of tokens, in an order that a seed and an epoch decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...config import Config
from ...corpus import Pair
from ...decoding.stepper import Floats
from ...nn.output import Partition, partitions
from ...text.codec import OTHERS, Codec
from ...text.ragged import Integers, Ragged
from ...text.tokenizer import END, REVERSE, UNPROMPTED


class Batch(NamedTuple):
    prompts: Tensor  # [B, S]
    prompt_lengths: Tensor  # [B]
    replies: Tensor  # [B, T]
    reply_lengths: Tensor  # [B]
    partition: Partition | None = None

    @property
    def size(self) -> int:
        return int(self.reply_lengths.sum())


class Shard(NamedTuple):
    """The part of an update that one worker computes, before it is made into tensors."""

    sources: Integers  # rows of `Examples.sources`
    targets: Integers  # rows of `Examples.targets`
    markers: Integers  # END, REVERSE, UNPROMPTED or a voice
    tokens: int = 0  # to predict
    partition: Partition | None = None


class Examples:
    """Tokenized pairs, each of which can be read forwards, in reverse or without its prompt."""

    def __init__(self, pairs: Sequence[Pair], codec: Codec, reversible: bool = False) -> None:
        self.codec, self.count = codec, len(pairs)
        prompts, replies = [pair.prompt for pair in pairs], [pair.reply for pair in pairs]
        # Row i is prompt i and row count + i is reply i, as the encoder or the decoder reads it.
        texts, blank = [*prompts, *replies], [""] * self.count
        if codec.prompts is codec.replies:
            self.sources = self.targets = codec.prompts.encode_corpus(texts)
        else:
            self.sources = codec.prompts.encode_corpus(texts if reversible else [*prompts, *blank])
            self.targets = codec.replies.encode_corpus(texts if reversible else [*blank, *replies])
        self.voices = np.array([codec.markers.get(pair.speaker, END) for pair in pairs])
        self.in_context = np.arange(self.count)  # the row of each prompt with its earlier turns
        if codec.turns:
            self._add_histories(pairs)

    def _add_histories(self, pairs: Sequence[Pair]) -> None:
        """Add a source row for each pair that has a history, as `Codec.source` spells it."""
        numbers, sizes, texts = [], [], []
        for number, pair in enumerate(pairs):
            if pair.prompt_at and (turns := pair.earlier(self.codec.turns)):
                numbers.append(number)
                sizes.append(len(turns) + 1)
                texts += [*turns, pair.prompt]
        if numbers:
            joined = self.codec.prompts.encode_corpus(texts).each_followed_by(END).grouped(sizes)
            kept = np.minimum(joined.lengths - 1, self.codec.prompt_length)
            self.in_context[numbers] = len(self.sources) + np.arange(len(numbers))
            endings = joined.slices(joined.bounds[1:] - 1 - kept, kept)
            self.sources = Ragged.joined([self.sources, endings])

    def token_counts(self, own: bool) -> Tensor:
        """Count each token in the latest replies: everyone's, or all but the other side's."""
        pairs = np.flatnonzero((self.voices != self.codec.markers.get(OTHERS)) | (not own))
        tokens = self.targets[self.count + pairs[-300_000:]].each_followed_by(END).values
        return torch.from_numpy(np.bincount(tokens, minlength=len(self.codec.replies))).float()

    def lengths(self, shard: Shard) -> tuple[Integers, Integers]:
        """Return the lengths on both sides. A reply that is cut short gets no end token."""
        read = np.minimum(self.sources.lengths[shard.sources], self.codec.prompt_length)
        written = np.minimum(self.targets.lengths[shard.targets], self.codec.reply_length - 1)
        return np.where(shard.markers == UNPROMPTED, 0, read) + 1, written + 1

    def replies(self, shard: Shard) -> Ragged:
        kept = np.minimum(self.targets.lengths[shard.targets], self.codec.reply_length)
        return self.targets.slices(self.targets.bounds[shard.targets], kept)

    def batch(self, shard: Shard, device: torch.device) -> Batch:
        read, written = self.lengths(shard)
        starts = self.sources.bounds[shard.sources + 1] - (read - 1)
        prompts = self.sources.slices(starts, read - 1).padded(read.max())
        prompts[np.arange(len(read)), read - 1] = shard.markers
        replies = self.replies(shard).padded(written.max())  # END is 0
        return Batch(
            torch.from_numpy(prompts).to(device),
            torch.from_numpy(read),
            torch.from_numpy(replies).to(device),
            torch.from_numpy(written),
            shard.partition and shard.partition.to(device),
        )

    def forwards(self, pairs: Integers) -> Shard:
        """Return the pairs as a user asks for them: with their histories, in their voices."""
        return Shard(self.in_context[pairs], self.count + pairs, self.voices[pairs])

    def trial(self) -> Shard:
        """Return a tiny shard, to compile the kernels on."""
        return self.forwards(np.arange(2) % self.count)

    def in_order(self, size: int) -> list[Shard]:
        """Return every pair once, forwards, for validation."""
        everything = self.forwards(np.arange(self.count))
        read, written = self.lengths(everything)
        order = np.argsort(written, kind="stable")
        return _cut(everything, order, written, (read + written) / size)

    def _drawn(self, config: Config, random: np.random.Generator) -> Shard:
        """Return one epoch's examples: every pair forwards, and some in the other directions."""
        shares = 1.0, config.training.reverse, config.training.unprompted
        pairs, back, alone = (
            random.permutation(self.count)[: round(share * self.count)] for share in shares
        )
        sources, targets, markers, *_ = self.forwards(pairs)
        # A model must also answer without a history, and in its own voice.
        if self.codec.turns:
            sources = np.where(random.random(self.count) < config.context.dropout, pairs, sources)
        if self.codec.voices:
            unnamed = random.random(self.count) < config.context.dropout
            markers = np.where(unnamed & (markers != self.codec.markers.get(OTHERS)), END, markers)
        return Shard(
            np.concatenate([sources, self.count + back, alone]),
            np.concatenate([targets, back, self.count + alone]),
            np.concatenate([markers, np.full_like(back, REVERSE), np.full_like(alone, UNPROMPTED)]),
        )

    def epoch(self, whole: Config, random: np.random.Generator) -> list[list[Shard]]:
        """Return one epoch's updates, each a list of shards."""
        config, network = whole.training, whole.network
        everything = self._drawn(whole, random)
        read, written = self.lengths(everything)

        # Replies of like length make short loops of tall products. The blur keeps a shard from
        # teaching that all replies end at one place.
        blurred = np.log(written) + random.normal(0, 0.12, len(read))
        bands = np.floor(blurred * 4)
        order = np.lexsort((read * random.lognormal(0, 0.1, len(read)), bands))
        # Shards are equal in work, prompts included, so that no worker waits for another.
        work = written + read * network.encoder_layers / (1.7 * network.decoder_layers + 1)
        size = config.batch_tokens / config.shards * work.sum() / written.sum()
        shards = _cut(everything, order, written, work / size)
        shards = [shards[i] for i in random.permutation(len(shards))]
        if config.softmax_words:
            targets = (np.append(self.replies(shard).values, END) for shard in shards)
            found = partitions(targets, len(self.codec.replies), config.softmax_words)
            shards = [s._replace(partition=p) for s, p in zip(shards, found, strict=True)]
        return [shards[i : i + config.shards] for i in range(0, len(shards), config.shards)]


def _cut(everything: Shard, order: Integers, written: Integers, shares: Floats) -> list[Shard]:
    """Cut the ordered examples into shards, given the share of one that each takes up."""
    numbers = np.cumsum(shares[order]).astype(np.int64)
    sources, targets, markers, *_ = everything
    return [
        Shard(sources[part], targets[part], markers[part], int(written[part].sum()))
        for part in np.split(order, np.flatnonzero(np.diff(numbers)) + 1)
    ]
