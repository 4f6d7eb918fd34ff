"""Everything that a run needs to go on as if it had never stopped, in one file."""

import zlib
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ... import folder
from ...config import Config
from ...errors import ModelError


class Point(msgspec.Struct):
    """One validation."""

    step: int
    seconds: float
    epochs: float
    validation: float  # nats a token
    bits_per_byte: float | None
    figures: dict[str, float]  # the objective's, since the point before
    samples: list[str]


class Run(msgspec.Struct, kw_only=True):
    """What was asked for, and how far it has come.

    There is no random state to keep: all noise is drawn from the seed and the step.
    """

    format: int = folder.FORMAT
    config: Config
    objective: str = "likelihood"
    seed: int = 0
    options: dict[str, Any] = {}  # the request's
    fingerprint: int = 0  # of the data
    replacing: bool = False  # a model that is to answer until this run has finished
    minutes: float | None  # exactly one of these two is set
    epochs: int | None
    origin: str = "scratch"  # or "starter", or "model"
    voices: list[str] = []
    inherited: folder.Phrases = msgspec.field(default_factory=folder.Phrases)
    epoch: int = 0
    update: int = 0  # within the epoch
    epochs_done: float = 0.0
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0  # spent on updates and validations
    progress: float = 0.0  # from 0 to 1: the learning rate and the validations follow it
    sums: list[list[float]] = []  # of the objective's figures, since the last point
    history: list[Point] = []

    @property
    def best(self) -> Point:
        """Return the point whose weights are kept."""
        if self.config.training.keep == "last":
            return self.history[-1]
        return min(self.history, key=lambda point: point.validation)

    def summary(self) -> dict[str, Any]:
        """Return what a model's folder records of its training: figures, and no text."""
        history = [msgspec.structs.asdict(point) for point in self.history]
        for point in history:
            del point["samples"]
        kept = ("origin", "objective", "seed", "options", "fingerprint", "tokens", "seconds")
        facts = {name: getattr(self, name) for name in kept}
        facts["budget"] = [self.minutes, self.epochs]
        return {**facts, "kept_step": self.best.step, "history": history}


class Checkpoint(msgspec.Struct):
    run: Run
    tokenizers: list[bytes]
    tensors: dict[str, Tensor]

    def save(self, output: Path) -> None:
        tensors, seen = {}, set()
        for name, tensor in self.tensors.items():
            # Tied weights share their memory, and the format forbids that.
            memory = tensor.untyped_storage().data_ptr()
            tensors[name] = tensor.to("cpu", copy=memory in seen).contiguous()
            seen.add(memory)
        metadata = {
            "run": msgspec.json.encode(self.run).decode(),
            "tokenizers": msgspec.json.encode(self.tokenizers).decode(),
        }
        metadata["checksum"] = _checksum(metadata, tensors)
        folder.write(output, {folder.CHECKPOINT: safetensors.torch.save(tensors, metadata)})

    @classmethod
    def load(cls, output: Path) -> "Checkpoint":
        path = output / folder.CHECKPOINT
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
            run = folder.decode_versioned(metadata["run"], Run, path)
            tensors = safetensors.torch.load(path.read_bytes())
            has_checksum = run.format >= 3 or "checksum" in metadata
            if has_checksum and metadata["checksum"] != _checksum(metadata, tensors):
                raise ValueError("its checksum is wrong")
            return cls(run, msgspec.json.decode(metadata["tokenizers"], type=list[bytes]), tensors)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(
                f"{path} is damaged ({error}). Restore it from a copy, or start afresh with "
                "--overwrite instead of --resume."
            ) from None


def _checksum(metadata: dict[str, str], tensors: dict[str, Tensor]) -> str:
    checksum = zlib.crc32((metadata["run"] + metadata["tokenizers"]).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return str(checksum)
