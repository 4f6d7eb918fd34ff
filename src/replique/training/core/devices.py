"""Which device a run trains on."""

import os

import torch

from ...errors import TrainingError


def choose_device(wanted: str) -> tuple[torch.device, str]:
    """Return the device for "auto", "cpu" or "cuda", and why a GPU is passed over, if one is."""
    cpu = torch.device("cpu")
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return cpu, ""
    if not torch.cuda.is_available():
        raise TrainingError("No CUDA GPU was found. Give --device cpu, or leave it on auto.")
    rank, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if (processes := max(rank + 1, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))) > gpus:
        raise TrainingError(
            f"{processes} processes were started here, each to take a GPU, and there are {gpus}. "
            "Start fewer, or give --device cpu."
        )
    gpu = torch.device("cuda", rank)
    try:  # a GPU that is too old for this build of PyTorch is listed, but has no kernels
        torch.ones(2, device=gpu).sum().item()
    except RuntimeError as error:
        problem = f"This PyTorch cannot use the GPU ({str(error).partition(chr(10))[0]})."
        if wanted == "cuda":
            raise TrainingError(
                f"{problem} Install a build for it, or give --device cpu."
            ) from None
        return cpu, f"{problem} Training on the CPU."
    return gpu, ""
