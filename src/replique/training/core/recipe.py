"""What one kind of model brings to the job that trains them all."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from .checkpoint import Checkpoint
from .loop import Trainer


@dataclass(kw_only=True)
class Setup:
    """A run that is ready to train, and what to write when it has."""

    trainer: Trainer
    kind: str  # for the manifest
    network: str  # in words: "2 GRU layers of 256"
    count: int
    unit: str  # of the count: "pairs"
    sources: list[str] = field(default_factory=list)  # their formats
    tokenizers: list[bytes] = field(default_factory=list)
    finalise: Callable[[], object] = lambda: None  # a last change to the best weights
    parts: Callable[[], dict[str, bytes]] = dict  # files beside the weights and the tokenizers
    heat_maps: Callable[[], list[dict[str, Any]]] = list
    command: str = ""  # that tries the model out


class Recipe(Protocol):
    """It has read its data. Whether the run is a new one or a saved one is the job's to decide."""

    unit: str  # of the data: "pairs"
    fingerprint: int  # of the data

    def plan(self) -> Checkpoint:
        """Choose a new run's budget, settings and tokens: a checkpoint with no tensors yet."""

    def build(self, start: Checkpoint) -> Setup:
        """Build the network and its trainer. The job then loads the tensors, if there are any."""
