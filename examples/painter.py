"""A painter: one stroke a step, on a brush without gradients, rewarded by a discriminator.

After Ganin et al. 2018. It copies the digit that it is shown.
"""

from functools import cache
from itertools import product
from pathlib import Path

import download
import numpy as np
import torch
from common import (
    Data,
    Minutes,
    Model,
    Output,
    Overwrite,
    Resume,
    gradient_only,
    main,
    new_file,
    save_grid,
)
from mnist import Digits, read_digit, read_mnist
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, cross_entropy

from replique import blocks

STROKES, ANGLES, GRID, CHANNELS = 10, 4, 14, 16
ENTROPY_BONUS = 0.1  # the reward for a nat of the policy's entropy


@cache
def brush() -> Tensor:
    """Return the mark [ANGLES · GRID², 28, 28] of every stroke, as a drawing program leaves it."""
    marks = []
    for angle, row, column in product(range(ANGLES), range(GRID), range(GRID)):
        paper = Image.new("L", (112, 112))  # four times as large, for smooth edges
        x, y = (column + 0.5) * 112 / GRID, (row + 0.5) * 112 / GRID
        dx, dy = 13 * np.cos(np.pi * angle / ANGLES), 13 * np.sin(np.pi * angle / ANGLES)
        ImageDraw.Draw(paper).line([(x - dx, y - dy), (x + dx, y + dy)], fill=255, width=10)
        marks.append(np.array(paper.reduce(4)))
    return torch.from_numpy(np.stack(marks)) / 255


def as_channels(digits: Tensor, canvases: Tensor) -> Tensor:
    """[B, 28, 28] twice -> [B, 2, GRID, GRID]"""
    pairs = avg_pool2d(torch.stack([digits, canvases], 1), 2)
    return pairs.contiguous(memory_format=torch.channels_last)  # for faster convolutions


