"""Machines other than the one at hand, each played by a mock of what is known to differ."""

import sys
import tomllib
from pathlib import Path

import pytest
import torch

import replique
from replique import TrainingError, folder
from replique.nn.backend import plain_formulas
from replique.nn.recurrent import Recurrent
from replique.training.core.devices import choose_device

ROOT = Path(__file__).parent.parent


@pytest.fixture
def old_gpu(monkeypatch):
    """One GPU, for which this PyTorch has no kernels."""
    ones = torch.ones

    def failing(*shape, device=None, **options):
        if device == torch.device("cuda", 0):
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with...")
        return ones(*shape, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", failing)


def test_a_gpu_that_cannot_run_is_passed_over_unless_asked_for(old_gpu):
    device, why = choose_device("auto")
    assert device.type == "cpu" and why.endswith("is available). Training on the CPU.")
    with pytest.raises(TrainingError, match="no kernel image"):
        choose_device("cuda")


def test_more_processes_than_gpus_are_refused_on_every_rank(old_gpu, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    for rank in "01":
        monkeypatch.setenv("LOCAL_RANK", rank)
        with pytest.raises(TrainingError, match=r"2 processes.* there are 1"):
            choose_device("auto")
    assert choose_device("cpu") == (torch.device("cpu"), "")


def test_the_device_option_comes_before_the_settings(animal_pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    config = {"training": {"device": "cpu"}}
    with pytest.raises(TrainingError, match="No CUDA GPU"):
        replique.train(animal_pairs, tmp_path, device="cuda", config=config)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_the_librarys_layers_stay_in_float32_under_autocast(cell):
    layer, inputs, lengths = Recurrent(cell, 8, 8), torch.randn(2, 3, 8), torch.tensor([3, 2])
    with plain_formulas():
        exact = layer(inputs.bfloat16().float(), lengths).outputs
        with torch.autocast("cpu"):
            assert layer(inputs.bfloat16(), lengths).outputs.equal(exact)


def test_an_exporter_that_is_gone_fails_before_training(animal_pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.onnx, "export", lambda model, example, file: None)
    updates = []
    with pytest.raises(TrainingError, match=r"cannot export.*TypeError.*torch=="):
        replique.train(animal_pairs, tmp_path / "m", epochs=1, quiet=True, watch=updates.append)
    assert not updates and not (tmp_path / "m").exists()


def test_a_file_that_a_scanner_holds_is_replaced_once_it_lets_go(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "Access is denied")] * 2

    def held(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)
    folder.write(tmp_path, {"part": b"new"})
    assert (tmp_path / "part").read_bytes() == b"new" and not refusals


def test_piped_chat_is_utf_8_whatever_the_code_page(command, monkeypatch):
    expected = command("chat", text="Ça va ? Tu as déjà mangé ?\n").stdout
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert command("chat", text="\ufeffÇa va ? Tu as déjà mangé ?\n").stdout == expected


def test_without_pytorch_training_says_why(animal_pairs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(TrainingError, match="needs PyTorch"):
        replique.train(animal_pairs, tmp_path / "m")


def test_the_small_install_asks_for_the_versions_that_the_full_one_does():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "requirements-reply.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(full)
