"""Train the starter model, and put it in the package."""

import argparse
import tempfile
from pathlib import Path

import safetensors.torch

import replique
from benchmarks.yardstick import yardstick
from replique import folder

from .data import film_pairs, french_pairs, half_casual
from .teacher import Teacher

EPOCHS = 9
SETTINGS = {
    "prompt": {"size": 7000, "max_length": 63},
    "reply": {"size": 7000, "max_length": 64},
    "network": {"width": 256, "dropout": 0.15, "input_dropout": 0.15},
    "context": {"dropout": 0.4},
    "decoding": {"echo_penalty": 1.8},  # it copies more readily than a model trained for minutes
    "training": {
        "batch_tokens": 3200,
        "shards": 2,
        "learning_rate": 4.2e-3,
        "reverse": 0.3,
        "unprompted": 0.08,
        "phrases": 0,
    },
}


def train(cornell: Path, tatoeba: Path, work: Path) -> None:
    pairs, valid = film_pairs(cornell) + french_pairs(tatoeba), yardstick(cornell)["valid"]
    common = {"valid": valid, "resume": True}
    first = {"start_from": "scratch", "epochs": EPOCHS, "config": SETTINGS, "watch": Teacher()}
    replique.train(pairs, work / "films", **first, **common)
    # Scripts have capitals and full stops, and chats seldom do.
    gently = {"learning_rate": 8e-4, "added_tokens": 0, "keep": "last", "patience": 0}
    settings = SETTINGS | {"training": SETTINGS["training"] | gently}
    second = {"start_from": work / "films", "epochs": 1, "config": settings}
    replique.train(half_casual(pairs), work / "casual", **second, **common)


def pack(work: Path) -> None:
    """Copy the model without its report, which quotes the data, and with 16-bit weights."""
    manifest = folder.read_manifest(work, "seq2seq")
    parts = {name: folder.read_part(work, manifest, name) for name in manifest.checksums}
    weights = safetensors.torch.load(parts[folder.WEIGHTS])
    parts[folder.WEIGHTS] = safetensors.torch.save({k: x.half() for k, x in weights.items()})
    folder.STARTER.mkdir(exist_ok=True)
    folder.write_model(folder.STARTER, manifest, parts)
    for path in folder.STARTER.iterdir():
        path.chmod(0o644)  # unlike a personal model, it is for every user of the installation


parser = argparse.ArgumentParser("python -m starter", description=__doc__)
parser.add_argument("cornell", type=Path, help="the folder that holds movie_lines.txt")
parser.add_argument("tatoeba", type=Path, help="fra.txt")
parser.add_argument(
    "--work",
    type=Path,
    default=Path(tempfile.gettempdir(), "replique-starter"),
    help="where to train; an interrupted run goes on from there",
)
arguments = parser.parse_args()
train(arguments.cornell, arguments.tatoeba, arguments.work)
pack(arguments.work / "casual")
