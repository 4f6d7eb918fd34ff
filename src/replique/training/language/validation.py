"""How a language model is doing on held-out text."""

import math
from collections.abc import Callable

import numpy as np
import torch

from ...config import Decoding
from ...language.model import continuation
from ...language.neural import Predictor
from ...language.texts import Letters
from ...nn.language import LanguageNetwork
from ...text.ragged import Integers
from ..core.workers import Workers


class Validation:
    def __init__(self, stream: Integers, vocabulary: Letters) -> None:
        self.stream, self.vocabulary = stream, vocabulary
        self.guessing = math.log(len(vocabulary))
        self.length = 12 if vocabulary.boundary else 60
        self.prompts = [vocabulary.continued("", stream[1 : self.length // 3].tolist())]

    def loss(
        self, network: LanguageNetwork, workers: Workers, precision: Callable[[], torch.autocast]
    ) -> tuple[float, None]:
        def nats(stream: Integers) -> float:
            with precision():
                return -float(Predictor(network).log_probs(stream).sum())

        middle = len(self.stream) // 2  # a half for each of two cores
        halves = self.stream[: middle + 1], self.stream[middle:]
        return sum(workers.map(nats, halves)) / (len(self.stream) - 1), None

    def calibrate(self, network: LanguageNetwork) -> None:
        """Soften the predictions as far as validation asks (Guo et al. 2017).

        A network is as sure on new text as on the text that it has read twenty times.
        """
        norms = [part for part in network.modules() if isinstance(part, torch.nn.LayerNorm)]
        if not norms or len(self.stream) < 1000:
            return
        last, scales, losses = norms[-1], (1.0, 0.88, 0.76), []
        first = [weight.data.clone() for weight in last.parameters()]

        def rescale(scale: float) -> None:
            for weight, unscaled in zip(last.parameters(), first, strict=True):
                weight.data = scale * unscaled

        for scale in scales:
            rescale(scale)
            losses.append(-Predictor(network).log_probs(self.stream[:16_385]).mean())
        between = np.linspace(1, 0.76, 25)
        rescale(float(between[np.polyval(np.polyfit(scales, losses, 2), between).argmin()]))

    def samples(self, network: LanguageNetwork) -> list[str]:
        (text,), options = self.prompts, Decoding(temperature=0.8, seed=0)
        written = continuation(Predictor(network), self.vocabulary, text, self.length, options)
        return [written.removeprefix(text)]
