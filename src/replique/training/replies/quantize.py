"""Rewriting an exported graph to multiply in 8-bit integers.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, so that a reply would
depend on its neighbours. Here each row has its own scale, and integer sums are exact.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# AVX2 adds two products in 16 bits. With weights of ±64, 2 · 255 · 64 cannot overflow them.
WEIGHT_RANGE, INPUT_RANGE = 64, 127
SMALLEST = 2**14  # fewer weights than this are not worth the nodes around their product


def quantize(model: onnx.ModelProto, small_tables: bool = False) -> None:
    """Turn large constant products into integer ones, and tables into float16, or else int8."""
    graph = model.graph
    constants: dict[str, Any] = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
    }
    large = {
        name for name, value in constants.items() if value.ndim == 2 and value.size >= SMALLEST
    }
    constants |= {
        "tiny": np.float32(1e-12),
        "middle": np.uint8(128),
        "unit": np.float32(1 / INPUT_RANGE),
        "last_axis": np.array([-1]),
    }
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"int8_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in large:
            inputs, name = node.input
            scales = np.abs(constants[name]).max(0).clip(1e-12) / WEIGHT_RANGE  # one a column
            constants[f"{name}.int8"] = np.round(constants[name] / scales).astype(np.int8)
            constants[f"{name}.scales"] = scales
            peaks = add("Add", add("ReduceMax", add("Abs", inputs), "last_axis"), "tiny")
            integers = add("QuantizeLinear", add("Div", inputs, peaks), "unit", "middle")
            operands = integers, f"{name}.int8", "unit", f"{name}.scales", "middle"
            product = add("MatMulIntegerToFloat", *operands, domain="com.microsoft")
            add("Mul", product, peaks, output=node.output[0])
        elif node.op_type == "Gather" and node.input[0] in large and small_tables:
            name, tokens = node.input
            scales = np.abs(constants[name]).max(1, keepdims=True).clip(1e-12) / WEIGHT_RANGE
            constants[f"{name}.int8"] = np.round(constants[name] / scales).astype(np.int8)
            constants[f"{name}.scales"] = scales  # one a row
            rows = add("Cast", add("Gather", f"{name}.int8", tokens), to=onnx.TensorProto.FLOAT)
            add("Mul", rows, add("Gather", f"{name}.scales", tokens), output=node.output[0])
        elif node.op_type == "Gather" and node.input[0] in large:
            name, tokens = node.input
            constants[f"{name}.half"] = constants[name].astype(np.float16)
            rows = add("Gather", f"{name}.half", tokens)
            add("Cast", rows, output=node.output[0], to=onnx.TensorProto.FLOAT)
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    kept = [
        numpy_helper.from_array(np.asarray(x), name)
        for name, x in constants.items()
        if name in used
    ]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.add(domain="com.microsoft", version=1)
