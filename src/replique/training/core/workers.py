"""Who computes an update's shards: this process's threads, or the ranks that torchrun started."""

import gc
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy.ma  # noqa: F401 (old NumPys warn if it first loads where denormals are flushed)
import torch
import torch.distributed as distributed
from torch import Tensor, nn

from ...nn.backend import sparse_gradients

T = TypeVar("T")
Gradients = list[Tensor | None]
# Given the module to call and a shard's number, returns that shard's loss and its figures.
Task = Callable[[nn.Module, int], tuple[Tensor, Tensor]]


class Workers:
    """The threads of one process. Each takes a whole shard through the network.

    That keeps every core busy through the time loops, whose operations are too small to share.
    """

    leader, ranks = True, 1

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.cores = self._own_cores = torch.get_num_threads()
        self._pool: ThreadPoolExecutor | None = None

    def start(self, objective: nn.Module, shards: int) -> None:
        self.objective = objective
        threads = min(shards, self.cores) if self.device.type == "cpu" else 1
        self._pool = ThreadPoolExecutor(threads, initializer=self._prepare, initargs=(threads,))

    def take_turns(self) -> None:
        """Compute an update's shards in order, each with all the cores."""
        assert self._pool
        self._pool.shutdown()
        Workers.start(self, self.objective, 1)

    def _prepare(self, threads: int) -> None:
        torch.set_num_threads(self._own_cores // threads)
        torch.set_flush_denormal(True)  # vanishing gradients would otherwise slow every product
        if self.device.index is not None:
            torch.cuda.set_device(self.device)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        torch.set_num_threads(self._own_cores)

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        assert self._pool
        return list(self._pool.map(function, items))

    def agree(self, value: T) -> T:
        """Return the leader's value."""
        return value

    def gradients(self, task: Task, shards: int) -> tuple[Gradients, Tensor]:
        """Return the gradients and the figures, each summed over the shards."""
        weights = list(self.objective.parameters())

        def differentiate(number: int) -> tuple[Sequence[Tensor | None], Tensor]:
            with sparse_gradients():
                loss, figures = task(self.objective, number)
            return torch.autograd.grad(loss, weights, allow_unused=True), figures

        def add_up(parts: Sequence[Tensor | None]) -> Tensor | None:
            if not (used := [part for part in parts if part is not None]):
                return None
            first, *others = used  # always in one order, so that a run can be repeated exactly
            first = first.to_dense().contiguous()
            for other in others:
                first += other
            return first

        by_shard, figures = zip(*self.map(differentiate, range(shards)), strict=True)
        return self.map(add_up, zip(*by_shard, strict=True)), torch.stack(figures).sum(0)


class DistributedWorkers(Workers):
    """Each rank takes its share of the shards, and DistributedDataParallel adds them up."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(device)
        if on_gpu := device.type == "cuda":
            torch.cuda.set_device(device)
        has_nccl = distributed.is_nccl_available()  # Windows has none
        distributed.init_process_group("nccl" if on_gpu and has_nccl else "gloo")
        self.rank, self.ranks = distributed.get_rank(), distributed.get_world_size()
        self.leader, self.cores = self.rank == 0, self.cores * self.ranks

    def start(self, objective: nn.Module, shards: int) -> None:
        super().start(objective, 1)
        self.parallel = nn.parallel.DistributedDataParallel(
            objective, broadcast_buffers=False, find_unused_parameters=True
        )

    def close(self) -> None:
        super().close()
        # While the wrapper lives, so do the group's threads, and they can abort Python's exit.
        vars(self).pop("parallel", None)
        gc.collect()
        distributed.destroy_process_group()

    def agree(self, value: T) -> T:
        box = [value]
        distributed.broadcast_object_list(box)
        return box[0]

    def gradients(self, task: Task, shards: int) -> tuple[Gradients, Tensor]:
        self.objective.zero_grad()
        before = [buffer.clone() for buffer in self.objective.buffers()]
        # A rank that an epoch's last update leaves idle must still take part, with no weight.
        mine, weight = (range(self.rank, shards, self.ranks), 1) if self.rank < shards else ([0], 0)

        def differentiate(number: int) -> Tensor:
            with nullcontext() if number == mine[-1] else self.parallel.no_sync():
                loss, figures = task(self.parallel, number)
                (loss * weight * self.ranks).backward()  # the ranks are averaged, and a sum is due
            return figures * weight

        figures = torch.stack(self.map(differentiate, mine)).sum(0)
        distributed.all_reduce(figures)
        for buffer, old in zip(self.objective.buffers(), before, strict=True):
            _share(buffer, old)
        return [parameter.grad for parameter in self.objective.parameters()], figures


def _share(buffer: Tensor, old: Tensor) -> None:
    """Give every rank each element's mean over the ranks that changed it, such as their streams."""
    changed = buffer != old
    sums = torch.stack([torch.where(changed, buffer, 0).double(), changed.double()])
    distributed.all_reduce(sums)
    buffer.copy_(torch.where(sums[1] > 0, sums[0] / sums[1], old))


def workers_on(device: torch.device) -> Workers:
    return (
        DistributedWorkers(device) if int(os.environ.get("WORLD_SIZE", 1)) > 1 else Workers(device)
    )
