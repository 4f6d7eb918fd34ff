"""The chooser: a small network that has learned how readers rate replies."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load

from .. import folder
from ..decoding.candidate import Origin
from ..decoding.stepper import Floats
from ..runtime.session import InferenceSession, session
from .bank import Bank, Neighbours, as_stored
from .encoder import SentenceEncoder
from .evidence import Evidence, gather
from .reading import Reading

NEIGHBOURS = 48
EARLIER = 0.3  # the weight of the earlier turns in finding


class Offer(NamedTuple):
    """A reply that a source puts forward."""

    text: str
    source: Origin
    vector: Floats | None = None  # if the source has it already
    bonus: float = 0.0  # to its score


class Chooser:
    """It comes with the starter, as do the encoder and the banks that its evidence is from."""

    def __init__(self, parts: folder.Parts) -> None:
        self.parts = parts
        self.encoder = SentenceEncoder(parts[folder.SENTENCES], parts[folder.PIECES])
        self.bank = cache(lambda name: Bank(**load(parts[folder.BANK.format(name)])))

    @cached_property
    def _network(self) -> InferenceSession:
        return session(self.parts[folder.CHOOSER])

    def neighbours(self, reading: Reading, count: int = NEIGHBOURS) -> Neighbours:
        wanted = reading.message + EARLIER * reading.earlier
        return self.bank(reading.language).nearest(reading.message, wanted, count)

    def evidence(self, reading: Reading, near: Neighbours, offers: Sequence[Offer]) -> Evidence:
        tokens = [self.encoder.tokenizer.encode(offer.text) for offer in offers]
        vectors = [
            as_stored(self.encoder(text).reply) if vector is None else vector
            for text, _, vector, _ in offers
        ]
        return gather(reading, near, tokens, np.stack(vectors))

    def rate(self, evidence: Evidence) -> Floats:
        """Return [K, 2]: each reply's chance of being rated sensible, and specific as well."""
        return self._network.run(None, evidence._asdict())[0]


@cache
def starters_chooser() -> Chooser:
    """Return the one that every model shares."""
    return Chooser(folder.Parts(folder.STARTER, folder.read_manifest(folder.STARTER, "seq2seq")))
