"""Tracing the network into two ONNX graphs: the encoder, and one step of the decoder."""

import copy
import io
import warnings
from collections.abc import Callable
from typing import Any

import onnx
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from ...config import Network
from ...errors import TrainingError
from ...nn.attention import Memory
from ...nn.backend import plain_formulas
from ...nn.seq2seq import Seq2Seq
from .quantize import quantize

TESTED = "2.13.0"  # of PyTorch, which has deprecated the exporter that we use
_MEMORY_AXES = {name: {0: "P", 2 if name == "padding" else 1: "S"} for name in Memory._fields}


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, function: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


def traced(
    network: nn.Module, function: Any, example: Any, inputs: dict, outputs: dict
) -> onnx.ModelProto:
    """Return the graph of a function of the network. The dictionaries name the axes that vary."""
    graph: Any = io.BytesIO()
    with torch.no_grad(), plain_formulas(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traced(network, function).eval(),
            example,
            graph,
            input_names=list(inputs),
            output_names=list(outputs)[: len(function(*example))],
            dynamic_axes=inputs | outputs,
            opset_version=18,
            dynamo=False,  # the other exporter takes ten times longer, and freezes lengths
        )
    return onnx.load_from_string(graph.getvalue())


def check_exporter(shape: Network) -> None:
    """Export a tiny network of this kind, so that a PyTorch that cannot fails before training."""
    tiny = replace(shape, width=8, encoder_layers=1, decoder_layers=1)
    try:
        with torch.random.fork_rng([]):
            export(Seq2Seq(tiny, 2, 2), int8=False)
    except Exception as error:
        raise TrainingError(
            f"PyTorch {torch.__version__} cannot export a model ({type(error).__name__}: "
            f"{str(error).partition(chr(10))[0]}). Upgrade replique, or install torch=={TESTED}."
        ) from error


def export(network: Seq2Seq, int8: bool) -> tuple[bytes, bytes]:
    """Return the two graphs, for any number and length of prompts."""
    network = copy.deepcopy(network).cpu().eval()

    def encode(prompts: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        state, memory = network.encode(prompts, lengths)
        return state, *(part.clone() for part in memory)

    def step(previous: Tensor, state: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        stepped = network.decoder.step(previous, state, Memory(*memory))
        return tuple(output for output in stepped if output is not None)

    with torch.no_grad(), plain_formulas():
        prompts = torch.zeros(2, 5, dtype=torch.int64), torch.tensor([5, 3], dtype=torch.int32)
        state, *memory = encode(*prompts)
        rows, states = {0: "P", 1: "K"}, {1: "P", 2: "K"}
        encoder = traced(
            network,
            encode,
            prompts,
            {"prompts": {0: "P", 1: "S"}, "lengths": {0: "P"}},
            {"state": {1: "P"}, **_MEMORY_AXES},
        )
        decoder = traced(
            network,
            step,
            (torch.zeros(2, 3, dtype=torch.int64), torch.stack([state] * 3, 2), *memory),
            {"previous": rows, "state": states, **_MEMORY_AXES},
            {"scores": rows, "next_state": states, "attention": {**rows, 2: "S"}},
        )
    for node in encoder.graph.node:
        if node.op_type in ("RNN", "GRU", "LSTM"):
            node.input[4] = "lengths"  # its `sequence_lens`, which keeps padding out of both ways
    if int8:
        quantize(encoder)
        quantize(decoder)
    return encoder.SerializeToString(), decoder.SerializeToString()
