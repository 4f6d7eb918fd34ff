"""N-grams with interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), in arrays.

The n-grams of each order are numbered by sorting. One's key is `context · V + token`, where the
context is the number of the shorter n-gram before its last token. So any order fits an integer,
and the followers of a context are neighbours.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ..decoding.stepper import Floats, Step, Tokens
from ..text.ragged import Integers
from ..text.tokenizer import END, REVERSE, UNPROMPTED

ABSENT = -1


class Order(NamedTuple):
    """p(token | context) = weight of the n-gram + backoff of the context · p(token | shorter)"""

    keys: Integers  # [n-grams], sorted
    weights: Floats  # [n-grams]
    backoffs: Floats  # [contexts]

    def find(self, contexts: Integers, tokens: Integers, vocabulary: int) -> Integers:
        """Return the number of each n-gram, or ABSENT."""
        wanted = contexts * vocabulary + tokens
        places = self.keys.searchsorted(wanted).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == wanted, places, ABSENT)


class KneserNey:
    """A language model, and a stepper. No context reaches back past a `boundary` token."""

    def __init__(self, orders: Sequence[Order], boundary: int | None = None) -> None:
        self.orders, self.boundary, self.vocabulary = orders, boundary, len(orders[0].keys)
        self.uniform = np.ones(self.vocabulary)
        self.uniform[[END, REVERSE, UNPROMPTED]] = 0  # no text holds these
        self.uniform /= self.uniform.sum()

    @classmethod
    def count(
        cls, stream: Integers, vocabulary: int, order: int, boundary: int | None = None
    ) -> "KneserNey":
        """Learn to predict each token of the stream but the first."""
        orders, contexts = [], 1
        for keys, counts in _counts(stream.astype(np.int64), vocabulary, order, boundary):
            discounts, owners = _discounts(counts)[counts.clip(max=3)], keys // vocabulary
            totals, freed = (np.bincount(owners, x, contexts) for x in (counts, discounts))
            backoffs = np.divide(freed, totals, out=np.ones(contexts), where=totals > 0)
            weights = (counts - discounts) / totals[owners]
            orders.append(Order(keys, weights.astype(np.float32), backoffs.astype(np.float32)))
            contexts = len(keys)
        return cls(orders, boundary)

    def log_probs(self, stream: Integers) -> Floats:
        """Return log p of each token but the first."""
        grams, tokens = stream.astype(np.int64), stream[1:]
        chances = self._unigrams()[tokens]
        for length, order in enumerate(self.orders[1:], 1):
            contexts = _contexts(grams, stream, length, self.boundary)[:-1]
            found = order.find(contexts, tokens, self.vocabulary)
            chances *= np.where(contexts == ABSENT, 1, order.backoffs[contexts])
            chances += np.where(found == ABSENT, 0, order.weights[found])
            grams = np.append(ABSENT, found)
        return np.log(chances)

    def mean_log_prob(self, stream: Integers) -> float:
        return float(self.log_probs(stream).mean(dtype=np.float64))

    def start(self, prompts: Sequence[Tokens]) -> Integers:
        """A state [P, K, orders] holds the numbers of the n-grams that end at the last token."""
        return np.full((len(prompts), 1, len(self.orders)), ABSENT)

    def step(self, state: Integers, tokens: Integers) -> Step:
        grams, size = np.empty_like(state), self.vocabulary
        grams[..., 0] = tokens
        chances = np.tile(self._unigrams(), (*tokens.shape, 1))
        for length, order in enumerate(self.orders[1:], 1):
            found = order.find(state[..., length - 1], tokens, size)
            grams[..., length] = _contexts(found, tokens, length + 1, self.boundary)
            for place in zip(*np.nonzero(grams[..., length - 1] != ABSENT), strict=True):
                context = grams[place][length - 1]
                span = slice(*order.keys.searchsorted([context * size, (context + 1) * size]))
                chances[place] *= order.backoffs[context]
                chances[place][order.keys[span] % size] += order.weights[span]
        return Step(np.log(chances + 1e-30).astype(np.float32), grams)

    def select(self, state: Integers, rows: Integers) -> Integers:
        return state.reshape(-1, state.shape[-1])[rows]

    def serialised(self) -> bytes:
        named = [order._asdict().items() for order in self.orders]
        return safetensors.numpy.save(
            {f"{name}.{n}": array for n, arrays in enumerate(named) for name, array in arrays}
        )

    @classmethod
    def load(cls, serialised: bytes, boundary: int | None) -> "KneserNey":
        arrays = safetensors.numpy.load(serialised)
        lengths = range(len(arrays) // len(Order._fields))
        return cls([Order(*(arrays[f"{f}.{n}"] for f in Order._fields)) for n in lengths], boundary)

    def _unigrams(self) -> Floats:
        return self.orders[0].weights + self.orders[0].backoffs[0] * self.uniform


def _contexts(grams: Integers, tokens: Integers, length: int, boundary: int | None) -> Integers:
    """Return the n-grams that end at each token, as far as they may serve as contexts."""
    return grams if length == 1 else np.where(tokens == boundary, ABSENT, grams)


def _counts(
    stream: Integers, vocabulary: int, order: int, boundary: int | None
) -> Iterator[tuple[Integers, Integers]]:
    """Yield each order's keys and counts.

    Below the top order, the count is Kneser and Ney's: how many different tokens came before.
    "Francisco" is common, but it is a bad guess after a new word, since it only follows "San".
    """
    keys, grams = np.arange(vocabulary), stream  # grams[t] numbers the n-gram that ends at t
    for length in range(1, order):
        contexts, ending = _contexts(grams, stream, length, boundary)[:-1], grams[1:]
        if not (extends := contexts != ABSENT).any():
            break
        longer, numbers = np.unique((contexts * vocabulary + stream[1:])[extends], False, True)
        suffixes = np.empty_like(longer)
        suffixes[numbers] = ending[extends]
        first = ending[~extends & (ending != ABSENT)]  # nothing came before, so each time counts
        yield keys, np.bincount(np.concatenate([suffixes, first]), minlength=len(keys))
        keys, grams = longer, np.full_like(stream, ABSENT)
        grams[1:][extends] = numbers
    yield keys, np.bincount(grams[1:][grams[1:] != ABSENT], minlength=len(keys))


def _discounts(counts: Integers) -> Floats:
    """Return what is taken off a count of 0, 1, 2, and 3 or more."""
    having = np.bincount(counts.clip(max=5), minlength=6)[1:5]  # n₁ to n₄
    if having.all():
        ranks, y = np.arange(1, 4), having[0] / (having[0] + 2 * having[1])
        discounts = ranks - (ranks + 1) * y * having[1:] / having[:-1]
        if (discounts > 0).all():
            return np.append(0, discounts)
    return np.array([0, 0.5, 1, 1.5])  # too little text to estimate them from
