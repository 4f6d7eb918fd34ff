"""Each example learns, on data made here in the layout of its real data set."""

import gzip
import hashlib
import importlib
import json
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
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


@pytest.fixture
def site(tmp_path_factory):
    """A folder that a local server publishes."""
    return tmp_path_factory.mktemp("site")


@pytest.fixture
def download(example, site, tmp_path_factory, monkeypatch):
    """The module, with an empty cache, and with `site` in place of every public address."""
    module = example("download", 0)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(module, "CACHE", tmp_path_factory.mktemp("cache"))
        monkeypatch.setattr(module, "MNIST", address)
        monkeypatch.setattr(module, "FSDD", f"{address}/fsdd.zip")
        monkeypatch.setattr(module, "UCM_PICTURES", f"{address}/ucm.zip")
        monkeypatch.setattr(module, "UCM_CAPTIONS", address)
        yield module
        server.shutdown()


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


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


@pytest.fixture
def published_shapes(shapes, site, download, monkeypatch):
    shutil.copytree(shapes, site, dirs_exist_ok=True)
    checksums = {name: sha256(site / f"{name}-ubyte.gz") for name in download.MNIST_SHA256}
    monkeypatch.setattr(download, "MNIST_SHA256", checksums)


@pytest.mark.usefixtures("published_shapes")
def test_glimpses(example, shapes, tmp_path, capsys):
    glimpses = example("glimpses", 4)
    glimpses.train(tmp_path)
    assert figures(capsys)[0] < 5
    glimpses.run(shapes / "own.jpg", tmp_path)
    assert capsys.readouterr().out == "0\n"
    with pytest.raises(RepliqueError, match="another network"):
        blocks.restore(glimpses.RecurrentAttention(shifted=True), tmp_path)


@pytest.mark.usefixtures("published_shapes")
def test_draw(example, tmp_path, capsys):
    draw = example("draw", 5)
    draw.train(tmp_path)
    assert figures(capsys)[0] < 120  # a model of independent pixels needs about 160 nats
    draw.run(tmp_path / "new.png", tmp_path)
    with pytest.raises(RepliqueError, match="exists"):
        draw.run(tmp_path / "new.png", tmp_path)


def test_painter(example, shapes, tmp_path, capsys):
    painter = example("painter", 6)
    painter.train(tmp_path, shapes)
    assert figures(capsys)[0] > 80
    painter.run(shapes / "own.jpg", tmp_path / "copy.png", tmp_path)
    assert Image.open(tmp_path / "copy.png").size == (2 * 30 * 11, 2 * 30)


def test_captions(example, download, site, tmp_path, capsys, monkeypatch):
    classes = {"agricultural": (1, "red"), "airplane": (101, "green"), "beach": (301, "blue")}
    for name, (first, colour) in classes.items():
        folder = tmp_path / "UCMerced_LandUse/Images" / name
        folder.mkdir(parents=True)
        for number in range(30):
            Image.new("RGB", (40, 40), colour).save(folder / f"{name}{number:02}.tif")
            split, repeats = ("test", 5) if number < 10 else ("train", 1)
            with (site / f"{split}_filename.txt").open("a") as file:
                file.write(f"{first + number}.tif\n" * repeats)
            with (site / f"{split}_caps.txt").open("a") as file:
                file.write(f"A {colour} field of {colour} .\n" * 5)
    shutil.make_archive(site / "ucm", "zip", tmp_path)
    monkeypatch.setattr(download, "UCM_SHA256", sha256(site / "ucm.zip"))

    captions = example("captions", 10, batch_size=8)
    captions.train(tmp_path / "model")
    right, shuffled = figures(capsys)
    assert right > 1.5 * shuffled
    captions.run(tmp_path / "UCMerced_LandUse/Images/airplane/airplane00.tif", tmp_path / "model")
    assert capsys.readouterr().out == "a green field of green .\n"

    (download.CACHE / "ucm/test_caps.txt").write_text("A field .\n" * 149)
    with pytest.raises(RepliqueError, match="149 captions for 30 pictures"):
        captions.train(tmp_path / "other")