def convolution(before: int, after: int, size: int = 3) -> nn.Module:
    return nn.Conv2d(before, after, size, padding=size // 2)


class Painter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eye = nn.Sequential(convolution(2, CHANNELS, 5), nn.ReLU())  # the encoder
        self.memory = blocks.Recurrent("gru", CHANNELS, CHANNELS)
        self.hand = nn.Sequential(nn.ReLU(), convolution(CHANNELS, ANGLES))  # the policy's head
        self.discriminator = nn.Sequential(
            convolution(2, CHANNELS), nn.ReLU(), convolution(CHANNELS, 1, 1)
        )

    def paint(self, digits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the canvases [B, 1 + T, 28, 28], and each stroke's log p and entropy [B, T]."""
        canvases, state = [torch.zeros_like(digits)], torch.zeros(len(digits), CHANNELS)
        log_probs, entropies = [], []
        for _ in range(STROKES):
            features = self.eye(as_channels(digits, canvases[-1]))  # [B, C, GRID, GRID]
            state = self.memory.step(features.mean((2, 3)), state).state
            logits = 4 * self.hand(features + state[..., None, None]).flatten(1)
            policy = torch.distributions.Categorical(logits=logits, validate_args=False)
            drawn = policy.probs.multinomial(1, generator=blocks.noise())[:, 0]
            stroke = drawn if self.training else logits.argmax(1)
            canvases.append(canvases[-1].maximum(brush()[stroke]))
            log_probs.append(policy.log_prob(stroke))
            entropies.append(policy.entropy())
        return torch.stack(canvases, 1), torch.stack(log_probs, 1), torch.stack(entropies, 1)

    def forward(self, digits: Tensor) -> Tensor:
        canvases, log_probs, entropies = self.paint(digits)
        discriminator_losses = self.discriminator_loss(digits, canvases)
        rewards = self.rewards(digits, canvases)
        # Strokes hardly depend on each other, so each answers only for its own reward.
        taken = torch.ones(len(digits), 1, dtype=torch.bool)
        policy_loss = sum(
            blocks.reinforce(log_probs[:, [t]], rewards[:, [t]], taken) for t in range(STROKES)
        )
        policy_loss = policy_loss - ENTROPY_BONUS * entropies.sum()
        return discriminator_losses + gradient_only(policy_loss) / len(digits)

    def discriminator_loss(self, digits: Tensor, canvases: Tensor) -> Tensor:
        """The discriminator says, patch by patch, how real a blend of a digit and its copy is.

        With only the two extremes it would soon be sure of both, and reward no progress.
        """
        count = len(digits)
        real_share = torch.rand(count, 1, 1, generator=blocks.noise())
        stages = torch.randint(STROKES + 1, [count], generator=blocks.noise())
        blends = canvases[torch.arange(count), stages].lerp(digits, real_share)
        logits = self.discriminator(as_channels(digits, blends))[:, 0]  # [B, GRID, GRID]
        targets = real_share.expand_as(logits)
        return binary_cross_entropy_with_logits(logits, targets, reduction="none").mean((1, 2))

    @torch.no_grad()
    def rewards(self, digits: Tensor, canvases: Tensor) -> Tensor:
        """Return what each stroke adds [B, T] to the discriminator's score of the canvas."""
        pairs = as_channels(digits.repeat_interleave(STROKES + 1, 0), canvases.flatten(0, 1))
        patch_scores = self.discriminator(pairs).sigmoid().view(len(digits), STROKES + 1, -1)
        return patch_scores.sum(2).diff()


class DigitClassifier(nn.Sequential):
    """The classifier that judges the copies. It learns from real digits, and gives no reward."""

    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(),
            nn.Flatten(), nn.Linear(800, 10),
        )  # fmt: skip

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(super().forward(images[:, None]), labels, reduction="none")

    def accuracy(self, digits: Digits) -> float:
        guesses = super().forward(digits.images[:, None]).argmax(1)
        return (guesses == digits.labels).float().mean().item()


@torch.no_grad()
def copies(network: Painter, digits: Tensor) -> Tensor:
    return torch.cat([network.paint(part)[0][:, -1] for part in digits.split(500)])


@torch.no_grad()
def save_strokes(network: Painter, digits: Tensor, path: Path) -> None:
    """Save a row for each digit: itself, then the canvas after each stroke."""
    canvases, _, _ = network.paint(digits)
    save_grid(torch.cat([digits[:, None], canvases[:, 1:]], 1), path)


def train(
    output: Output,
    data: Data = None,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to paint, and print how many of its copies of the test digits a classifier reads."""
    training, valid, test = read_mnist(data or download.mnist())
    held = valid.images[:500]
    painter = blocks.fit(
        Painter(), len(training.labels), lambda rows, random: (training.images[rows],),
        lambda network: (copies(network, held) - held).square().sum((1, 2)).mean(), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        learning_rate=5e-3, validations=10,
    )  # fmt: skip
    classifier = blocks.fit(
        DigitClassifier(), len(training.labels),
        lambda rows, random: (training.images[rows], training.labels[rows]),
        lambda network: 1 - network.accuracy(valid), output / "classifier",
        epochs=2, overwrite=True, quiet=True, batch_size=128, optimizer="adam",
        learning_rate=1e-2, validations=1,
    )  # fmt: skip
    on_copies = classifier.accuracy(Digits(copies(painter, test.images), test.labels))
    on_digits = classifier.accuracy(test)
    print(f"Recognised: {on_copies:.1%} of the copies, and {on_digits:.1%} of the digits")
    save_strokes(painter, test.images[:6], output / "strokes.png")


def run(digit: Path, painting: Path, model: Model) -> None:
    """Copy the digit in a picture, stroke by stroke, into a new PNG file."""
    save_strokes(blocks.restore(Painter(), model), read_digit(digit)[None], new_file(painting))


if __name__ == "__main__":
    main(__doc__, train, run)
