"""Matrix products for the kernels: PyTorch's own or, in bfloat16 where they are faster, `tiles`."""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from . import tiles
from .arithmetic import Array, array, product_dtype


@cache
def has_tiles() -> bool:
    """With AMX, PyTorch's are faster. A Numba held to another processor lacks the instruction."""
    features = torch.cpu.get_capabilities()
    suits = features.get("avx512_bf16") and not features.get("amx_bf16")
    compiler: Any = numba.config
    is_held = compiler.CPU_NAME or compiler.CPU_FEATURES is not None or not compiler.ENABLE_AVX
    return bool(suits) and not is_held


class Product:
    """left [M, K] @ right [K, N] into `out`, so many rows at a time.

    The type of `left` is the precision, whatever the others have.
    """

    def __init__(self, left: Tensor, right: Tensor, out: Tensor, add: bool = False) -> None:
        self.add, self.tiled = add, left.dtype == torch.bfloat16 and has_tiles()
        if self.tiled:
            self.left, self.starts, self.stride = _rows(left)
            self.right, self.out = _panels(right), array(out)
        else:
            self.tensors = left, right.to(left.dtype), out

    def __call__(self, count: int, start: int = 0, place: int = 0) -> None:
        """Multiply `count` rows from `start` on, and put them in `out` from `place` on."""
        if self.tiled:
            starts, products = self.starts[start : start + count], self.out[place : place + count]
            tiles.multiply(self.left, starts, self.stride, self.right, products, self.add)
        else:
            left, right, out = self.tensors
            _on_library(left[start : start + count], right, out[place : place + count], self.add)


def product(left: Tensor, right: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return left @ right as that type, computed in the precision of `left`."""
    out = torch.empty(len(left), right.shape[1], dtype=dtype)
    Product(left, right, out)(len(left))
    return out


class LinearMap(torch.autograd.Function):
    """inputs [N, D] @ weightᵀ, with its gradient."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        inputs = inputs.to(product_dtype()).contiguous()
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight.T)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        d_outputs = d_outputs.to(inputs.dtype).contiguous()
        return product(d_outputs, weight), product(d_outputs.T, inputs)


def _on_library(left: Tensor, right: Tensor, out: Tensor, add: bool) -> None:
    if left.dtype == torch.float32:
        out.addmm_(left, right, beta=add)
        return
    # Each shape keeps its own compiled code, so pad to one of few.
    below, beside, after = (_spare(size) for size in (*left.shape, right.shape[1]))
    if beside or after:
        right = pad(right, (0, after, 0, beside))
    result = (pad(left, (0, beside, 0, below)) @ right)[: len(out), : out.shape[1]]
    out.copy_(result + out if add else result)


def _spare(size: int) -> int:
    """Return what a size lacks to have three significant bits, and to be a multiple of eight."""
    return -size % max(8, 1 << max(size.bit_length() - 3, 0))


def _pairs(matrix: Tensor) -> Array:
    """Return [M, K] in bfloat16 as pairs [M, K / 2]: a view of it, if it is such already."""
    even = pad(matrix, (0, 1)) if matrix.shape[1] % 2 else matrix
    return array(even.to(torch.bfloat16).contiguous()).view(np.uint32)


def _rows(left: Tensor) -> tuple[Array, Array, int]:
    """Return the left factor's pairs, where each row begins, and the stride along a row."""
    if left.is_contiguous():
        pairs = _pairs(left)
        return pairs.reshape(-1), np.arange(len(pairs)) * pairs.shape[1], 1
    panels = _panels(left.T)  # a row of the transpose is a column of a panel
    number, column = np.divmod(np.arange(len(left)), tiles.WIDTH)
    return panels.reshape(-1), number * panels[0].size + column, tiles.WIDTH


def _panels(right: Tensor) -> Array:
    inner, columns = right.shape
    shape = -(-columns // tiles.WIDTH), -(-inner // 2), tiles.WIDTH
    panels = torch.empty(shape, dtype=torch.uint32).numpy()  # PyTorch aligns to the cache's lines
    if right.stride(1) == 1:
        tiles.panels_of(array(right.contiguous()), panels)
    else:
        tiles.panels_of_transposed(_pairs(right.T), panels)
    return panels
