"""What every kernel stands on: compiler settings, bfloat16, and functions that vectorise."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

Array = NDArray[Any]

# Not the whole of fastmath: a diverging loss must still come out as NaN or infinity.
_SETTINGS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
kernel: Callable[..., Any] = numba.njit(nogil=True, cache=True, **_SETTINGS)
inline: Callable[..., Any] = numba.njit(forceinline=True, **_SETTINGS)
instruction: Callable[..., Any] = intrinsic  # a function that writes its own LLVM code

# A bare 1.0 is a float64, which would halve the width of every vector that it touches.
f32, u32 = np.float32, np.uint32
ZERO, ONE, TWO = f32(0), f32(1), f32(2)


def product_dtype() -> torch.dtype:
    """Return the type that matrix products run in: bfloat16 under autocast."""
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32


def array(tensor: torch.Tensor) -> Array:
    """View a tensor in NumPy, which has no bfloat16 and so gets its bits."""
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.uint16)
    return tensor.detach().numpy()


def read(row: Array, i: int) -> np.float32:
    """Return row[i] as a float32, be the row float32 or bfloat16 bits. For kernels only."""
    raise NotImplementedError


def write(row: Array, i: int, value: np.float32) -> None:
    """Set row[i], rounding to nearest if the row holds bfloat16 bits. For kernels only."""
    raise NotImplementedError


@inline
def bits(value: np.float32) -> np.uint32:
    """Return the bits of the nearest bfloat16."""
    return u32(u32(f32(value).view(u32) + 0x8000) >> 16)


@overload(read)
def _read(row, i):  # type: ignore[no-untyped-def]
    if row.dtype == numba.uint16:
        return lambda row, i: u32(u32(row[i]) << 16).view(f32)
    return lambda row, i: row[i]


@overload(write)
def _write(row, i, value):  # type: ignore[no-untyped-def]
    def rounded(row, i, value):  # type: ignore[no-untyped-def]
        row[i] = bits(value)

    def exact(row, i, value):  # type: ignore[no-untyped-def]
        row[i] = value

    return rounded if row.dtype == numba.uint16 else exact


@inline
def copy(source: Array, target: Array) -> None:
    """Copy a row, converting its type. Slice assignment in Numba is many times slower."""
    for i in range(len(target)):
        write(target, i, read(source, i))


@inline
def exp(x: np.float32) -> np.float32:
    """Return eˣ within 4e-6, as 2ⁿ·eʳ. libm's cannot be vectorised.

    x is held to ±40, so that the product of two results is a normal float32 too.
    """
    x = f32(-40) if x < f32(-40) else f32(40) if x > f32(40) else x
    n = np.floor(x * f32(1.442695041) + f32(0.5))
    r = x - n * f32(0.693147181)
    series = ONE + r * (
        ONE + r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r / f32(120))))
    )
    return series * np.int32((np.int32(n) + 127) << 23).view(f32)


@inline
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + exp(-x))


@inline
def tanh(x: np.float32) -> np.float32:
    return ONE - TWO / (ONE + exp(TWO * x))
