"""Loading a graph into ONNX Runtime."""

import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the program had imported it before us
Session = onnxruntime.InferenceSession


def session(graph: bytes) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a step is too short to share; batches are spread instead
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # shapes change from one step to the next
    return Session(graph, options, providers=["CPUExecutionProvider"])
