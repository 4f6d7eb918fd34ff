"""The training loop: update, validate now and then, and know when to stop."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ...config import Config
from ...errors import TrainingError
from ...nn.backend import has_bfloat16
from ...nn.dropout import noise_from
from .checkpoint import Point, Run
from .objectives import Likelihood
from .optimizer import optimizers
from .workers import Gradients, Workers

WARM_UP_STEPS = 20
RECENCY = 20  # the average looks back over about a twentieth of the steps


class Diverged(TrainingError):
    pass


class Dataset(Protocol):
    """What a network learns from. A shard is one worker's part of an update, and has `tokens`."""

    def epoch(self, config: Config, random: np.random.Generator, /) -> list[list[Any]]:
        """Return an epoch's updates, each a list of shards."""

    def batch(self, shard: Any, device: torch.device) -> Any:
        """Return what the objective takes."""

    def trial(self) -> Any:
        """Return a tiny shard that changes nothing, to compile the kernels on."""


class Validator(Protocol):
    """How a network does on held-out data."""

    prompts: list[str]  # of the samples
    guessing: float  # the training loss of a network that knows nothing

    def loss(
        self, network: Any, workers: Workers, precision: Callable[[], torch.autocast]
    ) -> tuple[float, float | None]:
        """Return the figure to minimise and, where that means something, bits a byte."""

    def samples(self, network: Any) -> list[str]: ...


