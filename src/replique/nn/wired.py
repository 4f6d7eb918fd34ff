"""Three recurrent networks whose weights are set by hand, to show what a recurrence can compute."""

import torch
from torch import Tensor, nn

from .cells import UNITS
from .recurrent import Recurrent

Rows = list[list[float]]


class Wired(nn.Module):
    """hₜ = f(W·xₜ + U·hₜ₋₁ + b) from h₀ = 0, and one output unit yₜ = g(v·hₜ + c)."""

    def __init__(
        self, f: str, w: Rows, u: Rows, b: list[float], g: str, v: list[float], c: float
    ) -> None:
        super().__init__()
        self.hidden = Recurrent(f, len(w[0]), len(w)).requires_grad_(False)
        for weight, value in zip(self.hidden.parameters(), (w, u, b, [0]), strict=True):
            weight.copy_(torch.tensor(value))
        self.output, self.v, self.c = UNITS[g], torch.tensor(v).float(), torch.tensor(c)

    def states(self, inputs: Tensor) -> Tensor:
        """inputs [B, T, D] -> the hidden units [B, T, H]"""
        return self.hidden(inputs.float(), torch.full([len(inputs)], inputs.shape[1])).outputs

    def forward(self, inputs: Tensor) -> Tensor:
        """inputs [B, T, D] -> outputs [B, T]"""
        return self.output.advance(self.states(inputs) @ self.v, self.c, ())[0]


def moving_sum() -> Wired:
    """The running total of one input: a linear unit that adds each to itself."""
    return Wired("linear", w=[[1]], u=[[1]], b=[0], g="linear", v=[1], c=0)


def comparison() -> Wired:
    """1 while the first input's total exceeds the second's: the unit sums their difference."""
    return Wired("linear", w=[[1, -1]], u=[[1]], b=[0], g="threshold", v=[1], c=0)


def parity() -> Wired:
    """1 after an odd number of ones: yₜ = yₜ₋₁ XOR xₜ, which is OR and not AND.

    The hidden units are the AND and the OR of xₜ and yₜ₋₁. They read yₜ₋₁ as OR − AND of the step
    before, so the zero state makes the first step behave as if the parity had been 0.
    """
    last = [-1.0, 1.0]
    return Wired("threshold", [[1], [1]], [last, last], [-1.5, -0.5], "threshold", last, -0.5)
