"""Each example learns, on data made here in the layout of its real data set."""

import gzip
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from replique import RepliqueError, blocks

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def example(monkeypatch):
    """Import an example, whose training then takes a number of epochs and not of minutes."""
    monkeypatch.syspath_prepend(EXAMPLES)
    fit = blocks.fit

    def load(name, epochs, **settings):
        def counted(*arguments, minutes=None, **options):
            budget = {"epochs": epochs, "validations": 2, **settings} if minutes else {}
            return fit(*arguments, **options | budget)

        monkeypatch.setattr(blocks, "fit", counted)
        torch.manual_seed(0)
        return importlib.import_module(name)

    return load


def figures(capsys):
    return [float(x) for x in re.findall(r"-?\d+\.\d+", capsys.readouterr().out)]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """An MNIST of two digits: a ring for 0 and a bar for 1."""
    folder, random = tmp_path_factory.mktemp("mnist"), np.random.default_rng(0)
    for name, count in (("train", 2000), ("t10k", 100)):
        labels, images = random.integers(2, size=count, dtype=np.uint8), []
        for label, shift in zip(labels, random.integers(-2, 3, count), strict=True):
            images.append(Image.new("L", (28, 28)))
            half = 1 if label else 7
            ImageDraw.Draw(images[-1]).ellipse(
                (14 + shift - half, 4, 14 + shift + half, 23), None, 255, 3
            )
        (folder / f"{name}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(bytes(16) + np.stack(images).tobytes())
        )
        (folder / f"{name}-labels-idx1-ubyte.gz").write_bytes(
            gzip.compress(bytes(8) + labels.tobytes())
        )
    own = Image.new("RGB", (300, 200), "white")
    ImageDraw.Draw(own).ellipse((110, 40, 190, 160), None, "navy", 16)
    own.save(folder / "own.jpg")
    return folder


def test_glimpses(example, shapes, tmp_path, capsys):
    glimpses = example("glimpses", 4)
    glimpses.train(shapes, tmp_path)
    assert figures(capsys)[0] < 5
    glimpses.run(shapes / "own.jpg", tmp_path)
    assert capsys.readouterr().out == "0\n"
    with pytest.raises(RepliqueError, match="another network"):
        blocks.restore(glimpses.Watcher(shifted=True), tmp_path)


def test_draw(example, shapes, tmp_path, capsys):
    draw = example("draw", 5)
    draw.train(shapes, tmp_path)
    assert figures(capsys)[0] < 120  # a model of independent pixels needs about 160 nats
    draw.run(tmp_path / "new.png", tmp_path)
    with pytest.raises(RepliqueError, match="exists"):
        draw.run(tmp_path / "new.png", tmp_path)


def test_painter(example, shapes, tmp_path, capsys):
    painter = example("painter", 6)
    painter.train(shapes, tmp_path)
    assert figures(capsys)[0] > 80
    painter.run(shapes / "own.jpg", tmp_path / "copy.png", tmp_path)
    assert Image.open(tmp_path / "copy.png").size == (2 * 30 * 11, 2 * 30)


def test_captions(example, tmp_path, capsys):
    rows = []
    for number in range(90):
        colour = ("red", "green", "blue")[number % 3]
        Image.new("RGB", (40, 40), colour).save(tmp_path / f"{number}.png")
        split = "test" if number < 30 else "train"
        rows.append(
            {
                "image": f"{number}.png",
                "split": split,
                "captions": [f"a {colour} field of {colour} ."],
            }
        )
    (tmp_path / "captions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    captions = example("captions", 10, batch_size=8)
    captions.train(tmp_path, tmp_path / "model")
    right, shuffled = figures(capsys)
    assert right > 1.5 * shuffled
    captions.run(tmp_path / "1.png", tmp_path / "model")
    assert capsys.readouterr().out == "a green field of green .\n"


def test_speech_both_ways(example, tmp_path, capsys, monkeypatch):
    speech, noise = example("speech", 0), np.fft.rfft(np.random.default_rng(0).normal(size=1200))
    monkeypatch.setattr(speech, "MOST_WORDS", 1)
    for digit in range(10):  # a band of hiss for each
        for take in (0, 5, 8):
            hiss = np.fft.irfft(noise * (np.arange(len(noise)) // 60 == digit)) / 2
            speech.write_sound(hiss, tmp_path / f"{digit}_jackson_{take}.wav")
    assert speech.word_error(["one two", "six"], ["one three two", "five"]) == 0.5

    listening = example("speech_to_text", 1, batch_size=24)
    listening.train(tmp_path, tmp_path / "ear")
    assert figures(capsys)[0] < 30
    speaking = example("text_to_speech", 1, batch_size=24)
    speaking.train(tmp_path, tmp_path / "mouth", tmp_path / "ear")
    assert figures(capsys)[0] > 60  # guessing gets 10%
    speaking.run("7", tmp_path / "said.wav", tmp_path / "mouth")
    listening.run(tmp_path / "said.wav", tmp_path / "ear")
    assert capsys.readouterr().out.startswith("seven")
    with pytest.raises(RepliqueError, match="cannot say"):
        speaking.run("hello", tmp_path / "other.wav", tmp_path / "mouth")


def test_a_missing_folder_or_an_empty_file_gets_one_line(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").touch()
    script = Path(__file__).parent.parent / "examples/draw.py"
    for data, problem in ((tmp_path, "is empty or cut short"), (tmp_path / "no", "is no folder")):
        line = [sys.executable, script, "train", data, "-o", tmp_path / "model"]
        done = subprocess.run(line, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and problem in done.stderr
