"""A network's weights and buffers as safetensors."""

import safetensors.torch
from torch import nn


def serialised(network: nn.Module) -> bytes:
    """Return the weights, a tied one once."""
    stored = network.state_dict().keys()
    tensors = [*network.named_parameters(), *network.named_buffers()]
    return safetensors.torch.save({k: x.cpu().contiguous() for k, x in tensors if k in stored})


def fill(network: nn.Module, serialised: bytes) -> None:
    saved = safetensors.torch.load(serialised)
    for name, weight in network.named_parameters():
        weight.data.copy_(saved[name])
    for name, buffer in network.named_buffers():
        buffer.copy_(saved.get(name, buffer))  # formats 1 and 2 hold none
