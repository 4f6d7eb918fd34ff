"""The study's training runs. Each takes one core, and goes on from where it was stopped."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .. import command
from ..yardstick import short, spaced, yardstick

PAIRS = 120_000  # as in the article
VARIANTS = {
    "neither": {"attention": False, "dropout": 0.0},
    "attention": {"attention": True, "dropout": 0.0},
    "dropout": {"attention": False, "dropout": 0.25},
    "both": {"attention": True, "dropout": 0.25},
}
EPOCHS, OVERTRAINED_EPOCHS = {"word2word": 6, "word2char": 2, "char2char": 3}, 12


class Run(NamedTuple):
    name: str
    options: tuple[object, ...]
    settings: dict[str, dict[str, Any]]
    pairs: int = PAIRS


def article(
    preset: str, variant: str, note: str = "", epochs: int = 0, seed: int = 0, **training: Any
) -> Run:
    by_word = preset == "word2word"
    epochs = epochs or EPOCHS[preset]
    training |= {"batch_tokens": 1600 if by_word else 3200, "patience": 0}
    # With Adam, a character decoder hardly reads the prompt after so few epochs.
    training |= {"validations": 2 * epochs} if by_word else {"validations": 8, "optimizer": "soap"}
    return Run(
        ", ".join(filter(None, [preset, variant, note])),
        ("--preset", preset, "--epochs", epochs, "--seed", seed),
        {"network": VARIANTS[variant], "training": training},
    )


def location(work: Path, name: str) -> Path:
    return work / "study" / name.replace(", ", "-").replace(" ", "-")


def train_all(cornell: Path, work: Path) -> None:
    splits = yardstick(cornell)
    pairs = short(splits["train"])

    def train(run: Run) -> None:
        data = {"train": spaced(pairs, run.pairs), "valid": splits["valid"]}
        command.train(
            location(work, run.name),
            data,
            *run.options,
            settings=run.settings,
            environment={"OMP_NUM_THREADS": "1"},
            resume=True,
        )

    runs = [  # the longest first, so that the cores end together
        *(article("char2char", variant) for variant in ("neither", "both")),
        *(article("word2word", variant) for variant in VARIANTS),
        article("word2word", "neither", "over-trained", OVERTRAINED_EPOCHS, keep="last"),
        article("word2word", "both", "full softmax", softmax_words=0),
        *(article("word2char", variant) for variant in ("neither", "both")),
        Run("default", ("--from", "scratch", "--epochs", 4), {}),
        article("word2word", "both", "another seed", seed=1),
    ]
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        list(cores.map(train, runs))
    start = "--from", location(work, "default"), "--objective", "adversarial", "--epochs", 1
    train(Run("adversarial", start, {"training": {"validations": 10}}, pairs=14_000))
