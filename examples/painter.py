"""A painter: one stroke a step, on a brush without gradients, rewarded by a discriminator.

After Ganin et al. 2018. It copies the digit that it is shown.
"""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, new_file, save_grid
from mnist import Digits, read_digit, read_mnist
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, cross_entropy

from replique import blocks

STROKES, ANGLES, GRID, CHANNELS = 10, 4, 14, 16
CURIOSITY = 0.1  # the reward for a nat of the policy's entropy


@cache
def brush() -> Tensor:
    """Return the mark [ANGLES · GRID², 28, 28] of every stroke, as a drawing program leaves it."""
    marks = []
    for angle, row, column in product(range(ANGLES), range(GRID), range(GRID)):
        paper, reach = Image.new("L", (112, 112)), 13 * np.exp(1j * np.pi * angle / ANGLES)
        ends = [complex(column + 0.5, row + 0.5) * 112 / GRID + way * reach for way in (-1, 1)]
        ImageDraw.Draw(paper).line([(end.real, end.imag) for end in ends], 255, 10)
        marks.append(np.array(paper.reduce(4)))
    return torch.from_numpy(np.stack(marks)) / 255


def side_by_side(digits: Tensor, canvases: Tensor) -> Tensor:
    """[B, 28, 28] twice -> [B, 2, GRID, GRID]"""
    return avg_pool2d(torch.stack([digits, canvases], 1), 2).contiguous(
        memory_format=torch.channels_last
    )


def convolution(before: int, after: int, size: int = 3) -> nn.Module:
    return nn.Conv2d(before, after, size, padding=size // 2)


class Painter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eye = nn.Sequential(convolution(2, CHANNELS, 5), nn.ReLU())
        self.memory = blocks.Recurrent("gru", CHANNELS, CHANNELS)
        self.hand = nn.Sequential(nn.ReLU(), convolution(CHANNELS, ANGLES))
        self.discriminator = nn.Sequential(
            convolution(2, CHANNELS), nn.ReLU(), convolution(CHANNELS, 1, 1)
        )

    def paint(self, digits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the canvases [B, 1 + T, 28, 28], and each stroke's log p and entropy [B, T]."""
        canvases, state = [torch.zeros_like(digits)], torch.zeros(len(digits), CHANNELS)
        log_probs, entropies = [], []
        for _ in range(STROKES):
            seen = self.eye(side_by_side(digits, canvases[-1]))  # [B, C, GRID, GRID]
            state = self.memory.step(seen.mean((2, 3)), state).state
            logits = 4 * self.hand(seen + state[..., None, None]).flatten(1)
            choice = torch.distributions.Categorical(logits=logits, validate_args=False)
            drawn = choice.probs.multinomial(1, generator=blocks.noise())[:, 0]
            stroke = drawn if self.training else logits.argmax(1)
            canvases.append(canvases[-1].maximum(brush()[stroke]))
            log_probs.append(choice.log_prob(stroke))
            entropies.append(choice.entropy())
        return torch.stack(canvases, 1), torch.stack(log_probs, 1), torch.stack(entropies, 1)

    def forward(self, digits: Tensor) -> Tensor:
        canvases, log_probs, entropies = self.paint(digits)
        count = len(digits)

        # The discriminator says, patch by patch, how real a blend of a digit and its copy is. With
        # only the two extremes it would soon be sure of both, and reward no progress.
        real = torch.rand(count, 1, 1, generator=blocks.noise())
        stages = torch.randint(STROKES + 1, [count], generator=blocks.noise())
        copies = canvases[torch.arange(count), stages]
        verdicts = self.discriminator(side_by_side(digits, copies.lerp(digits, real)))[:, 0]
        losses = binary_cross_entropy_with_logits(
            verdicts, real.expand_as(verdicts), reduction="none"
        )

        with torch.no_grad():
            pairs = side_by_side(digits.repeat_interleave(STROKES + 1, 0), canvases.flatten(0, 1))
            rewards = self.discriminator(pairs).sigmoid().view(count, STROKES + 1, -1).sum(2).diff()
        # Strokes hardly depend on each other, so each answers only for its own reward.
        taken = torch.ones(count, 1, dtype=torch.bool)
        strokes = zip(log_probs.split(1, 1), rewards.split(1, 1), strict=True)
        nudge = (
            sum(blocks.reinforce(*stroke, taken) for stroke in strokes)
            - CURIOSITY * entropies.sum()
        )
        return losses.mean((1, 2)) + (nudge - nudge.detach()) / count  # its value means nothing


class Reader(nn.Sequential):
    """The classifier that judges the copies. It sees only real digits, and the painter never it."""

    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(),
            nn.Flatten(), nn.Linear(800, 10),
        )  # fmt: skip

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(super().forward(images[:, None]), labels, reduction="none")

    def accuracy(self, digits: Digits) -> float:
        return (
            (super().forward(digits.images[:, None]).argmax(1) == digits.labels)
            .float()
            .mean()
            .item()
        )


@torch.no_grad()
def copies(network: Painter, digits: Tensor) -> Tensor:
    return torch.cat([network.paint(part)[0][:, -1] for part in digits.split(500)])


@torch.no_grad()
def picture(network: Painter, digits: Tensor, path: Path) -> None:
    """Save a row for each digit: itself, then the canvas after each stroke."""
    save_grid(torch.cat([digits[:, None], network.paint(digits)[0][:, 1:]], 1), path)


def train(
    data: Data,
    output: Output,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to paint, and print how many of its copies of the test digits a classifier reads."""
    known, valid, test = read_mnist(data)
    held = valid.images[:500]
    painter = blocks.fit(
        Painter(), len(known.labels), lambda rows, random: (known.images[rows],),
        lambda network: (copies(network, held) - held).square().sum((1, 2)).mean(), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        learning_rate=5e-3, validations=10,
    )  # fmt: skip
    reader = blocks.fit(
        Reader(), len(known.labels), lambda rows, random: (known.images[rows], known.labels[rows]),
        lambda network: 1 - network.accuracy(valid), output / "reader",
        epochs=2, overwrite=True, quiet=True, batch_size=128, optimizer="adam",
        learning_rate=1e-2, validations=1,
    )  # fmt: skip
    painted = reader.accuracy(Digits(copies(painter, test.images), test.labels))
    print(f"Recognised: {painted:.1%} of the copies, and {reader.accuracy(test):.1%} of the digits")
    picture(painter, test.images[:6], output / "strokes.png")


def run(digit: Path, painting: Path, model: Model) -> None:
    """Copy the digit in a picture, stroke by stroke, into a new PNG file."""
    picture(blocks.restore(Painter(), model), read_digit(digit)[None], new_file(painting))


if __name__ == "__main__":
    main(__doc__, train, run)
