"""A recurrent layer's whole sequence as one autograd node: the time loop of every cell.

Only what depends on the previous step is inside the loop. The inputs' product comes before
it, and each weight's gradient is one product after it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import attention, cells
from .arithmetic import Array, array, product_dtype
from .packing import Packing, returned, taken
from .products import Product, product


class Scan(torch.autograd.Function):
    """Maps inputs [B, T, D] and a state [B, parts, H] to outputs [B, T, H] and the last state.

    With attention, `w_hidden` has H more rows, which make the query, and `w_context` is the
    part of the input weights that reads the context.
    """

    @staticmethod
    def forward(
        ctx: Any,
        cell: str,
        packing: Packing,
        inputs: Tensor,
        state: Tensor,
        w_input: Tensor,
        w_hidden: Tensor,
        b_input: Tensor,
        b_hidden: Tensor,
        *attended: Tensor,  # nothing, or what `_Attending` takes
    ) -> tuple[Tensor, Tensor]:
        dtype, rows = product_dtype(), len(packing.places)
        (batch, length, _), (_, parts, width) = inputs.shape, state.shape
        biases = torch.stack([b_input, b_hidden]).view(2, -1, width)
        order = torch.from_numpy(packing.order)

        packed = taken(inputs.flatten(0, 1), packing.inputs, dtype)  # [M, D]
        driven = product(packed, w_input.T, dtype)
        if packing.repeats is not None:
            driven = taken(driven, packing.repeats, dtype)  # [N, gates·H]
        recurrent = torch.empty(rows, len(w_hidden), dtype=dtype)
        befores = torch.empty(rows, parts, width)
        outputs = torch.zeros(batch * length, width)
        state = state.float().index_select(0, order)
        hidden = state[:, 0].to(dtype, copy=True, memory_format=torch.contiguous_format)

        gates = [array(products).reshape(rows, -1, width) for products in (driven, recurrent)]
        saved = (cells.CODES[cell], packing.places, *gates, array(biases), array(befores))
        running = array(state), array(hidden), array(outputs)
        attending = _Attending(packing, driven, gates[1], *attended) if attended else None
        recur = Product(hidden, w_hidden.T, recurrent)
        for start, count in packing.steps:
            recur(count, place=start)
            if attending:
                attending.forward(start, count)
            cells.forward(start, count, *saved, *running)

        ctx.work = packing, packed, driven, recurrent, befores, w_input, w_hidden, saved, attending
        last = torch.empty_like(state).index_copy_(0, order, state)
        return outputs.view(batch, length, width), last

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        # The kernels turn `driven` and `recurrent` into their gradients, so this runs only once.
        work = vars(ctx).pop("work")
        packing, packed, d_driven, d_recurrent, befores, w_input, w_hidden, saved, attending = work
        (batch, length, width), dtype = d_outputs.shape, packed.dtype
        order = torch.from_numpy(packing.order)
        d_state = d_state.index_select(0, order)
        d_hidden = torch.zeros(batch, width, dtype=dtype)
        d_biases = torch.zeros(2, len(w_input) // width, width)

        d_outputs = d_outputs.contiguous().flatten(0, 1)
        running = array(d_state), array(d_hidden), array(d_outputs), array(d_biases)
        recur = Product(d_recurrent, w_hidden, d_hidden)
        for start, count in reversed(packing.steps):
            cells.backward(start, count, *saved, *running)
            if attending:
                attending.backward(start, count)
            recur(count, start)

        d_state[:, 0] += d_hidden
        if packing.repeats is not None:
            d_driven = returned(d_driven, packing.repeats, len(packed)).to(dtype)
        d_inputs = returned(product(d_driven, w_input), packing.inputs, batch * length)
        return (
            None,
            None,
            d_inputs.unflatten(0, (batch, length)),
            torch.empty_like(d_state).index_copy_(0, order, d_state),
            product(d_driven.T, packed),
            product(d_recurrent.T, befores[:, 0]),
            *d_biases.flatten(1),
            *(attending.gradients() if attending else ()),
        )


class _Attending:
    """The attention's share of each step: it adds the context's product to the inputs'."""

    def __init__(
        self,
        packing: Packing,
        driven: Tensor,
        recurrent: Array,
        lengths: Tensor,  # [B], of the prompts
        keys: Tensor,  # [B, S, H]
        values: Tensor,  # [B, S, H]
        v: Tensor,  # [H]
        w_context: Tensor,  # [gates·H, H]
    ) -> None:
        self.driven, self.contexts = driven, driven.new_empty(len(driven), len(v))
        d_contexts = driven.new_empty(len(keys), len(v))
        self.drive = Product(self.contexts, w_context.T, driven, add=True)
        self.drive_back = Product(driven, w_context, d_contexts)
        self.sums = [torch.zeros(tensor.shape) for tensor in (keys, values, v)]
        self.saved = (
            packing.order,
            array(lengths),
            attention.raise_keys(array(keys.float().contiguous())),
            array(values.float().contiguous()),
            array(v),
            recurrent,
            array(torch.empty(len(driven), keys.shape[1])),
        )
        self.filled = array(self.contexts)
        self.summed = [array(tensor) for tensor in (d_contexts, *self.sums)]

    def forward(self, start: int, count: int) -> None:
        attention.forward(start, count, *self.saved, self.filled)
        self.drive(count, start, start)

    def backward(self, start: int, count: int) -> None:
        self.drive_back(count, start)
        attention.backward(start, count, *self.saved, *self.summed)

    def gradients(self) -> tuple[Tensor | None, ...]:
        return None, *self.sums, product(self.driven.T, self.contexts)
