"""What one kind of model brings to the job that trains them all."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .loop import Trainer


@dataclass(kw_only=True)
class Course:
    trainer: Trainer
    kind: str  # for the manifest
    network: str  # in words: "2 GRU layers of 256"
    count: int
    unit: str  # of the count: "pairs"
    tokenizers: list[bytes] = field(default_factory=list)
    polish: Callable[[], object] = lambda: None  # a last change to the best weights
    parts: Callable[[], dict[str, bytes]] = dict  # files beside the weights and the tokenizers
    heat_maps: Callable[[], list[dict[str, Any]]] = list
    command: str = ""  # that tries the model out
