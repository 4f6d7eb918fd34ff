"""A network's weights as safetensors."""

import safetensors.torch
from torch import nn


def serialised(network: nn.Module) -> bytes:
    """Return the weights, a tied one once."""
    weights = network.named_parameters()
    return safetensors.torch.save({name: x.cpu().contiguous() for name, x in weights})


def fill(network: nn.Module, serialised: bytes) -> None:
    saved = safetensors.torch.load(serialised)
    for name, weight in network.named_parameters():
        weight.data.copy_(saved[name])
