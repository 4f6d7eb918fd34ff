"""What a run was asked for, checked before anything slow happens."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ...errors import OptionError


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
    device: str | None = None  # before that of the settings; a run may be resumed on another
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
            raise OptionError("Both --minutes and --epochs were given. Choose one.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise OptionError(f"--minutes is {self.minutes}. Give a number above 0.")
        if self.epochs is not None and not (isinstance(self.epochs, int) and self.epochs > 0):
            raise OptionError(f"--epochs is {self.epochs}. Give a whole number above 0.")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"--seed is {self.seed}. Give a whole number from 0 to 2^63 - 1.")
        choose("device", self.wanted_device, "auto", "cpu", "cuda")

    @property
    def wanted_device(self) -> str:
        """The one setting that is needed before the preset can be made."""
        training = self.changes.get("training")
        configured = training.get("device") if isinstance(training, Mapping) else None
        return self.device or configured or "auto"


def choose(name: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise OptionError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
