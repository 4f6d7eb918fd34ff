"""MNIST's digits, and a user's own picture made to look like one."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from common import read_picture
from torch import Tensor
from torch.nn.functional import interpolate, pad

from replique import RepliqueError


class Digits(NamedTuple):
    images: Tensor  # [N, 28, 28], from 0 to 1, with light ink
    labels: Tensor  # [N]


def read_mnist(folder: Path) -> tuple[Digits, Digits, Digits]:
    """Return the training, validation and test digits. Validation is the last 5% of training."""

    def read(name: str, header: int, *shape: int) -> Tensor:
        path = folder / f"{name}-ubyte.gz"
        try:
            data = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)
            return torch.from_numpy(data.reshape(-1, *shape).copy())
        except (gzip.BadGzipFile, EOFError, ValueError, zlib.error):
            raise RepliqueError(f"{path} is empty or cut short. Download it again.") from None

    def read_split(name: str) -> Digits:
        images = read(f"{name}-images-idx3", 16, 28, 28) / 255
        return Digits(images, read(f"{name}-labels-idx1", 8).long())

    images, labels = read_split("train")
    cut = len(labels) * 19 // 20
    training, valid = Digits(images[:cut], labels[:cut]), Digits(images[cut:], labels[cut:])
    return training, valid, read_split("t10k")


def read_digit(path: Path) -> Tensor:
    """Return a picture of one digit as [28, 28]: light on dark, centred, 20 pixels large."""
    grey = read_picture(path, "L", 112)
    ink = (grey - grey.median()).abs()
    if ink.max() < 0.1:
        raise RepliqueError(f"{path} looks blank. Give a picture of one digit on a plain ground.")
    ink = (1.5 * ink / ink.max() - 0.3).clamp(0, 1)  # raise the contrast
    rows, columns = (ink > 0.3).nonzero().T
    ink = ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    height, width = (max(round(20 * side / max(ink.shape)), 1) for side in ink.shape)
    small = interpolate(ink[None, None], (height, width), mode="area")[0, 0]
    left, top = (28 - width) // 2, (28 - height) // 2
    return pad(small, (left, 28 - width - left, top, 28 - height - top))
