"""The PyTorch network as a stepper, for search during training."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..decoding.stepper import Step, Tokens
from ..text.ragged import Integers, Ragged
from .attention import Memory
from .seq2seq import Seq2Seq

State = tuple[Tensor, Memory]  # [depth, P, K, parts·H], and P prompts


class TorchStepper:
    def __init__(self, network: Seq2Seq) -> None:
        self.network, self.device = network, network.decoder.bias.device

    @torch.no_grad()
    def start(self, prompts: Sequence[Tokens]) -> State:
        ragged = Ragged.of(prompts)
        padded = torch.from_numpy(ragged.padded(ragged.lengths.max())).to(self.device)
        state, memory = self.network.encode(padded, torch.from_numpy(ragged.lengths))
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
