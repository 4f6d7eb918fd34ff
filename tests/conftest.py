import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import replique
from replique.config import Network
from replique.nn.seq2seq import Seq2Seq

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ANIMALS = {"cat": "meow", "dog": "woof", "cow": "moo", "duck": "quack", "owl": "hoot"}
QUESTIONS = ["what does the {} say?", "{} says what?", "tell me about the {}.", "and the {}?"]
OPENINGS = ["", "so, ", "well, ", "hey, ", "now ", "ok ", "please ", "right, ", "um, ", "look, "]


@pytest.fixture(scope="session")
def animal_pairs():
    """A small task that cannot be learned without reading the prompt."""
    pairs = [
        (opening + question.format(animal), f"it says {sound}!")
        for animal, sound in ANIMALS.items()
        for question in QUESTIONS
        for opening in OPENINGS
    ]
    random.Random(0).shuffle(pairs)
    return pairs


@pytest.fixture(scope="session")
def animal_file(animal_pairs, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "animals.jsonl"
    path.write_text("".join(json.dumps({"prompt": p, "reply": r}) + "\n" for p, r in animal_pairs))
    return path


@pytest.fixture(scope="session")
def model(animal_pairs, tmp_path_factory):
    output = tmp_path_factory.mktemp("models") / "animals"
    return replique.train(animal_pairs, output, start_from="scratch", epochs=20, quiet=True)


@pytest.fixture(scope="session")
def noa(tmp_path_factory):
    export = Path(__file__).parent.parent / "examples/sample-export"
    return replique.train(export, tmp_path_factory.mktemp("models") / "noa", epochs=9, quiet=True)


@pytest.fixture(scope="session")
def command():
    def run(*arguments, text=""):
        line = [sys.executable, "-m", "replique", *map(str, arguments)]
        return subprocess.run(line, input=text, capture_output=True, encoding="utf-8", timeout=120)

    return run


@pytest.fixture(scope="session")
def network():
    """Make an untrained network whose outputs depend strongly on its inputs."""

    def make(vocabulary=12, **settings):
        torch.manual_seed(0)
        shape = {"width": 16, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0, **settings}
        made = Seq2Seq(Network(**shape), vocabulary, vocabulary)
        for weight in made.parameters():
            weight.data += torch.randn_like(weight) / made.config.width**0.5
        return made.eval()

    return make
