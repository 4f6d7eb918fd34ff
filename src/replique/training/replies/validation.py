"""How a network is doing on held-out pairs: its loss, and what it says."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import torch

from ...config import Decoding
from ...corpus import Pair
from ...decoding.replier import Replier
from ...decoding.scoring import alignment
from ...decoding.strategies import strategy_of
from ...nn.backend import plain_formulas
from ...nn.seq2seq import Seq2Seq
from ...nn.stepper import TorchStepper
from ...text.codec import Codec, Prompt
from ..core.workers import Workers
from .batches import Examples, Shard

MOST_PAIRS = 2000  # more would cost training time, and hardly sharpen the figure
LONGEST_REPLY = 400  # characters: the rest of a speech is not scored
SAMPLES = 4


class Validation:
    def __init__(self, pairs: Sequence[Pair], codec: Codec, decoding: Decoding) -> None:
        count = min(len(pairs), MOST_PAIRS)
        pairs = [pairs[i * len(pairs) // count] for i in range(count)]
        pairs = [msgspec.structs.replace(p, reply=p.reply[:LONGEST_REPLY]) for p in pairs]
        whole = replace(codec, reply_length=4 * LONGEST_REPLY + 2)
        self.examples = Examples(pairs, whole)
        self.bytes = sum(len(pair.reply.encode()) + 1 for pair in pairs)
        self.codec, self.decoding = codec, decoding
        self.guessing = math.log(len(codec.replies))
        short = [pair.prompt for pair in pairs if 15 <= len(pair.prompt) <= 60]
        distinct = list(dict.fromkeys(short or [pair.prompt[-60:] for pair in pairs]))
        self.prompts = distinct[:: len(distinct) // SAMPLES or 1][:SAMPLES]

    def loss(
        self, network: Seq2Seq, workers: Workers, precision: Callable[[], torch.autocast]
    ) -> tuple[float, float | None]:
        """Return nats a token under the full softmax and, if nothing is lost, bits a byte."""

        @torch.no_grad()
        def nats(shard: Shard) -> float:
            with precision():
                return -float(network(*self.examples.batch(shard, workers.device)).sum())

        shards = self.examples.in_order(2000)
        total = sum(workers.map(nats, shards))
        bits_per_byte = total / math.log(2) / self.bytes if self.codec.replies.lossless else None
        return total / sum(shard.tokens for shard in shards), bits_per_byte

    def samples(self, network: Seq2Seq) -> list[str]:
        replier = Replier(TorchStepper(network), self.codec)
        with plain_formulas():  # too little work to compile float32 kernels for
            prompts = list(map(Prompt, self.prompts))
            found = strategy_of(self.decoding).write(replier, prompts, self.decoding, 1)
        return [candidates[0].reply for candidates in found]

    def heat_maps(self, network: Seq2Seq, replies: list[str]) -> list[dict[str, Any]]:
        """Return where the network looks as it writes each sample, if it has attention."""
        codec, stepper, maps = self.codec, TorchStepper(network), []
        for prompt, reply in zip(self.prompts, replies, strict=True):
            source, target = codec.source(Prompt(prompt)), codec.target(reply)[:40]
            with plain_formulas():
                weights = alignment(stepper, source, target)
            if weights is not None:
                written = [codec.replies.tokens[token] for token in target]
                rows = list(zip(written, weights.tolist(), strict=True))
                maps.append({"columns": codec.spelled(source), "rows": rows})
        return maps
