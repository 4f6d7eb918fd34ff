"""A recurrent layer's whole sequence as one autograd node: the time loop of every cell.

Only what depends on the previous step is inside the loop. The inputs' product comes before
it, and each weight's gradient is one product after it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import attention, cells
from .arithmetic import array, product_dtype
from .packing import Packing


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
        dtype = product_dtype()
        (batch, length, _), (_, parts, width) = inputs.shape, state.shape
        w_input, w_hidden = w_input.to(dtype), w_hidden.to(dtype)
        biases = torch.stack([b_input, b_hidden]).view(2, -1, width)
        order = torch.from_numpy(packing.order)

        packed = packing.pack(inputs).to(dtype)  # [M, D]
        driven = packing.spread(packed @ w_input.T)  # [N, gates·H]
        recurrent = torch.empty(packing.rows, len(w_hidden), dtype=dtype)
        befores = torch.empty(packing.rows, parts, width)
        outputs = torch.zeros(batch * length, width)
        state = state.float().index_select(0, order)
        hidden = torch.zeros(packing.heights[0], width, dtype=dtype)
        hidden[:batch] = state[:, 0]

        gates = [array(rows).reshape(packing.rows, -1, width) for rows in (driven, recurrent)]
        saved = (cells.CODES[cell], packing.places, *gates, array(biases), array(befores))
        running = array(state), array(hidden), array(outputs)
        attending = _Attending(packing, driven, gates[1], *attended) if attended else None
        transposed = w_hidden.T
        for step, product in enumerate(packing.split(recurrent)):
            torch.mm(hidden[: packing.heights[step]], transposed, out=product)
            if attending:
                attending.forward(step)
            cells.forward(packing.starts[step], packing.counts[step], *saved, *running)

        ctx.work = packing, packed, driven, recurrent, befores, w_input, w_hidden, saved, attending
        return outputs.view(batch, length, width), torch.empty_like(state).index_copy(
            0, order, state
        )

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        # The kernels turn `driven` and `recurrent` into their gradients, so this runs only once.
        work = vars(ctx).pop("work")
        packing, packed, d_driven, d_recurrent, befores, w_input, w_hidden, saved, attending = work
        for rows in (d_driven, d_recurrent, befores):
            array(rows)[packing.gaps] = 0
        order = torch.from_numpy(packing.order)
        d_state = d_state.index_select(0, order)
        d_hidden = w_hidden.new_zeros(packing.heights[0], w_hidden.shape[1])

        running = array(d_state), array(d_hidden), array(d_outputs.contiguous().flatten(0, 1))
        for step, d_product in reversed(list(enumerate(packing.split(d_recurrent)))):
            cells.backward(packing.starts[step], packing.counts[step], *saved, *running)
            if attending:
                attending.backward(step)
            torch.mm(d_product, w_hidden, out=d_hidden[: packing.heights[step]])

        d_state[:, 0] += d_hidden[: len(order)]
        d_driven = packing.collect(d_driven)
        return (
            None,
            None,
            packing.unpack(d_driven @ w_input),
            torch.empty_like(d_state).index_copy(0, order, d_state),
            d_driven.T @ packed,
            d_recurrent.T @ befores[:, 0].to(w_hidden.dtype),
            d_driven.sum(0),
            d_recurrent[:, : len(w_input)].sum(0),
            *(attending.gradients() if attending else ()),
        )


class _Attending:
    """The attention's share of each step: it adds the context's product to the inputs'."""

    def __init__(
        self,
        packing: Packing,
        driven: Tensor,
        recurrent: Any,
        lengths: Tensor,  # [B], of the prompts
        keys: Tensor,  # [B, S, H]
        values: Tensor,  # [B, S, H]
        v: Tensor,  # [H]
        w_context: Tensor,  # [gates·H, H]
    ) -> None:
        self.packing, self.driven, self.w_context = packing, driven, w_context.to(driven.dtype)
        self.contexts = driven.new_zeros(packing.rows, len(v))
        self.d_contexts = driven.new_empty(packing.heights[0], len(v))
        self.sums = [torch.zeros(tensor.shape) for tensor in (keys, values, v)]
        self.steps = list(zip(packing.split(driven), packing.split(self.contexts), strict=True))
        self.saved = (
            packing.order,
            array(lengths),
            attention.raise_keys(array(keys.float().contiguous())),
            array(values.float().contiguous()),
            array(v),
            recurrent,
            array(torch.empty(packing.rows, keys.shape[1])),
        )
        self.filled = array(self.contexts)
        self.summed = [array(tensor) for tensor in (self.d_contexts, *self.sums)]

    def forward(self, step: int) -> None:
        start, count = self.packing.starts[step], self.packing.counts[step]
        attention.forward(start, count, *self.saved, self.filled)
        driven, contexts = self.steps[step]
        driven.addmm_(contexts, self.w_context.T)

    def backward(self, step: int) -> None:
        d_driven, _ = self.steps[step]
        torch.mm(d_driven, self.w_context, out=self.d_contexts[: self.packing.heights[step]])
        start, count = self.packing.starts[step], self.packing.counts[step]
        attention.backward(start, count, *self.saved, *self.summed)

    def gradients(self) -> tuple[Tensor | None, ...]:
        return None, *self.sums, self.driven.T @ self.contexts
