"""The exported network as a stepper, on ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..decoding.stepper import Floats, Step, Tokens, padded_length
from ..text.ragged import Integers, Ragged
from .session import session

State = tuple[Floats, dict[str, Any]]  # [depth, P, K, parts·H], and the memory of P prompts


class OnnxStepper:
    """Runs on one thread, and may be called from many."""

    def __init__(self, encoder: bytes, decoder: bytes) -> None:
        self._encoder, self._decoder = session(encoder), session(decoder)
        # The exporter drops whatever this network does not read.
        read = {value.name for value in self._decoder.get_inputs()}
        self._memory = [
            value.name for value in self._encoder.get_outputs()[1:] if value.name in read
        ]
        self._outputs = [value.name for value in self._decoder.get_outputs()]

    def start(self, prompts: Sequence[Tokens]) -> State:
        ragged = Ragged.of(prompts)
        inputs = {
            "prompts": ragged.padded(padded_length(int(ragged.lengths.max()))),
            "lengths": ragged.lengths.astype(np.int32),
        }
        hidden, *memory = self._encoder.run(["state", *self._memory], inputs)
        return hidden[:, :, None], dict(zip(self._memory, memory, strict=True))

    def step(self, state: State, tokens: Integers) -> Step:
        hidden, memory = state
        inputs = {"previous": tokens, "state": hidden, **memory}
        scores, hidden, *attention = self._decoder.run(self._outputs, inputs)
        return Step(scores, (hidden, memory), *attention)

    def select(self, state: State, rows: Integers) -> State:
        hidden, memory = state
        depth, prompts, hypotheses, size = hidden.shape
        kept = rows[:, 0] // hypotheses
        if kept.tolist() != list(range(prompts)):
            memory = {name: part[kept] for name, part in memory.items()}
        return hidden.reshape(depth, -1, size).take(rows, 1), memory
