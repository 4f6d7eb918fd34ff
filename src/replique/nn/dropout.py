"""Dropout whose noise belongs to a batch, so that threads and resumed runs repeat exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

_noise: ContextVar[np.random.Generator | None] = ContextVar("noise")


@contextmanager
def noise_from(generator: np.random.Generator | None) -> Iterator[None]:
    """Draw this thread's dropout masks from the generator. With None, drop nothing."""
    token = _noise.set(generator)
    try:
        yield
    finally:
        _noise.reset(token)


class Dropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        generator = _noise.get(...)
        if generator is None or not (self.training and self.p):
            return inputs
        if not (isinstance(generator, np.random.Generator) and inputs.is_cpu):
            return super().forward(inputs)
        # Sixteen raw bits a unit are ten times faster than PyTorch's Bernoulli draws.
        bits = generator.bit_generator.random_raw(inputs.numel() // 4 + 1).view(np.uint16)
        kept = bits[: inputs.numel()] >= round(self.p * 2**16)
        mask = np.multiply(kept, 1 / (1 - self.p), dtype=np.float32)
        return inputs * torch.from_numpy(mask).view(inputs.shape)
