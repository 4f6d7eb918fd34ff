"""What search needs of a model, and the steppers that are made of two."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..text.ragged import Integers
from ..text.tokenizer import UNPROMPTED

Floats = NDArray[np.floating]
Tokens = Sequence[int]


class Step(NamedTuple):
    scores: Floats  # [P, K, V]: log-probabilities of the next token; the caller may overwrite them
    state: Any
    attention: Floats | None = None  # [P, K, S]
    bias: Floats | None = None  # [P, K, V]: sways what sampling draws, but is no part of a score


class Stepper(Protocol):
    """Advances K hypotheses for each of P prompts. States are never changed in place."""

    def start(self, prompts: Sequence[Tokens]) -> Any:
        """Return the state before the first token, with one hypothesis a prompt."""

    def step(self, state: Any, tokens: Integers) -> Step:
        """Feed tokens [P, K]. The first to feed is END."""

    def select(self, state: Any, rows: Integers) -> Any:
        """Keep the hypotheses rows [P', K'], numbered p·K + k. Each line is of one prompt."""


def padded_length(length: int) -> int:
    """Return the width that a prompt is padded to.

    Sums round differently over different widths. Batching only prompts of one padded length is
    what keeps a reply from depending, even in its last bit, on its neighbours.
    """
    return max(16, 1 << (length - 1).bit_length())


class Contrast(ABC):
    """A stepper made of two: a model, and a language model that says what is usual anyway."""

    def __init__(self, model: Stepper, language: Stepper) -> None:
        self.model, self.language = model, language

    @abstractmethod
    def weight(self, time: int) -> float:
        """Return how much the language model counts. From the first 0 on, it is not run."""

    @abstractmethod
    def contrast(self, step: Step, usual: Floats, weight: float) -> Step: ...

    def start(self, prompts: Sequence[Tokens]) -> Any:
        return self.model.start(prompts), self.language.start([[UNPROMPTED]] * len(prompts)), 0

    def step(self, state: Any, tokens: Integers) -> Step:
        prompted, unprompted, time = state
        step = self.model.step(prompted, tokens)
        if weight := self.weight(time):
            usual, unprompted, *_ = self.language.step(unprompted, tokens)
            step = self.contrast(step, usual, weight)
        return step._replace(state=(step.state, unprompted, time + 1))

    def select(self, state: Any, rows: Integers) -> Any:
        prompted, unprompted, time = state
        if self.weight(time):
            unprompted = self.language.select(unprompted, rows)
        return self.model.select(prompted, rows), unprompted, time


class AntiLM(Contrast):
    """Scores log p(token | prompt) − strength · decayᵗ · log p(token) (Li et al. 2016).

    The penalty fades because the first words decide whether a reply is a stock one, and because
    penalising the later ones only breaks the grammar.
    """

    def __init__(self, model: Stepper, language: Stepper, strength: float, decay: float) -> None:
        super().__init__(model, language)
        self.strength, self.decay = strength, decay

    def weight(self, time: int) -> float:
        return self.strength * self.decay**time

    def contrast(self, step: Step, usual: Floats, weight: float) -> Step:
        return step._replace(scores=step.scores - weight * usual)

    def ceiling(self, length: int) -> float:
        """Return the most that a reply is likely to gain after `length` tokens.

        No true bound exists. This one allows for a token of p = e⁻²⁰ that the prompt makes sure.
        """
        return 20 * self.weight(length)


class Guided(Contrast):
    """Sways the first draws towards tokens that the prompt makes likelier than they usually are.

    A few such replies are more to the point than dozens of plain ones. The sway is capped, or the
    prompt's rarest word, which gains most, would be in every reply.
    """

    TOKENS, CAP = 6, 1.2  # nats

    def __init__(self, model: Stepper, language: Stepper, strength: float) -> None:
        super().__init__(model, language)
        self.strength = strength

    def weight(self, time: int) -> float:
        return self.strength if time < self.TOKENS else 0

    def contrast(self, step: Step, usual: Floats, weight: float) -> Step:
        return step._replace(bias=weight * np.minimum(step.scores - usual, self.CAP))
