"""Saying so when a job needs a library that this installation was made without."""

from importlib.util import find_spec

from .errors import TrainingError

ADVICE = "Install replique in full, where PyTorch has a wheel: see docs/installing.md."


def need_pytorch(job: str = "Training") -> None:
    if not all(map(find_spec, ("torch", "numba", "onnx"))):
        raise TrainingError(f"{job} needs PyTorch, Numba and ONNX, and one is missing. {ADVICE}")
