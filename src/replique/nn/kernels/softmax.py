"""The output product, its log-softmax and their gradient, in one buffer of logits."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .arithmetic import ONE, ZERO, Array, array, exp, kernel, product_dtype, read, write
from .products import product


@kernel
def _normalise(logits: Array, bias: Array, targets: Array, log_probs: Array) -> None:
    """Fill in each target's log-probability, and replace the logits by its gradient."""
    row = np.empty(len(bias), np.float32)
    bits = row.view(np.int32)
    for n in range(len(targets)):
        logit, target = logits[n], targets[n]
        for i in range(len(row)):
            row[i] = read(logit, i) + bias[i]
        # A maximum vectorises over integers only. Flipping a negative float's other bits
        # makes its bits sort as it does.
        top = np.int32(-(2**31))
        for i in range(len(row)):
            top = max(top, np.int32(bits[i] ^ ((bits[i] >> 31) & 0x7FFFFFFF)))
        best = np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(np.float32)
        chosen, total = row[target] - best, ZERO
        for i in range(len(row)):
            row[i] = exp(row[i] - best)
            total += row[i]
        log_probs[n] = chosen - np.log(total)
        row[target] -= total
        scale = -ONE / total
        for i in range(len(row)):
            write(logit, i, row[i] * scale)


class TargetLogProbs(torch.autograd.Function):
    """log softmax(features · weightᵀ + bias)[target], for features [N, H] and weight [V, H]."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor
    ) -> Tensor:
        features = features.to(product_dtype())
        slopes, log_probs = product(features, weight.T, features.dtype), torch.empty(len(targets))
        _normalise(array(slopes), array(bias), array(targets), array(log_probs))
        ctx.save_for_backward(features, weight, slopes)
        return log_probs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_log_probs: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, slopes = ctx.saved_tensors
        scale = d_log_probs[:, None]  # goes to the narrow matrices, not the wide one
        # The bias is the weight of a feature that is always 1.
        d_weight_and_bias = product(slopes.T, torch.cat([features * scale, scale], 1))
        d_weight, d_bias = d_weight_and_bias[:, :-1].contiguous(), d_weight_and_bias[:, -1]
        return product(slopes, weight) * scale, d_weight, d_bias, None
