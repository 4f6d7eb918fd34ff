"""One recurrent layer: any cell, one way or two, with or without attention."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .attention import AdditiveAttention, Memory
from .backend import fused
from .cells import CELLS, UNITS
from .kernels.packing import Packing
from .kernels.scan import Scan


def within(lengths: Tensor, padded: Tensor) -> Tensor:
    """Return a mask [B, T] that is true where padded [B, T, ...] is not padding."""
    return (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)


class Stepped(NamedTuple):
    outputs: Tensor
    state: Tensor
    attention: Tensor | None = None  # its weights, known only one step at a time


class Recurrent(nn.Module):
    """A layer of `width` units. Two ways, each direction has half of them.

    A state is [..., parts·H]: the output, and for an LSTM then its memory. An attending layer
    asks the prompt with its previous output, and reads the answer beside its input.
    """

    def __init__(
        self, cell: str, inputs: int, width: int, two_way: bool = False, attend: bool = False
    ) -> None:
        super().__init__()
        if two_way and (attend or width % 2 or cell in UNITS):
            raise ValueError("A two-way layer needs an even width and a cell, and cannot attend.")
        self.cell, self.inputs, self.width = cell, inputs, width
        self.advance, self.parts, layer = (CELLS | UNITS)[cell]
        self.ways = 1 + two_way
        self.attention = AdditiveAttention(width) if attend else None
        self.rnn = layer(
            inputs + attend * width, width // self.ways, bidirectional=two_way, batch_first=True
        )

    def step(self, inputs: Tensor, state: Tensor, memory: Memory | None = None) -> Stepped:
        """Advance K hypotheses for each of B prompts: inputs [B, K, D], state [B, K, parts·H]."""
        parts = state.split(self.width, -1) if self.parts > 1 else (state,)
        weights = None
        if self.attention:
            contexts, weights = self.attention(parts[0], memory)
            inputs = torch.cat([inputs, contexts], -1)
        w_input, w_hidden, b_input, b_hidden = self._weights(0)
        x, h = linear(inputs, w_input, b_input), linear(parts[0], w_hidden, b_hidden)
        new = self.advance(x, h, parts)
        return Stepped(new[0], torch.cat(list(new), -1), weights)

    def forward(
        self,
        inputs: Tensor,
        lengths: Tensor,
        state: Tensor | None = None,
        memory: Memory | None = None,
        tokens: Tensor | None = None,
    ) -> Stepped:
        """Read inputs [B, T, D] of lengths [B], each at least 1, from a state [B, parts·H].

        Returns the outputs [B, T, H], zero on padding, and each sequence's last state.
        If the inputs are the embeddings of `tokens` [B, T], say so: each is then multiplied once.
        """
        if state is None:
            state = inputs.new_zeros(inputs.shape[0], self.parts * self.width)
        if self.cell in UNITS:
            return self.unroll(inputs, lengths, state, memory)
        if fused(inputs):
            return self._on_kernels(inputs, lengths, state, memory, tokens)
        if self.attention:
            return self.unroll(inputs, lengths, state, memory)
        return self._on_library(inputs, lengths, state)

    def unroll(
        self, inputs: Tensor, lengths: Tensor, state: Tensor, memory: Memory | None = None
    ) -> Stepped:
        """What `forward` means for a one-way layer: `step`, again and again."""
        alive = within(lengths, inputs)[..., None]  # [B, T, 1]
        outputs, state = [], state[:, None]
        for now, running in zip(inputs.split(1, 1), alive.split(1, 1), strict=True):
            output, advanced, _ = self.step(now, state, memory)
            outputs.append(output)
            state = torch.where(running, advanced, state)
        return Stepped(torch.cat(outputs, 1) * alive, state[:, 0])

    def _weights(self, way: int) -> list[Tensor]:
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        return [getattr(self.rnn, f"{name}_l0" + "_reverse" * way) for name in names]

    def _on_kernels(
        self,
        inputs: Tensor,
        lengths: Tensor,
        state: Tensor,
        memory: Memory | None,
        tokens: Tensor | None,
    ) -> Stepped:
        outputs, states = [], []
        for way, first in enumerate(state.unflatten(1, (self.parts, self.ways, -1)).unbind(2)):
            w_input, w_hidden, b_input, b_hidden = self._weights(way)
            attended: tuple[Tensor, ...] = ()
            if self.attention and memory:
                w_input, w_context = w_input.split([self.inputs, self.width], 1)
                w_hidden = torch.cat([w_hidden, self.attention.query.weight])
                prompt_lengths = (memory.padding == 0).sum((1, 2))
                attended = prompt_lengths, memory.keys, memory.values, self.attention.v, w_context
            packing = Packing(lengths, inputs.shape[1], way == 1, tokens)
            output, last = Scan.apply(
                self.cell, packing, inputs, first, w_input, w_hidden, b_input, b_hidden, *attended
            )
            outputs.append(output)
            states.append(last)
        joined = torch.cat(outputs, -1) if self.ways > 1 else outputs[0]
        return Stepped(joined, torch.cat(states, -1).flatten(1))

    def _on_library(self, inputs: Tensor, lengths: Tensor, state: Tensor) -> Stepped:
        """Hand the whole sequence to cuDNN or, while exporting, to ONNX's recurrent node."""
        by_part = state.reshape(-1, self.parts, self.ways, self.width // self.ways)
        first = by_part.permute(1, 2, 0, 3).float().contiguous()  # [parts, ways, B, H / ways]
        start = (first[0], first[1]) if self.parts > 1 else first[0]
        if torch.jit.is_tracing():  # the exporter gives the node its lengths afterwards
            outputs, last = self.rnn(inputs, start)
        else:
            packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
            # Autocast would give cuDNN float16, whatever was asked for. That needs loss scaling.
            with torch.autocast(inputs.device.type, enabled=False):
                packed, last = self.rnn(packed.float(), start)
            outputs, _ = pad_packed_sequence(packed, batch_first=True, total_length=inputs.shape[1])
        last = torch.stack(last if self.parts > 1 else [last])
        return Stepped(outputs, last.permute(2, 0, 1, 3).flatten(1))
