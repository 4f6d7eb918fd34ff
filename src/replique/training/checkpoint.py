"""Everything that a run needs to go on as if it had never stopped, in one file."""

from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from .. import folder
from ..config import Config, changed
from ..errors import RepliqueError
from .request import Request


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
    seed: int
    fingerprint: int  # of the data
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

    def check_same(self, request: Request, fingerprint: int, unit: str) -> None:
        """Refuse to resume with other data, another budget or other settings."""
        if fingerprint != self.fingerprint:
            raise RepliqueError(
                f"The run in {request.output} began on other {unit}. Give it the same sources and "
                "options, or start afresh with --overwrite."
            )
        budgets = (None, None), (self.minutes, self.epochs)
        same_budget = (request.minutes, request.epochs) in budgets
        if not same_budget or changed(self.config, request.changes) != self.config:
            budget = f"--epochs {self.epochs}" if self.epochs else f"--minutes {self.minutes:g}"
            raise RepliqueError(
                f"The run in {request.output} began with {budget} and its own settings. Resume it "
                "without changing them, or start afresh with --overwrite."
            )

    def summary(self) -> dict[str, Any]:
        """Return what a model's folder records of its training: figures, and no text."""
        history = [msgspec.structs.asdict(point) for point in self.history]
        for point in history:
            del point["samples"]
        kept = ("origin", "objective", "seed", "tokens", "seconds")
        facts = {name: getattr(self, name) for name in kept}
        return {**facts, "kept_step": self.best.step, "history": history}


class Checkpoint(msgspec.Struct):
    run: Run
    tokenizers: list[bytes]
    tensors: dict[str, Tensor]

    def save(self, output: Path) -> None:
        # Copies, since tied weights share their memory and the format forbids that.
        tensors = {
            name: tensor.to("cpu", copy=True).contiguous() for name, tensor in self.tensors.items()
        }
        metadata = {
            "run": msgspec.json.encode(self.run).decode(),
            "tokenizers": msgspec.json.encode(self.tokenizers).decode(),
        }
        folder.write(output, {folder.CHECKPOINT: safetensors.torch.save(tensors, metadata)})

    @classmethod
    def load(cls, output: Path) -> "Checkpoint":
        path = output / folder.CHECKPOINT
        try:
            with safe_open(path, "pt") as file:
                run = folder.decode_versioned(file.metadata()["run"], Run, path)
                tokenizers = msgspec.json.decode(file.metadata()["tokenizers"], type=list[bytes])
            return cls(run, tokenizers, safetensors.torch.load(path.read_bytes()))
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise folder.damaged(path, str(error)) from None
