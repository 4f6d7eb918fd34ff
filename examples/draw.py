"""DRAW: a picture built up in steps, by windows that read and write (Gregor et al. 2015)."""

from pathlib import Path

import download
import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, new_file, save_grid
from mnist import read_mnist
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from replique import blocks

STEPS, WIDTH, LATENT = 10, 192, 6
READ, WRITE = 8, 10  # filters a side, in each window


class Window(nn.Module):
    """A grid of Gaussian filters, whose centre, stride, blur and strength the decoder sets."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.controls = size, nn.Linear(WIDTH, 5)
        nn.init.zeros_(self.controls.weight)

    @torch.autocast("cpu", enabled=False)
    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """state [B, H] -> the filters of the rows and of the columns, each [B, size, 28]"""
        centre, stride, blur, strength = self.controls(state).split([2, 1, 1, 1], 1)
        spread = torch.linspace(-1, 1, self.size) * 9 * stride.tanh().exp()  # [B, size]
        means = 13.5 * (1 + centre[..., None]) + spread[:, None]  # [B, 2, size]
        sharpness = (-blur.tanh()).exp()[..., None, None]  # 1 / σ
        distances = (torch.arange(28) - means[..., None]) * sharpness  # [B, 2, size, 28]
        rows, columns = (-(distances**2) / 2).softmax(-1).unbind(1)
        return rows * strength.tanh().exp()[..., None], columns


@torch.autocast("cpu", enabled=False)
def filtered(left: Tensor, picture: Tensor, right: Tensor) -> Tensor:
    return left @ picture.float() @ right.mT


class Draw(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read, self.write = Window(READ), Window(WRITE)
        self.encoder = blocks.Recurrent("gru", 2 * READ**2 + WIDTH, WIDTH)
        self.posterior = nn.Linear(WIDTH, 2 * LATENT)
        self.decoder = blocks.Recurrent("gru", LATENT, WIDTH)
        self.patch = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WRITE**2))
        self.blank = nn.Parameter(torch.full((28, 28), -3.0))

    def unroll(self, count: int, images: Tensor | None = None) -> tuple[list[Tensor], Tensor]:
        """Return the canvas's logits after each step, and the codes' KL from the prior [B].

        With images [B, 28, 28] it redraws them. Without, each code is drawn from the prior.
        """
        encoded = decoded = torch.zeros(count, WIDTH)
        canvases, kl = [self.blank.expand(count, -1, -1)], torch.zeros(count)
        for _ in range(STEPS):
            code = torch.randn(count, LATENT, generator=blocks.noise())
            if images is not None:
                rows, columns = self.read(decoded)
                missing = images - canvases[-1].sigmoid()
                seen = [filtered(rows, view, columns).flatten(1) for view in (images, missing)]
                encoded = self.encoder.step(torch.cat([*seen, decoded], 1), encoded).state
                mean, log_variance = self.posterior(encoded).float().chunk(2, 1)
                code = mean + (log_variance / 2).exp() * code
                kl = kl + (mean**2 + log_variance.exp() - log_variance - 1).sum(1) / 2
            decoded = self.decoder.step(code, decoded).state
            rows, columns = self.write(decoded)
            patch = 8 * self.patch(decoded).view(count, WRITE, WRITE)
            canvases.append(canvases[-1] + filtered(rows.mT, patch, columns.mT))
        return canvases[1:], kl

    def forward(self, images: Tensor) -> Tensor:
        """Return the variational bound on −log p(image), in nats."""
        canvases, kl = self.unroll(len(images), images)
        reconstruction = binary_cross_entropy_with_logits(canvases[-1], images, reduction="none")
        return reconstruction.sum((1, 2)) + kl


def binarised(images: Tensor, random: np.random.Generator) -> Tensor:
    """Each pixel is on with its grey as the chance. A threshold would make the task far easier."""
    return (torch.from_numpy(random.random(images.shape, np.float32)) < images).float()


@torch.no_grad()
def bound(network: Draw, images: Tensor) -> float:
    parts = binarised(images, np.random.default_rng(0)).split(500)
    return torch.cat([network(part) for part in parts]).mean().item()


def train(
    output: Output,
    data: Data = None,
    minutes: Minutes = 3,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to draw digits, and print the bound on the test digits."""
    training, valid, test = (digits.images for digits in read_mnist(data or download.mnist()))
    network = blocks.fit(
        Draw(), len(training), lambda rows, random: (binarised(training[rows], random),),
        lambda network: bound(network, valid[:1000]), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=192, learning_rate=3e-3, clip=200,
        precision="auto", validations=10,
    )  # fmt: skip
    print(f"Bound on {len(test):,} test digits: {bound(network, test):.1f} nats")
    save_samples(network, output / "canvas.png")


@torch.no_grad()
def save_samples(network: Draw, path: Path) -> None:
    canvases, _ = network.unroll(6)
    save_grid(torch.stack(canvases, 1).sigmoid(), path)


def run(picture: Path, model: Model, seed: int = 0) -> None:
    """Draw new digits into a new PNG file, a row each, step by step."""
    torch.manual_seed(seed)
    save_samples(blocks.restore(Draw(), model), new_file(picture))


if __name__ == "__main__":
    main(__doc__, train, run)
