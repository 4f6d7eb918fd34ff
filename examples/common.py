"""What the examples share: their two commands, a policy's loss, and pictures in and out."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from PIL import Image, ImageOps
from torch import Tensor

from replique import RepliqueError
from replique.cli.streams import run_command


def existing(folder: Path | None) -> Path | None:
    if folder and not folder.is_dir():
        raise RepliqueError(f"{folder} is no folder. Leave it out to download the data set.")
    return folder


Data = Annotated[
    Path | None,
    typer.Argument(callback=existing, help="A folder of data. Without it, the set is downloaded."),
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model's folder, to write.")]
Model = Annotated[Path, typer.Option("--model", "-m", help="The model's folder.")]
Minutes = Annotated[float, typer.Option(help="Of training.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with an interrupted run.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the folder's model.")]


def main(about: str | None, *commands: Callable[..., None]) -> None:
    app = typer.Typer(help=about, add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    for command in commands:
        app.command()(command)
    torch.manual_seed(0)
    run_command(app)


def gradient_only(loss: Tensor) -> Tensor:
    """Return zero, with the loss's gradient. A policy's loss has no value worth reporting."""
    return loss - loss.detach()


def new_file(path: Path) -> Path:
    if path.exists():
        raise RepliqueError(f"{path} exists. Name another file.")
    return path


def read_picture(path: Path, mode: str, size: int) -> Tensor:
    """Return the middle square of a picture, [size, size] or [size, size, 3], from 0 to 1."""
    with Image.open(path) as file:
        upright = ImageOps.exif_transpose(file).convert("RGBA")
    opaque = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    return torch.from_numpy(np.array(ImageOps.fit(opaque.convert(mode), (size, size)))) / 255


def save_grid(pictures: Tensor, path: Path, zoom: int = 2) -> None:
    """Save pictures [rows, columns, H, W] or [rows, columns, H, W, 3], with lines between."""
    if pictures.ndim == 4:
        pictures = pictures[..., None].expand(-1, -1, -1, -1, 3)
    framed = torch.nn.functional.pad(pictures.float().clamp(0, 1), (0, 0, 1, 1, 1, 1), value=0.4)
    rows, columns, height, width, _ = framed.shape
    pixels = framed.transpose(1, 2).reshape(rows * height, columns * width, 3)
    picture = Image.fromarray((255 * pixels).byte().numpy())
    ImageOps.scale(picture, zoom, Image.Resampling.NEAREST).save(path, "PNG")
    print(f"Wrote {path}", file=sys.stderr)
