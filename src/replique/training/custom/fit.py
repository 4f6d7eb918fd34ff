"""Training any network on the one loop, with its budgets, checkpoints and report."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from ... import folder
from ...config import Config, changed
from ...errors import ModelError, OptionError
from ...keywords import TrainingOptions
from ...nn.weights import fill
from ...text.ragged import Integers
from ..core.checkpoint import Checkpoint, Run
from ..core.job import run_job
from ..core.loop import Trainer
from ..core.objectives import Likelihood, tally
from ..core.recipe import Setup
from ..core.request import Request
from ..core.workers import Workers

N = TypeVar("N", bound=nn.Module)
MakeBatch = Callable[[Integers, np.random.Generator], tuple[Any, ...]]
# The fused kernels know bfloat16 and float32, but a network of any other layers may not.
DEFAULTS = {"optimizer": "soap", "patience": 0, "precision": "float32", "device": "cpu"}


def fit(
    network: N,
    count: int,
    batch: MakeBatch,
    validate: Callable[[N], float],
    output: str | Path,
    *,
    minutes: float | None = None,
    epochs: int | None = None,
    batch_size: int = 64,
    files: Mapping[str, bytes] | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Unpack[TrainingOptions],
) -> N:
    """Train on `count` items, write the best weights to the folder `output`, and load them.

    `batch(numbers, random)` returns the network's arguments for those items, and the network
    returns one loss for each. `validate(network)` returns a figure for which lower is better.
    `files`, such as a vocabulary, are saved beside the weights. Other keywords are
    [training] settings.
    """
    if minutes is None and epochs is None:
        raise OptionError("fit needs a budget. Give it `minutes` or `epochs`.")
    training = {**DEFAULTS, "max_epochs": 1e6, "batch_tokens": batch_size, **settings}
    request = Request(
        output=Path(output).expanduser(),
        minutes=minutes,
        epochs=epochs,
        changes={"training": training},
        given={"seed": seed},
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
    )

    parts = _Losses(network), _Items(count, batch), _Figure(validate)
    run_job(
        request, lambda request, workers, _: _Recipe(request, workers, *parts, dict(files or {}))
    )
    return restore(network, request.output)


def restore(network: N, path: str | Path) -> N:
    """Load what `fit` wrote into a network of the same shape, and switch its dropout off."""
    path = Path(path).expanduser()
    weights = folder.read_part(path, folder.read_manifest(path, "custom"), folder.WEIGHTS)
    try:
        fill(network, weights)
    except (KeyError, RuntimeError):
        raise ModelError(
            f"{path} holds another network than this {type(network).__name__}. Name its own folder."
        ) from None
    return network.eval()


class _Losses(Likelihood):
    def forward(
        self, batch: Any, progress: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        losses = self.network.train()(*batch)
        return losses.sum(), tally(losses.sum(), len(losses))


class _Shard(NamedTuple):
    numbers: Integers
    seed: int

    @property
    def tokens(self) -> int:
        return len(self.numbers)


class _Items(NamedTuple):
    total: int
    make: MakeBatch

    def epoch(self, config: Config, random: np.random.Generator) -> list[list[_Shard]]:
        size, shards = config.training.batch_tokens, config.training.shards
        updates = np.array_split(random.permutation(self.total), self.total // size or 1)
        return [
            [
                _Shard(part, int(random.integers(2**63)))
                for part in np.array_split(update, min(shards, len(update)))
            ]
            for update in updates
        ]

    def batch(self, shard: _Shard, device: torch.device) -> list[Any]:
        return list(self.make(shard.numbers, np.random.default_rng(shard.seed)))

    def trial(self) -> _Shard:
        return _Shard(np.arange(2) % self.total, 0)


class _Recipe:
    unit = "items"

    def __init__(
        self,
        request: Request,
        workers: Workers,
        losses: _Losses,
        items: _Items,
        figure: "_Figure",
        files: dict[str, bytes],
    ) -> None:
        self.request, self.fingerprint, self.files = request, items.total, files
        self.trainer = partial(
            Trainer, objective=losses, examples=items, validation=figure, workers=workers
        )

    def plan(self) -> Checkpoint:
        request, config = self.request, changed(Config(), self.request.changes)
        return Checkpoint(
            Run(config=config, minutes=request.minutes, epochs=request.epochs), [], {}
        )

    def build(self, start: Checkpoint) -> Setup:
        trainer = self.trainer(start.run)
        trainer.take_turns_if_needed()
        return Setup(
            trainer=trainer,
            kind="custom",
            network=type(trainer.best).__name__,
            count=self.fingerprint,
            unit=self.unit,
            parts=lambda: self.files,
        )


class _Figure:
    def __init__(self, validate: Callable[[Any], float]) -> None:
        self.validate, self.guessing = torch.no_grad()(validate), math.inf
        self.prompts: list[str] = []

    def loss(self, network: nn.Module, workers: Workers, precision: Any) -> tuple[float, None]:
        return float(workers.map(self.validate, [network])[0]), None

    def samples(self, network: nn.Module) -> list[str]:
        return []
