"""The training loop: update, validate now and then, and know when to stop."""

import copy
import math
import time
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import RepliqueError
from ..nn.backend import has_bfloat16
from ..nn.dropout import noise_from
from .batches import Examples, Shard
from .checkpoint import Point, Run
from .objectives import Likelihood
from .optimizer import optimizers
from .validation import Validation
from .workers import Threads

WARM_UP_STEPS = 20
RECENCY = 20  # the average looks back over about a twentieth of the steps


class Trainer(nn.Module):
    """Its `state_dict` and its `run` are all the state that there is."""

    def __init__(
        self,
        run: Run,
        objective: Likelihood,
        examples: Examples,
        validation: Validation,
        workers: Threads,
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
        self.bfloat16 = (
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
                before, run.progress = run.progress, self.workers.agree(min(progress, 1))
                run.seconds = first_seconds + time.monotonic() - began
                if int(before * self.config.validations) < int(
                    run.progress * self.config.validations
                ):
                    self.validate()
                    if self.workers.agree(self.stalled()):
                        run.progress = 1
                yield
                if run.progress >= 1:
                    return

    def update(self, shards: list[Shard]) -> None:
        run, device = self.run, self.workers.device
        tokens = sum(shard.tokens for shard in shards)

        def task(objective: nn.Module, number: int) -> tuple[Tensor, Tensor]:
            random = np.random.default_rng([run.seed, run.step, number, 1])
            if device.type == "cuda":
                torch.cuda.manual_seed(int(random.integers(2**63)))
            batch = self.examples.batch(shards[number], device)
            with noise_from(random), torch.autocast(device.type, torch.bfloat16, self.bfloat16):
                loss, figures = objective(batch, run.progress, random)
            # One divisor for every shard of every update, so that each token weighs the same.
            return loss / self.config.batch_tokens, figures

        gradients, figures = self.workers.gradients(task, len(shards))
        moving = [
            pair for pair in zip(self.optimizers, gradients, strict=True) if pair[1] is not None
        ]
        moving.sort(key=lambda pair: -pair[1].numel())  # the large first, so threads end together
        norm = math.sqrt(sum(self.workers.map(lambda pair: _squared_norm(pair[1]), moving)))
        self._check(norm + float(figures.sum()))

        shrink = torch.tensor(max(1.0, norm / self.config.clip), device=device)
        rate = self.config.learning_rate * min((run.step + 1) / WARM_UP_STEPS, 1 - run.progress)
        self.workers.map(lambda pair: pair[0](pair[1], rate, shrink), moving)
        share = RECENCY / (run.step + RECENCY)
        weights = zip(self.average.parameters(), self.objective.network.parameters(), strict=True)
        self.workers.map(lambda pair: pair[0].data.lerp_(pair[1].data, share), weights)
        run.step, run.tokens = run.step + 1, run.tokens + tokens
        run.sums = (figures.double().cpu().numpy() + (run.sums or 0)).tolist()

    def validate(self) -> None:
        run, network = self.run, self.average
        loss, bits_per_byte = self.validation.loss(network, self.workers)
        # Guessing at random costs log V. Ten times that is no overfitting.
        self._check(loss if loss < 10 * math.log(len(network.decoder.bias)) else math.inf)
        (samples,) = self.workers.map(self.validation.samples, [network])
        sums = zip(self.objective.figures, run.sums, strict=False)
        figures = {name: total / count for name, (total, count) in sums if count}
        point = Point(run.step, run.seconds, run.epochs_done, loss, bits_per_byte, figures, samples)
        run.sums = []
        run.history.append(point)
        if run.best is point:
            self.best.load_state_dict(network.state_dict())

    def stalled(self) -> bool:
        """Say whether validation has stayed worse than its best for too long."""
        since = [point for point in self.run.history if point.step > self.run.best.step]
        return 0 < self.config.patience <= len(since)

    def _check(self, figure: float) -> None:
        if not math.isfinite(figure):
            raise RepliqueError(
                f"The loss diverged at step {self.run.step + 1}. Train again with a learning_rate "
                f"below {self.config.learning_rate:g} in the [training] section of --config."
            )


def _squared_norm(gradient: Tensor) -> float:
    return float(gradient.flatten() @ gradient.flatten())
