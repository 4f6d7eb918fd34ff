"""One time step of each cell and its gradient, fused. The formulas are in `nn.cells`.

A cell works in place on one sequence's rows, which stay in the first-level cache:
x [gates, H] is the input's product and h [gates, H] the previous state's. Going back, it
computes the gates again, which is cheaper than storing them, and leaves their gradients in
x and h.
"""

import numpy as np

from .arithmetic import ONE, ZERO, Array, copy, inline, kernel, read, sigmoid, tanh

TANH, RELU, GRU, LSTM = range(4)
CODES = {"tanh": TANH, "relu": RELU, "gru": GRU, "lstm": LSTM}


@inline
def _gru_gates(x: Array, h: Array, j: int) -> tuple[float, float, float]:
    reset, update = sigmoid(x[0, j] + h[0, j]), sigmoid(x[1, j] + h[1, j])
    return reset, update, tanh(x[2, j] + reset * h[2, j])


@inline
def _lstm_gates(x: Array, h: Array, j: int) -> tuple[float, float, float, float]:
    enter, keep = sigmoid(x[0, j] + h[0, j]), sigmoid(x[1, j] + h[1, j])
    return enter, keep, tanh(x[2, j] + h[2, j]), sigmoid(x[3, j] + h[3, j])


@kernel
def _advance(cell: int, x: Array, h: Array, state: Array) -> None:
    width = state.shape[1]
    if cell == GRU:
        for j in range(width):
            _, update, new = _gru_gates(x, h, j)
            state[0, j] = new + update * (state[0, j] - new)
    elif cell == LSTM:
        for j in range(width):
            enter, keep, new, show = _lstm_gates(x, h, j)
            state[1, j] = memory = keep * state[1, j] + enter * new
            state[0, j] = show * tanh(memory)
    elif cell == TANH:
        for j in range(width):
            state[0, j] = tanh(x[0, j] + h[0, j])
    else:
        for j in range(width):
            state[0, j] = max(x[0, j] + h[0, j], ZERO)


@kernel
def _retreat(cell: int, x: Array, h: Array, before: Array, d_state: Array) -> None:
    width = before.shape[1]
    if cell == GRU:
        for j in range(width):
            reset, update, new = _gru_gates(x, h, j)
            d_out = d_state[0, j]
            d_new = d_out * (ONE - update) * (ONE - new * new)
            x[0, j] = h[0, j] = d_new * h[2, j] * reset * (ONE - reset)
            x[1, j] = h[1, j] = d_out * (before[0, j] - new) * update * (ONE - update)
            x[2, j], h[2, j] = d_new, d_new * reset
            d_state[0, j] = d_out * update
    elif cell == LSTM:
        for j in range(width):
            enter, keep, new, show = _lstm_gates(x, h, j)
            shown = tanh(keep * before[1, j] + enter * new)
            d_memory = d_state[1, j] + d_state[0, j] * show * (ONE - shown * shown)
            x[0, j] = h[0, j] = d_memory * new * enter * (ONE - enter)
            x[1, j] = h[1, j] = d_memory * before[1, j] * keep * (ONE - keep)
            x[2, j] = h[2, j] = d_memory * enter * (ONE - new * new)
            x[3, j] = h[3, j] = d_state[0, j] * shown * show * (ONE - show)
            d_state[0, j], d_state[1, j] = ZERO, d_memory * keep
    else:
        for j in range(width):
            total = x[0, j] + h[0, j]
            out = tanh(total)
            slope = ONE - out * out if cell == TANH else ONE if total > ZERO else ZERO
            x[0, j] = h[0, j] = d_state[0, j] * slope
            d_state[0, j] = ZERO


@inline
def _load(product: Array, bias: Array, total: Array) -> None:
    for gate in range(len(total)):
        row = product[gate]
        for j in range(len(row)):
            total[gate, j] = read(row, j) + bias[gate, j]


@kernel
def forward(
    start: int,
    count: int,
    cell: int,
    places: Array,  # [N]: where each packed row lies in `outputs`
    driven: Array,  # [N, gates, H]
    recurrent: Array,  # [N, gates or one more, H]
    biases: Array,  # [2, gates, H]: adding them here saves a pass over both products
    befores: Array,  # [N, parts, H], filled here
    state: Array,  # [B, parts, H], advanced here
    hidden: Array,  # [B, H], the next step's operand, filled here
    outputs: Array,  # [B·T, H], filled here
) -> None:
    """Advance the `count` sequences whose rows for this step begin at `start`."""
    x, h = np.empty(driven.shape[1:], np.float32), np.empty(driven.shape[1:], np.float32)
    for b in range(count):
        row = start + b
        _load(driven[row], biases[0], x)
        _load(recurrent[row], biases[1], h)
        for part in range(state.shape[1]):
            copy(state[b, part], befores[row, part])
        _advance(cell, x, h, state[b])
        copy(state[b, 0], hidden[b])
        copy(state[b, 0], outputs[places[row]])


@kernel
def backward(
    start: int,
    count: int,
    cell: int,
    places: Array,
    driven: Array,  # replaced by its gradient
    recurrent: Array,  # replaced by its gradient
    biases: Array,
    befores: Array,
    d_state: Array,  # carried one step back here
    d_hidden: Array,  # what came back through the next step's product
    d_outputs: Array,
    d_biases: Array,  # added to
) -> None:
    """Take back the step that `forward` made."""
    x, h = np.empty(driven.shape[1:], np.float32), np.empty(driven.shape[1:], np.float32)
    for b in range(count):
        row = start + b
        d_total, d_product, d_output = d_state[b, 0], d_hidden[b], d_outputs[places[row]]
        for j in range(len(d_total)):
            d_total[j] += read(d_product, j) + d_output[j]
        _load(driven[row], biases[0], x)
        _load(recurrent[row], biases[1], h)
        _retreat(cell, x, h, befores[row], d_state[b])
        for gate in range(len(x)):
            copy(x[gate], driven[row, gate])
            copy(h[gate], recurrent[row, gate])
            for j in range(d_biases.shape[2]):
                d_biases[0, gate, j] += x[gate, j]
                d_biases[1, gate, j] += h[gate, j]
