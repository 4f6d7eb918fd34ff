"""A window or recurrent network, ready to score a text and to continue one."""

import math

import numpy as np
import torch

from ..config import Config
from ..decoding.stepper import Floats
from ..nn.backend import torch_threads
from ..nn.kernels.products import has_tiles
from ..nn.language import LanguageNetwork
from ..nn.stepper import TorchStepper
from ..nn.weights import fill
from ..parallel import cores, spread
from ..text.ragged import Integers

# One stream would leave the products one row high. So a long text is scored as several, each of
# which first reads the tokens before its start, for longer than a network remembers.
SHORTEST_STREAM, MOST_STREAMS, LEAD_IN = 2048, 64, 256
ROWS = 768  # tokens at a time: a larger table of logits is slow to allocate
LONG = 16 * SHORTEST_STREAM + 1


def network_of(config: Config, vocabulary: int) -> LanguageNetwork:
    window = config.language.order - 1 if config.language.kind == "window" else 0
    return LanguageNetwork(config.network, vocabulary, window)


class Predictor(TorchStepper):
    @classmethod
    def load(cls, config: Config, vocabulary: int, weights: bytes) -> "Predictor":
        network = network_of(config, vocabulary)
        fill(network, weights)
        return cls(network.eval())

    def log_probs(self, stream: Integers) -> Floats:
        """Return log p of each token but the first."""
        return self._streams(stream, np.arange(_stream_count(stream)))[: len(stream) - 1]

    def mean_log_prob(self, stream: Integers) -> float:
        """The same on average, faster: over a long text, bfloat16's rounding cancels out."""
        if len(stream) < LONG or not has_tiles():
            return float(self.log_probs(stream).mean(dtype=np.float64))

        def work(numbers: Integers) -> Floats:
            with torch.autocast("cpu"):
                return self._streams(stream, numbers)

        count = _stream_count(stream)
        shares = np.array_split(np.arange(count), min(cores(), count // 8))
        with torch_threads(1):
            found = np.concatenate(spread(work, shares, len(shares)))
        return float(found[: len(stream) - 1].mean(dtype=np.float64))

    @torch.no_grad()
    def _streams(self, stream: Integers, numbers: Integers) -> Floats:
        """Return log p of the tokens of these streams, one after the other."""
        count = _stream_count(stream)
        if not (length := math.ceil((len(stream) - 1) / count)):
            return np.zeros(0)

        def text(start: int, end: int) -> torch.Tensor:
            places = numbers[:, None] * length + np.arange(start, end + 1)
            return torch.from_numpy(stream.take(places, mode="clip")).long().to(self.device)

        state, parts, steps = self.network.blank(len(numbers)), [], max(ROWS // len(numbers), 16)
        if count > 1:
            for tokens in text(-LEAD_IN, -1).split(steps, 1):
                state = self.network.read(tokens, state).state
            state[:, torch.from_numpy(numbers == 0)] = 0  # nothing comes before the first stream
        for start in range(0, length, steps):
            log_probs, state = self.network(text(start, min(start + steps, length)), state)
            parts.append(log_probs)
        return torch.cat(parts, 1).flatten().cpu().numpy()


def _stream_count(stream: Integers) -> int:
    return int(np.clip((len(stream) - 1) // SHORTEST_STREAM, 1, MOST_STREAMS))
