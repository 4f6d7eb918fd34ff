"""What `replique.train` was asked for, checked before anything slow happens."""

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
    read: Callable[[], tuple[Corpus, Corpus | None]]  # the source, and the validation pairs if any
    output: Path
    minutes: float | None
    epochs: int | None
    preset: str
    task: str
    objective: str
    changes: Mapping[str, Any]  # to the preset's settings
    start_from: Path | None
    seed: int
    resume: bool
    overwrite: bool
    quiet: bool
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
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise RepliqueError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
        if self.objective == "adversarial" and not self.start_from:
            raise RepliqueError("Adversarial training needs a trained model. Name one with --from.")

    @property
    def budget(self) -> tuple[float | None, int | None]:
        """Return the minutes or the epochs. On little data, `max_epochs` ends a run far sooner."""
        return self.minutes or (None if self.epochs else 9.5), self.epochs

    @property
    def device(self) -> str:
        """The one setting that is needed before the preset can be made."""
        training = self.changes.get("training")
        return training.get("device", "auto") if isinstance(training, Mapping) else "auto"


CHOICES = {
    "preset": ("default", "word2word", "word2char", "char2char"),
    "task": ("chat", "translate"),
    "objective": ("likelihood", "adversarial"),
}
