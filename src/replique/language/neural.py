"""A window or recurrent network, ready to score a text and to continue one."""

import math

import numpy as np
import torch

from ..config import Config
from ..decoding.stepper import Floats
from ..nn.language import LanguageNetwork
from ..nn.stepper import TorchStepper
from ..nn.weights import fill
from ..text.ragged import Integers

# One stream would leave the products one row high. So a long text is scored as several, each of
# which first reads the tokens before its start, for longer than a network remembers.
SHORTEST_STREAM, MOST_STREAMS, LEAD_IN = 2048, 64, 256
STEPS = 16  # at a time: a larger table of logits is slow to allocate


def network_of(config: Config, vocabulary: int) -> LanguageNetwork:
    window = config.language.order - 1 if config.language.kind == "window" else 0
    return LanguageNetwork(config.network, vocabulary, window)


class Predictor(TorchStepper):
    @classmethod
    def load(cls, config: Config, vocabulary: int, weights: bytes) -> "Predictor":
        network = network_of(config, vocabulary)
        fill(network, weights)
        return cls(network.eval())

    @torch.no_grad()
    def log_probs(self, stream: Integers) -> Floats:
        """Return log p of each token but the first."""
        if not (total := len(stream) - 1):
            return np.zeros(0)
        count = int(np.clip(total // SHORTEST_STREAM, 1, MOST_STREAMS))
        length = math.ceil(total / count)

        def text(start: int, end: int) -> torch.Tensor:
            places = np.arange(count)[:, None] * length + np.arange(start, end + 1)
            return torch.from_numpy(stream.take(places, mode="clip")).long().to(self.device)

        state, parts = self.network.blank(count), []
        for start in range(-LEAD_IN if count > 1 else 0, length, STEPS):
            if not start:
                state[:, 0] = 0  # nothing comes before the first stream
            log_probs, state = self.network(text(start, min(start + STEPS, length)), state)
            if start >= 0:
                parts.append(log_probs)
        return torch.cat(parts, 1).flatten()[:total].cpu().numpy()
