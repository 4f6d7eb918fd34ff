"""Loading a graph into ONNX Runtime."""

import onnxruntime
from onnxruntime import InferenceSession

onnxruntime.disable_telemetry_events()  # in case the program had imported it before us


def session(graph: bytes) -> InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a step is too short to share; batches are spread instead
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # shapes change from one step to the next
    return InferenceSession(graph, options, providers=["CPUExecutionProvider"])
