"""A trained language model, as Python users see it. An n-gram model needs no PyTorch."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import folder
from ..config import Decoding, changed
from ..decoding.beam import beam_search
from ..decoding.rules import Rules
from ..decoding.sampling import sample
from ..decoding.stepper import Step, Stepper, Tokens
from ..errors import OptionError
from ..extras import need_pytorch
from ..text.ragged import Integers
from ..text.tokenizer import END, UNKNOWN
from .ngram import KneserNey
from .texts import LEVELS, Letters, read_text

LONGEST_SAMPLE, LONGEST_OPENING = 100_000, 1000  # tokens


class LanguageModel:
    def __init__(self, path: str | Path) -> None:
        self.path = folder.located(path)
        manifest = folder.read_manifest(self.path, "language")
        self.config, self.training = manifest.config, manifest.training
        vocabulary, weights = (
            folder.read_part(self.path, manifest, name)
            for name in (folder.TOKENIZERS[0], folder.WEIGHTS)
        )
        self.vocabulary = LEVELS[self.config.reply.level](vocabulary)
        self._predictor: Any
        if self.config.language.kind == "ngram":
            self._predictor = KneserNey.load(weights, self.vocabulary.boundary)
        else:
            need_pytorch("A neural language model")
            from .neural import Predictor

            self._predictor = Predictor.load(self.config, len(self.vocabulary), weights)

    def score(self, text: str) -> list[float]:
        """Return the natural log of p(token | those before it) for each token of the text."""
        return self._predictor.log_probs(self.vocabulary.stream(_text(text))).tolist()

    def evaluate(self, source: str | Path) -> dict[str, Any]:
        """Measure the model on a text file. All unseen words count as one token, and are scored."""
        stream = self.vocabulary.stream(read_text(source))
        nats = -self._predictor.mean_log_prob(stream)
        return {
            "tokens": len(stream) - 1,
            "nats_per_token": nats,
            "bits_per_token": nats / math.log(2),
            "perplexity": math.exp(nats),
            "unknown_rate": float(np.mean(stream[1:] == UNKNOWN)),
        }

    def sample(
        self,
        text: str = "",
        length: int | None = None,
        temperature: float = 0.8,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> str:
        """Return the text and `length` more tokens: by default 400 characters or 80 words."""
        if length is None:
            length = 80 if self.vocabulary.boundary else 400
        if not 1 <= length <= LONGEST_SAMPLE:
            raise OptionError(f"--length is {length}. Choose from 1 to {LONGEST_SAMPLE:,}.")
        options = changed(Decoding(), {"temperature": temperature, "top_p": top_p, "seed": seed})
        return continuation(self._predictor, self.vocabulary, _text(text), length, options)


def continuation(
    stepper: Stepper, vocabulary: Letters, text: str, length: int, options: Decoding
) -> str:
    stepper = _Continuing(stepper, vocabulary.opening(text)[-LONGEST_OPENING:])
    rules, prompts = Rules(max_length=length, min_length=length), [[END]]
    if options.temperature:
        random = [np.random.default_rng(options.seed)]
        found = sample(stepper, prompts, rules, random, 1, options.temperature, options.top_p)
    else:
        found = beam_search(stepper, prompts, rules, beam=1)
    return vocabulary.continued(text, found[0][0].tokens)


class _Continuing:
    """A stepper that has read an opening. Search feeds END first, which becomes its last token."""

    def __init__(self, stepper: Stepper, opening: Tokens) -> None:
        self.stepper, self.opening = stepper, opening

    def start(self, prompts: Sequence[Tokens]) -> Any:
        state = self.stepper.start(prompts)
        for token in self.opening[:-1]:
            state = self.stepper.step(state, np.full((len(prompts), 1), token)).state
        return state

    def step(self, state: Any, tokens: Integers) -> Step:
        return self.stepper.step(state, np.where(tokens == END, self.opening[-1], tokens))

    def select(self, state: Any, rows: Integers) -> Any:
        return self.stepper.select(state, rows)


def _text(text: str) -> str:
    if not isinstance(text, str):
        raise OptionError(f"The text is a {type(text).__name__}. Give a string.")
    return text