class Trainer(nn.Module):
    """Its `state_dict` and its `run` are all the state that there is."""

    def __init__(
        self,
        run: Run,
        objective: Likelihood,
        examples: Dataset,
        validation: Validator,
        workers: Workers,
    ) -> None:
        super().__init__()
        self.run, self.config = run, run.config.training
        self.examples, self.validation, self.workers = examples, validation, workers
        self.objective = objective.to(workers.device)
        # The weights that are validated and kept are an average over the last few percent of the
        # steps. That removes the noise of a high learning rate, wherever a run is stopped.
        self.average = copy.deepcopy(objective.network).eval()
        self.best = copy.deepcopy(objective.network).eval()
        self.optimizers = optimizers(objective, self.config)
        precision = self.config.precision
        self.in_bfloat16 = (
            has_bfloat16(workers.device) if precision == "auto" else precision == "bfloat16"
        )
        workers.start(objective, self.config.shards)

    def steps(self, deadline: float) -> Iterator[None]:
        """Train, yielding after each update, until the run is over or the caller stops asking."""
        run, began = self.run, time.monotonic()
        first_progress, first_seconds = run.progress, run.seconds
        while run.progress < 1:
            updates = self.examples.epoch(run.config, np.random.default_rng([run.seed, run.epoch]))
            for shards in updates[run.update :]:
                self.update(shards)
                finished, run.update = divmod(run.update + 1, len(updates))
                run.epoch += finished
                run.epochs_done = run.epoch + run.update / len(updates)
                progress = run.epochs_done / (run.epochs or self.config.max_epochs)
                if run.minutes:
                    spent = (time.monotonic() - began) / max(deadline - began, 1e-9)
                    progress = max(progress, first_progress + (1 - first_progress) * spent)
                passed = int(run.progress * self.config.validations)
                run.progress = self.workers.agree(min(progress, 1))
                run.seconds = first_seconds + time.monotonic() - began
                if int(run.progress * self.config.validations) > passed:
                    self.validate()
                    if self.workers.agree(self.stalled()):
                        run.progress = 1
                yield
                if run.progress >= 1:
                    return

    def compile_kernels(self) -> float:
        """Take a tiny shard there and back, to compile what is not cached. Return the seconds."""
        began = time.monotonic()
        self._try_out()
        return time.monotonic() - began

    def take_turns_if_needed(self) -> None:
        """Threads would race for PyTorch's one generator, and for batch norm's running means."""
        if self._try_out():
            self.workers.take_turns()

    def _try_out(self) -> bool:
        """Run a tiny shard, and undo it. Say whether it changed a buffer or drew from PyTorch."""
        buffers = list(self.objective.buffers())
        before = [buffer.clone() for buffer in buffers]
        self._gradients([self.examples.trial()])
        unused = torch.Generator().manual_seed(torch.initial_seed())
        drew = not torch.equal(torch.get_rng_state(), unused.get_state())
        changed = not all(map(torch.equal, buffers, before))
        for buffer, old in zip(buffers, before, strict=True):
            buffer.copy_(old)
        return drew or changed

    def _gradients(self, shards: list[Any]) -> tuple[Gradients, Tensor]:
        run, device = self.run, self.workers.device

        def task(objective: nn.Module, number: int) -> tuple[Tensor, Tensor]:
            random = np.random.default_rng([run.seed, run.step, number, 1])
            seed = np.random.default_rng([run.seed, run.step, number, 2]).integers(2**63)
            torch.default_generator.manual_seed(int(seed))
            if device.type == "cuda":
                torch.cuda.manual_seed(int(random.integers(2**63)))
            batch = self.examples.batch(shards[number], device)
            with noise_from(random), self._precision():
                loss, figures = objective(batch, run.progress, random)
            # One divisor for every shard of every update, so that each token weighs the same.
            return loss / self.config.batch_tokens, figures

        return self.workers.gradients(task, len(shards))

    def _precision(self) -> torch.autocast:
        # No cache: a weight first cast while drawing replies would stay cut off from its gradient.
        device = self.workers.device.type
        return torch.autocast(device, torch.bfloat16, self.in_bfloat16, cache_enabled=False)

    def update(self, shards: list[Any]) -> None:
        run, device = self.run, self.workers.device
        gradients, figures = self._gradients(shards)
        paired = zip(self.optimizers, gradients, strict=True)
        moving = [(optimizer, gradient) for optimizer, gradient in paired if gradient is not None]
        moving.sort(key=lambda pair: -pair[1].numel())  # the large first, so threads end together
        norm = math.sqrt(sum(self.workers.map(lambda pair: _squared_norm(pair[1]), moving)))
        self._check(math.isfinite(norm + float(figures.sum())))

        shrink = torch.tensor(max(1.0, norm / self.config.clip), device=device)
        rate = self.config.learning_rate * min((run.step + 1) / WARM_UP_STEPS, 1 - run.progress)
        self.workers.map(lambda pair: pair[0](pair[1], rate, shrink), moving)
        share = RECENCY / (run.step + RECENCY)
        weights = zip(self.average.parameters(), self.objective.network.parameters(), strict=True)
        self.workers.map(lambda pair: pair[0].data.lerp_(pair[1].data, share), weights)
        run.step, run.tokens = run.step + 1, run.tokens + sum(shard.tokens for shard in shards)
        run.sums = (figures.double().cpu().numpy() + (run.sums or 0)).tolist()

    def validate(self) -> None:
        run, network = self.run, self.average
        for kept, buffer in zip(network.buffers(), self.objective.network.buffers(), strict=True):
            kept.copy_(buffer)
        torch.default_generator.manual_seed(run.seed)
        sums = zip(self.objective.figures, run.sums, strict=True)
        figures = {name: total / count for name, (total, count) in sums if count}
        loss, bits_per_byte = self.validation.loss(network, self.workers, self._precision)
        self._check(math.isfinite(loss) and figures["training"] < 3 * self.validation.guessing)
        (samples,) = self.workers.map(self.validation.samples, [network])
        point = Point(run.step, run.seconds, run.epochs_done, loss, bits_per_byte, figures, samples)
        run.sums = []
        run.history.append(point)
        if run.best is point:
            self.best.load_state_dict(network.state_dict())

    def stalled(self) -> bool:
        """Say whether validation has stayed worse than its best for too long."""
        since = [point for point in self.run.history if point.step > self.run.best.step]
        return 0 < self.config.patience <= len(since)

    def _check(self, healthy: bool) -> None:
        if not healthy:
            raise Diverged(
                f"The loss diverged at step {self.run.step + 1}. Train again with a learning_rate "
                f"below {self.config.learning_rate:g} in the [training] section of --config."
            )


def _squared_norm(gradient: Tensor) -> float:
    return float(gradient.flatten() @ gradient.flatten())
