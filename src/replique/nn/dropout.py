"""Dropout whose noise belongs to a batch, so that threads and resumed runs repeat exactly."""

from contextlib import AbstractContextManager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

from .backend import setting
from .kernels.dropout import Drop

_noise: ContextVar[np.random.Generator | None] = ContextVar("noise")


def noise_from(generator: np.random.Generator | None) -> AbstractContextManager[None]:
    """Draw this thread's dropout masks from the generator. With None, drop nothing."""
    return setting(_noise, generator)


def noise() -> torch.Generator | None:
    """Return a generator for `torch.rand` and its kin that is this thread's own during training."""
    if (generator := _noise.get(None)) is None:
        return None
    return torch.Generator().manual_seed(int(generator.integers(2**63)))


class Dropout(nn.Dropout):
    def forward(self, inputs: Tensor) -> Tensor:
        generator = _noise.get(...)
        if generator is None or not (self.training and self.p):
            return inputs
        if not (isinstance(generator, np.random.Generator) and inputs.is_cpu):
            return super().forward(inputs)
        return Drop.apply(inputs, self.p, int(generator.integers(2**32)))
