"""What a run was asked for, checked before anything slow happens."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..corpus import Corpus
from ..errors import RepliqueError


@dataclass(frozen=True, kw_only=True)
class Request:
    """What every kind of model is asked."""

    output: Path
    minutes: float | None = None
    epochs: int | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the preset's settings
    seed: int = 0
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False
    watch: Callable[[Any], None] = lambda trainer: None  # before the first update, and after each
    began: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.minutes is not None and self.epochs is not None:
            raise RepliqueError("Both --minutes and --epochs were given. Choose one.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise RepliqueError(f"--minutes is {self.minutes}. Give a number above 0.")
        if self.epochs is not None and not (isinstance(self.epochs, int) and self.epochs > 0):
            raise RepliqueError(f"--epochs is {self.epochs}. Give a whole number above 0.")
        if not 0 <= self.seed < 2**63:
            raise RepliqueError(f"--seed is {self.seed}. Give a whole number from 0 to 2^63 - 1.")
        if self.resume and self.overwrite:
            raise RepliqueError("--resume keeps a run and --overwrite replaces it. Choose one.")

    @property
    def device(self) -> str:
        """The one setting that is needed before the preset can be made."""
        training = self.changes.get("training")
        return training.get("device", "auto") if isinstance(training, Mapping) else "auto"


@dataclass(frozen=True, kw_only=True)
class PairsRequest(Request):
    """What `replique.train` is asked."""

    read: Callable[[], tuple[Corpus, Corpus | None]]  # the source, and the validation pairs if any
    preset: str = "default"
    task: str = "chat"
    objective: str = "likelihood"
    start_from: str | Path | None = None  # "scratch", "starter" or a folder; None chooses

    def __post_init__(self) -> None:
        super().__post_init__()
        choose("preset", self.preset, "default", "word2word", "word2char", "char2char")
        choose("task", self.task, "chat", "translate")
        choose("objective", self.objective, "likelihood", "adversarial")
        if self.objective == "adversarial" and self.start_from in (None, "scratch"):
            raise RepliqueError("Adversarial training needs a trained model. Name one with --from.")


def choose(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise RepliqueError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
