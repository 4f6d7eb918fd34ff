"""What a run was asked for, checked before anything slow happens."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ..corpus import Corpus
from ..errors import RepliqueError


class Clock:
    """When the command began, less any time that it spent waiting for its user."""

    def __init__(self) -> None:
        self.began = time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self.began += time.monotonic() - since


@dataclass(frozen=True, kw_only=True)
class Request:
    """What every kind of model is asked."""

    # The options that shape a run, each with the value that it has unless it is given.
    DEFAULTS: ClassVar[dict[str, Any]] = {"seed": 0}

    output: Path
    minutes: float | None = None
    epochs: int | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the preset's settings
    given: Mapping[str, Any] = field(default_factory=dict)  # of those options; None is not given
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False
    watch: Callable[[Any], None] = lambda trainer: None  # before the first update, and after each
    clock: Clock = field(default_factory=Clock)

    @property
    def options(self) -> dict[str, Any]:
        return self.DEFAULTS | {name: x for name, x in self.given.items() if x is not None}

    @property
    def seed(self) -> int:
        return self.options["seed"]

    def __post_init__(self) -> None:
        if self.minutes is not None and self.epochs is not None:
            raise RepliqueError("Both --minutes and --epochs were given. Choose one.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise RepliqueError(f"--minutes is {self.minutes}. Give a number above 0.")
        if self.epochs is not None and not (isinstance(self.epochs, int) and self.epochs > 0):
            raise RepliqueError(f"--epochs is {self.epochs}. Give a whole number above 0.")
        if not 0 <= self.seed < 2**63:
            raise RepliqueError(f"--seed is {self.seed}. Give a whole number from 0 to 2^63 - 1.")

    @property
    def device(self) -> str:
        """The one setting that is needed before the preset can be made."""
        training = self.changes.get("training")
        return training.get("device", "auto") if isinstance(training, Mapping) else "auto"


@dataclass(frozen=True, kw_only=True)
class PairsRequest(Request):
    """What `replique.train` is asked."""

    # `from` is "scratch", "starter" or a folder; with None, `train` chooses.
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "seed": 0, "preset": "default", "task": "chat", "objective": "likelihood", "from": None,
    }  # fmt: skip

    read: Callable[[], tuple[Corpus, Corpus | None]]  # the source, and the validation pairs if any

    @property
    def preset(self) -> str:
        return self.options["preset"]

    @property
    def task(self) -> str:
        return self.options["task"]

    @property
    def objective(self) -> str:
        return self.options["objective"]

    @property
    def start_from(self) -> str | None:
        return self.options["from"]

    def __post_init__(self) -> None:
        super().__post_init__()
        choose("preset", self.preset, "default", "word2word", "word2char", "char2char")
        choose("task", self.task, "chat", "translate", "faq")
        choose("objective", self.objective, "likelihood", "adversarial")
        if self.objective == "adversarial" and self.start_from in (None, "scratch"):
            raise RepliqueError("Adversarial training needs a trained model. Name one with --from.")


def choose(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise RepliqueError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
