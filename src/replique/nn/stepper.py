"""The PyTorch network as a stepper."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..decoding.stepper import Step
from ..text.ragged import Integers
from .attention import Memory

State = tuple[Tensor, Memory]  # [depth, P, K, parts·H], and P prompts


def padded(sequences: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """Return lists of tokens or tensors [T, ...] as one tensor [B, T, ...], and their lengths."""
    tensors = [torch.as_tensor(sequence) for sequence in sequences]
    return pad_sequence(tensors, batch_first=True), torch.tensor([len(x) for x in tensors])


class TorchStepper:
    """Steps any network that has an `encode` and a `decoder`, as an `EncoderDecoder` does."""

    def __init__(self, network: Any) -> None:
        self.network, self.device = network, network.decoder.bias.device

    @torch.no_grad()
    def start(self, prompts: Sequence[Any]) -> State:
        inputs, lengths = padded(prompts)
        state, memory = self.network.encode(inputs.to(self.device), lengths)
        return state[:, :, None], memory

    @torch.no_grad()
    def step(self, state: State, tokens: Integers) -> Step:
        fed = torch.from_numpy(tokens).to(self.device)
        scores, hidden, weights = self.network.decoder.step(fed, *state)
        attention = None if weights is None else weights.float().cpu().numpy()
        return Step(scores.float().cpu().numpy(), (hidden, state[1]), attention)

    def select(self, state: State, rows: Integers) -> State:
        hidden, memory = state
        chosen = torch.from_numpy(rows).to(self.device)
        prompts = chosen[:, 0] // hidden.shape[2]
        return hidden.flatten(1, 2)[:, chosen], Memory(*(part[prompts] for part in memory))
