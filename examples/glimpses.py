"""Classifying digits by a few glimpses, whose places are learned by REINFORCE.

Mnih et al. 2014; Ba, Mnih and Kavukcuoglu 2015.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, save_grid
from mnist import Digits, read_digit, read_mnist
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample, pad
from typer import Option

from replique import blocks

GLIMPSES, PATCH, WIDTH = 6, 8, 192
SHIFTED = 60  # the side of the canvas that shifted digits lie on
SPREAD = 0.12  # of the places tried in training, where the canvas reaches from −1 to 1


class Watcher(nn.Module):
    """A glimpse is 8 × 8 pixels, with as many again for each ring of twice the size around it."""

    def __init__(self, shifted: bool = False, at_random: bool = False) -> None:
        super().__init__()
        self.zooms, self.at_random = (1, 2, 4) if shifted else (1, 2), at_random
        self.what = nn.Sequential(
            nn.Linear(len(self.zooms) * PATCH**2, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
        )
        self.where = nn.Sequential(nn.Linear(2, 32), nn.GELU(), nn.Linear(32, WIDTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.core = blocks.Recurrent("gru", WIDTH, WIDTH)
        self.policy, self.verdict = nn.Linear(WIDTH, 2), nn.Linear(WIDTH, 10)

    def look(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the verdicts [B, T, 10], the places [B, T, 2], and the places' log p [B, T]."""
        blurred = [avg_pool2d(images[:, None], zoom) for zoom in self.zooms]
        line = (torch.arange(PATCH) - (PATCH - 1) / 2) * 2 / images.shape[-1]
        offsets = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)  # [8, 8, 2]
        state, steps = torch.zeros(len(images), WIDTH), []
        for _ in range(GLIMPSES):
            aim = self.policy(state.detach()).float().tanh()
            jitter = torch.randn(aim.shape, generator=blocks.noise())
            place = (aim + SPREAD * self.training * jitter).detach()
            if self.at_random:
                place = 1.6 * torch.rand(aim.shape, generator=blocks.noise()) - 0.8
            patches = [
                grid_sample(image, place[:, None, None] + zoom * offsets, align_corners=False)
                for zoom, image in zip(self.zooms, blurred, strict=True)
            ]
            seen = self.what(torch.cat(patches, 1).flatten(1)) * (1 + self.where(place))
            state = self.core.step(self.norm(seen.float()), state).state
            steps.append((state, place, -((place - aim) ** 2).sum(1) / (2 * SPREAD**2)))
        states, places, log_probs = (torch.stack(part, 1) for part in zip(*steps, strict=True))
        return self.verdict(states).float().log_softmax(-1), places, log_probs

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        verdicts, _, log_probs = self.look(images)
        right = verdicts[torch.arange(len(labels)), :, labels]  # [B, T]
        losses = -right[:, -1] - 0.2 * right.mean(1)
        if self.at_random:
            return losses
        # A glimpse is rewarded with what it adds to the chance of the right answer.
        rewards = right.exp().diff(prepend=torch.zeros(len(right), 1))
        nudge = blocks.reinforce(log_probs, rewards, torch.ones_like(rewards, dtype=torch.bool))
        return losses + 0.1 * (nudge - nudge.detach()) / len(labels)  # its value means nothing


def scattered(images: Tensor, side: int, random: np.random.Generator) -> Tensor:
    """Put each digit somewhere on a canvas. On one of its own size, it moves by a pixel or so."""
    margin = side - 28 or 1
    framed, room = pad(images, [margin] * 4), 28 + 2 * margin - side
    corners = random.integers(room + 1, size=(len(images), 2))
    return torch.stack(
        [x[i : i + side, j : j + side] for x, (i, j) in zip(framed, corners, strict=True)]
    )


@torch.no_grad()
def error(network: Watcher, digits: Digits) -> float:
    guesses = torch.cat(
        [network.look(part)[0][:, -1].argmax(1) for part in digits.images.split(500)]
    )
    return (guesses != digits.labels).float().mean().item()


@torch.no_grad()
def picture(network: Watcher, images: Tensor, path: Path) -> None:
    """Save a row for each image, with the sharp part of each glimpse in turn."""
    side = images.shape[-1]
    centres = (network.look(images)[1] + 1) * side / 2  # [B, T, 2]
    inside = (torch.arange(side) + 0.5 - centres[..., None]).abs() <= PATCH / 2  # [B, T, 2, side]
    lit = (inside[:, :, 1, :, None] & inside[:, :, 0, None, :])[..., None]
    save_grid(images[:, None, ..., None] * 0.8 + lit * torch.tensor([0.7, 0.25, 0]), path)


def train(
    data: Data,
    output: Output,
    shifted: Annotated[
        bool, Option("--shifted", help="Put the digits anywhere on 60 × 60.")
    ] = False,
    at_random: Annotated[bool, Option("--random", help="Glimpse at random, to compare.")] = False,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn where to look and what is there, and print the error on the test digits."""
    (known, *held), side = read_mnist(data), SHIFTED if shifted else 28
    if shifted:
        held = [Digits(scattered(x, side, np.random.default_rng(0)), labels) for x, labels in held]
    network = blocks.fit(
        Watcher(shifted, at_random), len(known.labels),
        lambda rows, random: (scattered(known.images[rows], side, random), known.labels[rows]),
        lambda network: error(network, held[0]), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=256, learning_rate=3e-3, weight_decay=0.1,
        precision="auto", validations=10, keep="last",
    )  # fmt: skip
    print(f"Error on {len(held[1].labels):,} test digits: {error(network, held[1]):.2%}")
    picture(network, held[1].images[:4], output / "glimpses.png")


def run(digit: Path, model: Model) -> None:
    """Print the digit in a picture, with a model that was trained without --shifted."""
    verdicts, _, _ = blocks.restore(Watcher(), model).look(read_digit(digit)[None])
    print(int(verdicts[0, -1].argmax()))


if __name__ == "__main__":
    main(__doc__, train, run)
