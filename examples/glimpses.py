"""Classifying digits by a few glimpses, whose locations are learned by REINFORCE.

Mnih et al. 2014; Ba, Mnih and Kavukcuoglu 2015.
"""

from pathlib import Path
from typing import Annotated

import download
import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, gradient_only, main, save_grid
from mnist import Digits, read_digit, read_mnist
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample, pad
from typer import Option

from replique import blocks

GLIMPSES, PATCH, WIDTH = 6, 8, 192
SHIFTED = 60  # the side of the canvas that shifted digits lie on
STD = 0.12  # of the locations tried in training, where the canvas reaches from −1 to 1


class RecurrentAttention(nn.Module):
    """A glimpse is 8 × 8 pixels, with as many again for each ring of twice the size around it."""

    def __init__(self, shifted: bool = False, at_random: bool = False) -> None:
        super().__init__()
        self.zooms = (1, 2, 4) if shifted else (1, 2)
        self.at_random = at_random
        self.what = nn.Sequential(
            nn.Linear(len(self.zooms) * PATCH**2, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
        )
        self.where = nn.Sequential(nn.Linear(2, 32), nn.GELU(), nn.Linear(32, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.core = blocks.Recurrent("gru", WIDTH, WIDTH)
        self.policy = nn.Linear(WIDTH, 2)
        self.verdict = nn.Linear(WIDTH, 10)  # the classifier

    def unroll(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the digits' log p [B, T, 10], the locations [B, T, 2], and their log p [B, T]."""
        blurred = [avg_pool2d(images[:, None], zoom) for zoom in self.zooms]
        line = (torch.arange(PATCH) - (PATCH - 1) / 2) * 2 / images.shape[-1]
        offsets = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)  # [8, 8, 2]
        state = torch.zeros(len(images), WIDTH)
        states, locations, log_probs = [], [], []
        for _ in range(GLIMPSES):
            mean = self.policy(state.detach()).float().tanh()
            noise = torch.randn(mean.shape, generator=blocks.noise())
            location = (mean + STD * noise if self.training else mean).detach()
            if self.at_random:
                location = 1.6 * torch.rand(mean.shape, generator=blocks.noise()) - 0.8
            patches = [
                grid_sample(image, location[:, None, None] + zoom * offsets, align_corners=False)
                for zoom, image in zip(self.zooms, blurred, strict=True)
            ]
            seen = self.what(torch.cat(patches, 1).flatten(1)) * (1 + self.where(location))
            state = self.core.step(self.norm(seen.float()), state).state
            states.append(state)
            locations.append(location)
            log_probs.append(-((location - mean) ** 2).sum(1) / (2 * STD**2))  # a Gaussian's
        predictions = self.verdict(torch.stack(states, 1)).float().log_softmax(-1)
        return predictions, torch.stack(locations, 1), torch.stack(log_probs, 1)

    def classify(self, images: Tensor) -> Tensor:
        predictions, _, _ = self.unroll(images)
        return predictions[:, -1].argmax(1)

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        predictions, _, log_probs = self.unroll(images)
        right = predictions[torch.arange(len(labels)), :, labels]  # [B, T]
        losses = -right[:, -1] - 0.2 * right.mean(1)
        if self.at_random:
            return losses
        # A glimpse is rewarded with what it adds to the chance of the right answer.
        rewards = right.exp().diff(prepend=torch.zeros(len(right), 1))
        taken = torch.ones_like(rewards, dtype=torch.bool)
        policy_loss = blocks.reinforce(log_probs, rewards, taken)
        return losses + 0.1 * gradient_only(policy_loss) / len(labels)


def translated(images: Tensor, side: int, random: np.random.Generator) -> Tensor:
    """Put each digit somewhere on a canvas. On one of its own size, it moves by a pixel or so."""
    margin = max(side - 28, 1)
    padded = pad(images, [margin] * 4)
    corners = random.integers(padded.shape[-1] - side + 1, size=(len(images), 2))
    crops = [
        image[top : top + side, left : left + side]
        for image, (top, left) in zip(padded, corners, strict=True)
    ]
    return torch.stack(crops)


@torch.no_grad()
def error(network: RecurrentAttention, digits: Digits) -> float:
    guesses = torch.cat([network.classify(part) for part in digits.images.split(500)])
    return (guesses != digits.labels).float().mean().item()


@torch.no_grad()
def save_glimpses(network: RecurrentAttention, images: Tensor, path: Path) -> None:
    """Save a row for each image, with the sharp part of each glimpse in turn."""
    side = images.shape[-1]
    _, locations, _ = network.unroll(images)
    centres = (locations + 1) * side / 2  # [B, T, 2], in pixels
    inside = (torch.arange(side) + 0.5 - centres[..., None]).abs() <= PATCH / 2  # [B, T, 2, side]
    columns, rows = inside.unbind(2)
    squares = rows[..., :, None] & columns[..., None, :]  # [B, T, side, side]
    orange = torch.tensor([0.7, 0.25, 0])
    save_grid(0.8 * images[:, None, ..., None] + squares[..., None] * orange, path)


def train(
    output: Output,
    data: Data = None,
    shifted: Annotated[
        bool, Option("--shifted", help="Put the digits anywhere on 60 × 60.")
    ] = False,
    at_random: Annotated[bool, Option("--random", help="Glimpse at random, to compare.")] = False,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn where to look and what is there, and print the error on the test digits."""
    training, valid, test = read_mnist(data or download.mnist())
    side = SHIFTED if shifted else 28
    if shifted:
        valid = Digits(translated(valid.images, side, np.random.default_rng(0)), valid.labels)
        test = Digits(translated(test.images, side, np.random.default_rng(0)), test.labels)

    def batch(rows: np.ndarray, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        return translated(training.images[rows], side, random), training.labels[rows]

    network = blocks.fit(
        RecurrentAttention(shifted, at_random), len(training.labels), batch,
        lambda network: error(network, valid), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=256, learning_rate=3e-3, weight_decay=0.1,
        precision="auto", validations=10, keep="last",
    )  # fmt: skip
    print(f"Error on {len(test.labels):,} test digits: {error(network, test):.2%}")
    save_glimpses(network, test.images[:4], output / "glimpses.png")


def run(digit: Path, model: Model) -> None:
    """Print the digit in a picture, with a model that was trained without --shifted."""
    network = blocks.restore(RecurrentAttention(), model)
    print(int(network.classify(read_digit(digit)[None])))


if __name__ == "__main__":
    main(__doc__, train, run)
