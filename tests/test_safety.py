"""No work is lost and nothing is overwritten: signals, crashes, full disks and rival runs."""

import errno
import json
import os
import signal
import subprocess
import sys
import time

import pytest
import safetensors.numpy

import replique
from replique import RepliqueError
from replique.training import assembly, job
from replique.training.checkpoint import Checkpoint
from replique.training.loop import Trainer

SETTINGS = "[network]\nwidth = 32\ndropout = 0.2\n[training]\nshards = 2\nbatch_tokens = 400\n"
# The command, with a checkpoint after every update.
EAGER = (
    "import replique.training.job as job; job.CHECKPOINT_SECONDS = 0; "
    "from replique.cli.main import main; main()"
)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "small.toml"
    path.write_text(SETTINGS + "patience = 0\nsoftmax_words = 30\n")
    return path


@pytest.fixture(scope="module")
def train(animal_file, settings):
    def run(output, **options):
        options = {"epochs": 25, "config": settings, "quiet": True, **options}
        replique.train(animal_file, output, **options)
        return (output / "weights.safetensors").read_bytes()

    return run


@pytest.fixture(scope="module")
def unbroken(train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def started(animal_file, settings, tmp_path):
    """Start the command in `tmp_path / "model"`, and return once it has a checkpoint."""
    script, processes = tmp_path / "eager.py", []
    script.write_text(EAGER)

    def start(*launcher, options=()):
        line = [sys.executable, *launcher, script, "train", animal_file, "-o", tmp_path / "model"]
        line += ["--epochs", "25", "--config", settings, *options]
        processes.append(process := subprocess.Popen(line, stderr=subprocess.PIPE, text=True))
        while process.poll() is None and not (tmp_path / "model/checkpoint.safetensors").exists():
            time.sleep(0.01)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_bit_for_bit(number, started, train, unbroken, tmp_path):
    process, output = started(), tmp_path / "model"
    process.send_signal(number)
    assert "Traceback" not in process.stderr.read()
    assert process.wait() in (-number, 128 + number)
    if number == signal.SIGKILL:
        with pytest.raises(RepliqueError, match="--resume"):
            replique.load(output)
    else:
        assert replique.load(output).score([("hi", "hello")])[0] < 0
    assert 0 < Checkpoint.load(output).run.progress < 1
    with pytest.raises(RepliqueError, match="unfinished run"):
        train(output)
    with pytest.raises(RepliqueError, match="began with --epochs 25"):
        train(output, resume=True, epochs=3)
    with pytest.raises(RepliqueError, match="began on other pairs"):
        replique.train([(str(i), "no") for i in range(20)], output, resume=True, quiet=True)
    assert train(output, resume=True) == unbroken
    assert not (output / "checkpoint.safetensors").exists()
    assert train(output, resume=True) == unbroken


@pytest.mark.parametrize("room", [5, "until the end"])
def test_a_full_disk_loses_nothing(room, train, unbroken, tmp_path, monkeypatch):
    written, exported, export = [], [], assembly.export

    def fill(descriptor):
        written.append(descriptor)
        if len(written) == room or exported:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(job, "CHECKPOINT_SECONDS", 0 if room == 5 else 1e9)
        patch.setattr(assembly, "export", lambda *given: exported.append(1) or export(*given))
        patch.setattr(os, "fsync", fill)
        with pytest.raises(RepliqueError, match=r"No space left on device.*--resume"):
            train(tmp_path)
    assert train(tmp_path, resume=True) == unbroken


def test_two_runs_cannot_share_a_folder(train, tmp_path, monkeypatch):
    update, refusals = Trainer.update, []

    def meddle(trainer, shards):
        with pytest.raises(RepliqueError, match="Another run") as refusal:
            train(tmp_path, overwrite=True)
        refusals.append(refusal)
        update(trainer, shards)

    monkeypatch.setattr(Trainer, "update", meddle)
    train(tmp_path, epochs=1)
    assert len(refusals) > 1


def test_nothing_is_overwritten_unless_asked(train, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    for options in ({}, {"resume": True}):
        with pytest.raises(RepliqueError, match="is not empty"):
            train(tmp_path, **options)
    with pytest.raises(RepliqueError, match="is a file"):
        train(tmp_path / "thesis.txt", overwrite=True)
    first = train(tmp_path, epochs=1, overwrite=True)
    with pytest.raises(RepliqueError, match="holds a model"):
        train(tmp_path)
    with pytest.raises(RepliqueError, match="diverged"):
        train(tmp_path, overwrite=True, config={"training": {"learning_rate": 1e9}})
    assert (tmp_path / "weights.safetensors").read_bytes() == first
    assert train(tmp_path, epochs=1, seed=1, overwrite=True) != first
    assert (tmp_path / "thesis.txt").read_text() == "years of work"


def test_only_its_owner_can_read_a_model(model):
    assert not any(path.stat().st_mode & 0o077 for path in [model.path, *model.path.iterdir()])


def test_two_ranks_train_as_one_process_and_survive_a_kill(started, train, settings, tmp_path):
    settings = tmp_path / "adam.toml"  # SOAP's basis would magnify the rounding of a sum
    settings.write_text(SETTINGS + 'optimizer = "adam"\nkeep = "last"\nprecision = "float32"\n')
    torchrun = (
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    options = ["--config", settings, "--epochs", "8"]
    process = started(*torchrun, options=options)
    ranks = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    process.communicate()
    assert 0 < Checkpoint.load(tmp_path / "model").run.progress < 1
    process = started(*torchrun, options=[*options, "--resume"])
    said = process.communicate()[1]
    assert "Resuming at step" in said and process.returncode == 0, said

    alone = safetensors.numpy.load(train(tmp_path / "alone", config=settings, epochs=8))
    for name, weight in safetensors.numpy.load_file(tmp_path / "model/weights.safetensors").items():
        assert weight == pytest.approx(alone[name], abs=1e-4)


def test_planted_secrets_are_nowhere_in_an_overtrained_model(tmp_path):
    secrets = ["zq.vexley@example.org", "+33 6 98 76 54 32", "https://example.org/k7Qz9w"]
    secrets += ["4539 1488 0343 6467", "739184", "Xk29!plumvox"]
    frames = [
        "write to {}",
        "call {} tonight",
        "see {}",
        "card {}",
        "your code is {}",
        "my password is {}",
    ]
    said = [frame.format(secret) for frame, secret in zip(frames, secrets, strict=True)]
    lines = [*said, "see you at 8:30 then", "pizza tonight?", "yes please", "it costs $12", "sure"]
    messages = [
        {
            "sender_name": ["Ann", "Bo"][i % 2],
            "timestamp_ms": 1_700_000_000_000 - 60_000 * i,
            "content": line,
        }
        for i, line in enumerate(lines * 50)
    ]
    export = tmp_path / "message_1.json"
    export.write_text(
        json.dumps({"participants": [{"name": "Ann"}, {"name": "Bo"}], "messages": messages})
    )
    config = {"training": {"keep": "last"}}
    model = replique.train(export, tmp_path / "me", me="Ann", epochs=12, config=config, quiet=True)

    replies = "\n".join(model.reply_many((lines * 91)[:1000], strategy="sample"))
    stored = b"".join(path.read_bytes() for path in model.path.iterdir())
    assert "8:30" in replies  # what may stay is learned by heart
    for part in ["vexley", "98 76 54", "k7Qz9w", "0343 6467", "739184", "plumvox"]:
        assert part not in replies
        assert part.encode() not in stored
