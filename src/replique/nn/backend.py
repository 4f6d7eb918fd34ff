"""Which twin runs, the fused kernel or the plain formula, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch
from torch import Tensor, nn

from .kernels.products import LinearMap

T = TypeVar("T")
_plain, _sparse = ContextVar("plain", default=False), ContextVar("sparse", default=False)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Hold each of PyTorch's operations to so many cores, while the caller shares out the work."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fused(tensor: Tensor) -> bool:
    """Say whether the fused kernels should take this tensor."""
    return tensor.is_cpu and not _plain.get()


def plain_formulas() -> AbstractContextManager[None]:
    """Run plain PyTorch on the CPU too, as tracing and the kernels' tests need."""
    return setting(_plain, True)


def sparse_gradients() -> AbstractContextManager[None]:
    """Make each `lookup` give a gradient for its own rows, and not a table of mostly zeros."""
    return setting(_sparse, True)


def lookup(table: Tensor, rows: Tensor) -> Tensor:
    return nn.functional.embedding(rows, table, sparse=_sparse.get() and fused(table))


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the device multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    held_to_avx2 = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper().startswith("AVX2")
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and not held_to_avx2


class Linear(nn.Linear):
    """`nn.Linear` that uses the kernels' product in bfloat16, and returns float32."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (fused(inputs) and torch.is_autocast_enabled("cpu")):
            return super().forward(inputs)
        outputs = LinearMap.apply(inputs.flatten(0, -2), self.weight)
        if self.bias is not None:
            outputs += self.bias
        return outputs.unflatten(0, inputs.shape[:-1])
