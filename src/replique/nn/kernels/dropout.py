"""Dropout with no mask in memory: each unit's fate is a hash of its index and a seed."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .arithmetic import ZERO, Array, array, kernel, u32


@kernel
def _drop(inputs: Array, outputs: Array, share: float, seed: int) -> None:
    threshold, scale = u32(share * 2**32), np.float32(1 / (1 - share))
    for i in range(len(inputs)):
        bits = u32(u32(i) * u32(0x9E3779B1) + u32(seed))
        bits = u32(u32(bits ^ (bits >> 16)) * u32(0x85EBCA6B))  # MurmurHash3's constants
        bits = u32(u32(bits ^ (bits >> 13)) * u32(0xC2B2AE35))
        outputs[i] = inputs[i] * (scale if bits >= threshold else ZERO)


class Drop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, share: float, seed: int) -> Tensor:
        ctx.noise, outputs = (share, seed), torch.empty(inputs.shape)
        _drop(array(inputs.float().contiguous().view(-1)), array(outputs.view(-1)), share, seed)
        return outputs

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        return Drop.apply(d_outputs, *ctx.noise), None, None
