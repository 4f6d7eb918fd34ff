"""What a model stores beside its weights: its owner's replies, and what it was told since."""

from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import safetensors.numpy

from .. import folder
from ..text.forgotten import Forgotten
from ..text.manner import Manner
from .bank import Bank


class Notes(msgspec.Struct, frozen=True):
    encoder: int = 0  # the checksum of the one that made the vectors
    manner: Manner | None = None  # of the owner of a chat export
    borrows: bool = False  # the starter's replies
    foreign: bool = False  # to the encoder, so that its vectors are sketches of spelling
    questions: list[str] = []  # one for each taught reply
    threshold: float = 0.0  # below which a list of questions declines
    forgotten: Forgotten = Forgotten()


@dataclass(frozen=True)
class Memory:
    notes: Notes = field(default_factory=Notes)
    own: Bank = field(default_factory=Bank.empty)
    taught: Bank = field(default_factory=Bank.empty)

    @staticmethod
    def of(parts: folder.Parts) -> "Memory":
        if folder.MEMORY not in parts:
            return Memory()
        arrays = safetensors.numpy.load(parts[folder.MEMORY])
        own, taught = (Bank(arrays[f"{x}.codes"], arrays[f"{x}.text"]) for x in ("own", "taught"))
        notes = msgspec.json.decode(arrays["notes"].tobytes(), type=Notes)
        return Memory(notes, own, taught)

    def serialised(self) -> bytes:
        starter = folder.read_manifest(folder.STARTER)
        notes = msgspec.structs.replace(self.notes, encoder=starter.checksums[folder.SENTENCES])
        arrays: dict[str, np.ndarray] = {
            "notes": np.frombuffer(msgspec.json.encode(notes), np.uint8)
        }
        for name, bank in (("own", self.own), ("taught", self.taught)):
            arrays |= {f"{name}.codes": bank.codes, f"{name}.text": bank.text}
        return safetensors.numpy.save(arrays)

    def taught_pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.notes.questions, self.taught.texts(), strict=True))

    def noting(self, **changes: object) -> "Memory":
        return replace(self, notes=msgspec.structs.replace(self.notes, **changes))

    def without_taught(self, goes: list[bool]) -> "Memory":
        kept = np.flatnonzero(np.logical_not(goes))
        noted = self.noting(questions=[self.notes.questions[row] for row in kept])
        return replace(noted, taught=self.taught[kept])

    def with_taught(self, questions: list[str], replies: Bank) -> "Memory":
        noted = self.noting(questions=self.notes.questions + questions)
        return replace(noted, taught=self.taught + replies)