def test_captions_of_ones_own(example, tmp_path):
    read_captions = example("ucm", 0).read_captions
    with pytest.raises(RepliqueError, match="has neither"):
        read_captions(tmp_path, "train")
    row = {"image": "images/1.jpg", "split": "train", "captions": ["A field ."]}
    (tmp_path / "captions.jsonl").write_text(json.dumps(row) + "\n\n", "utf-8-sig")
    assert read_captions(tmp_path, "train") == [(tmp_path / "images/1.jpg", ["A field ."])]
    with pytest.raises(RepliqueError, match="no picture in the test split"):
        read_captions(tmp_path, "test")
    (tmp_path / "captions.jsonl").write_text(json.dumps(row | {"captions": "A field ."}))
    with pytest.raises(RepliqueError, match="Expected `array`"):
        read_captions(tmp_path, "train")


def test_speech_both_ways(example, download, site, tmp_path, capsys, monkeypatch):
    speech, noise = example("speech", 0), np.fft.rfft(np.random.default_rng(0).normal(size=1200))
    monkeypatch.setattr(speech, "MOST_WORDS", 1)
    recordings = tmp_path / "free-spoken-digit-dataset/recordings"
    recordings.mkdir(parents=True)
    for digit in range(10):  # a band of hiss for each
        for take in (0, 5, 8):
            hiss = np.fft.irfft(noise * (np.arange(len(noise)) // 60 == digit)) / 2
            speech.write_sound(hiss, recordings / f"{digit}_jackson_{take}.wav")
    shutil.make_archive(site / "fsdd", "zip", tmp_path)
    assert speech.word_error(["one two", "six"], ["one three two", "five"]) == 0.5

    listening = example("speech_to_text", 1, batch_size=24)
    listening.train(tmp_path / "ear")
    assert figures(capsys)[0] < 30
    speaking = example("text_to_speech", 1, batch_size=24)
    speaking.train(tmp_path / "mouth", tmp_path / "ear")
    assert figures(capsys)[0] > 60  # guessing gets 10%
    speaking.run("7", tmp_path / "said.wav", tmp_path / "mouth")
    listening.run(tmp_path / "said.wav", tmp_path / "ear")
    assert capsys.readouterr().out.startswith("seven")
    with pytest.raises(RepliqueError, match="cannot say"):
        speaking.run("hello", tmp_path / "other.wav", tmp_path / "mouth")


@pytest.mark.usefixtures("published_shapes")
def test_a_download_is_checked_and_made_once(download, shapes, site):
    name = "t10k-labels-idx1-ubyte.gz"
    (site / name).write_bytes(b"something else")
    with pytest.raises(RepliqueError, match="checksum is wrong"):
        download.mnist()
    assert not (download.CACHE / "mnist" / name).exists()

    shutil.rmtree(site)
    with pytest.raises(RepliqueError, match=f"HTTPError.*save it yourself as .*{name}"):
        download.mnist()
    shutil.copy(shapes / name, download.CACHE / "mnist")
    assert len(list(download.mnist().iterdir())) == 4


def test_a_damaged_archive_is_named(download, site):
    (site / "fsdd.zip").write_text("<html>")
    with pytest.raises(RepliqueError, match=r"fsdd\.zip is damaged"):
        download.fsdd()


def test_a_missing_folder_or_an_empty_file_gets_one_line(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").touch()
    script = Path(__file__).parent.parent / "examples/draw.py"
    for data, problem in ((tmp_path, "is empty or cut short"), (tmp_path / "no", "is no folder")):
        line = [sys.executable, script, "train", data, "-o", tmp_path / "model"]
        done = subprocess.run(line, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and problem in done.stderr
