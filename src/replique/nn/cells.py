"""The recurrent cells, as formulas.

A cell is given two products, x = W·input + b and h = U·hidden + c, each [..., gates·H], and
its state, [..., H] a part. It returns the new state, whose first part is its output.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

State = Sequence[Tensor]


def plain(activation: Callable[[Tensor], Tensor], x: Tensor, h: Tensor, state: State) -> State:
    """The vanilla cell: hₜ = f(W·xₜ + U·hₜ₋₁)."""
    return (activation(x + h),)


def gru(x: Tensor, h: Tensor, state: State) -> State:
    """Gated recurrent unit (Cho et al. 2014), with the reset gate applied after the product."""
    (hidden,) = state
    width = int(hidden.shape[-1])
    x_gates, x_new = x.split([2 * width, width], -1)
    h_gates, h_new = h.split([2 * width, width], -1)
    reset, update = torch.sigmoid(x_gates + h_gates).split(width, -1)
    new = torch.tanh(x_new + reset * h_new)
    return (new + update * (hidden - new),)


def lstm(x: Tensor, h: Tensor, state: State) -> State:
    """Long short-term memory (Hochreiter and Schmidhuber 1997), with a forget gate."""
    _, memory = state
    enter, keep, new, show = (x + h).split(int(memory.shape[-1]), -1)
    memory = torch.sigmoid(keep) * memory + torch.sigmoid(enter) * torch.tanh(new)
    return torch.sigmoid(show) * torch.tanh(memory), memory


def threshold(total: Tensor) -> Tensor:
    return (total > 0).to(total.dtype)


class Cell(NamedTuple):
    advance: Callable[[Tensor, Tensor, State], State]
    parts: int  # of its state
    layer: Callable[..., nn.RNNBase]  # holds the weights in the order that cuDNN and ONNX know


CELLS = {
    "tanh": Cell(partial(plain, torch.tanh), 1, nn.RNN),
    "relu": Cell(partial(plain, torch.relu), 1, partial(nn.RNN, nonlinearity="relu")),
    "gru": Cell(gru, 1, nn.GRU),
    "lstm": Cell(lstm, 2, nn.LSTM),
}
# For networks that are wired by hand. They have no kernel, and a threshold has no gradient.
UNITS = {
    "linear": Cell(partial(plain, lambda total: total), 1, nn.RNN),
    "threshold": Cell(partial(plain, threshold), 1, nn.RNN),
}
