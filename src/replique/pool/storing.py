"""Turning pairs of texts into a bank."""

from collections.abc import Sequence

import numpy as np

from ..parallel import cores, spread
from ..text.codec import Prompt
from ..text.grams import sketch
from .bank import SIZE, Bank
from .encoder import SentenceEncoder
from .reading import key, read


def bank_of(
    encoder: SentenceEncoder, pairs: Sequence[tuple[str, str]], by_spelling: bool = False
) -> Bank:
    def vectors(pair: tuple[str, str]) -> np.ndarray:
        if by_spelling:
            return np.stack([sketch(text, SIZE) for text in pair])
        return np.stack([key(read(encoder, Prompt(pair[0]))), encoder(pair[1]).reply])

    parts = [Bank.empty()]
    for at in range(0, len(pairs), 20_000):  # in parts, since a vector is large until it is coded
        some = pairs[at : at + 20_000]
        parts.append(Bank.of([x for _, x in some], *np.stack(spread(vectors, some, cores()), 1)))
    return sum(parts[1:], parts[0])


def is_foreign(encoder: SentenceEncoder, texts: Sequence[str]) -> bool:
    """Say whether most of the texts are in a language that the encoder does not know."""
    worded = [text for text in texts if len(text) > 12] or texts
    sample = worded[:: len(worded) // 100 + 1]
    return 2 * sum(read(encoder, Prompt(text)).foreign for text in sample) > len(sample)
