"""No work is lost and nothing is overwritten: signals, crashes, full disks and rival runs."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest
import safetensors.numpy
import torch

import replique
from replique import RepliqueError, blocks
from replique.training.core import job
from replique.training.core.checkpoint import Checkpoint
from replique.training.core.loop import Trainer
from replique.training.replies import recipe

SETTINGS = "[network]\nwidth = 32\ndropout = 0.2\n[training]\nshards = 2\nbatch_tokens = 400\n"
# The command, with a checkpoint after every update.
EAGER = (
    "import replique.training.core.job as job; job.CHECKPOINT_SECONDS = 0; "
    "from replique.cli.main import main; main()"
)
TORCHRUN = [
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]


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
        with pytest.raises(RepliqueError, match="resume=True"):
            replique.load(output)
    else:
        assert replique.load(output).score([("hi", "hello")])[0] < 0
    assert 0 < Checkpoint.load(output).run.progress < 1
    with pytest.raises(RepliqueError, match="unfinished run"):
        train(output)
    with pytest.raises(RepliqueError, match="began with `epochs` 25"):
        train(output, resume=True, epochs=3)
    with pytest.raises(RepliqueError, match="began on other pairs"):
        replique.train([(str(i), "no") for i in range(20)], output, resume=True, quiet=True)
    assert train(output, resume=True) == unbroken
    assert not (output / "checkpoint.safetensors").exists()
    assert train(output, resume=True) == unbroken


@pytest.mark.parametrize("room", [5, "until the end"])
def test_a_full_disk_loses_nothing(room, train, unbroken, tmp_path, monkeypatch):
    written, exported, export = [], [], recipe.export

    def fill(descriptor):
        written.append(descriptor)
        if len(written) == room or exported:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(job, "CHECKPOINT_SECONDS", 0 if room == 5 else 1e9)
        patch.setattr(recipe, "export", lambda *given: exported.append(1) or export(*given))
        patch.setattr(os, "fsync", fill)
        with pytest.raises(RepliqueError, match=r"No space left on device.*resume=True"):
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
    options = ["--config", settings, "--epochs", "8"]
    process = started(*TORCHRUN, options=options)
    ranks = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    process.communicate()
    assert 0 < Checkpoint.load(tmp_path / "model").run.progress < 1
    process = started(*TORCHRUN, options=[*options, "--resume"])
    said = process.communicate()[1]
    assert "Resuming at step" in said and process.returncode == 0, said

    alone = safetensors.numpy.load(train(tmp_path / "alone", config=settings, epochs=8))
    for name, weight in safetensors.numpy.load_file(tmp_path / "model/weights.safetensors").items():
        assert weight == pytest.approx(alone[name], abs=1e-4)


def stop_at(step):
    """Return a `watch` that presses Ctrl-C."""
    return lambda trainer: trainer.run.step == step and signal.raise_signal(signal.SIGINT)


def test_the_old_model_answers_until_its_replacement_is_finished(train, unbroken, tmp_path, capsys):
    train(tmp_path, epochs=1, seed=5)
    old = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    for step, options in ((1, {"overwrite": True}), (4, {"resume": True})):
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path, watch=stop_at(step), quiet=False, **options)
        assert "the old model in" in capsys.readouterr().err
        assert old == {name: (tmp_path / name).read_bytes() for name in old}
    assert train(tmp_path, overwrite=True, resume=True) == unbroken


def test_resume_does_not_pass_an_old_model_off_as_the_new_one(train, unbroken, tmp_path):
    """As after an --overwrite run that was killed before its first checkpoint."""
    train(tmp_path, epochs=1, seed=5)
    with pytest.raises(RepliqueError, match=r"other pairs or options.*overwrite=True"):
        train(tmp_path, resume=True, seed=0)
    with pytest.raises(RepliqueError, match="other pairs or options"):
        replique.train([(str(i), "no") for i in range(20)], tmp_path, resume=True, quiet=True)
    with pytest.raises(RepliqueError, match="other pairs or options"):
        train(tmp_path, resume=True, seed=5)
    assert train(tmp_path, resume=True, overwrite=True) == unbroken


@pytest.fixture
def interrupted(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, watch=stop_at(2))
    return tmp_path


@pytest.mark.parametrize("kind", ["reply", "ngram"])
def test_an_overwritten_run_leaves_nothing_behind(kind, interrupted, train, animal_file):
    (interrupted / ".checkpoint.safetensors.draft").write_text("old samples")

    def check(trainer=None):
        assert not list(interrupted.glob("*checkpoint*"))

    if kind == "reply":
        train(interrupted, epochs=1, overwrite=True, watch=check)
    else:
        replique.lm.train(animal_file, interrupted, kind="ngram", overwrite=True, quiet=True)
        assert not (interrupted / "report.html").exists()
    check()


def test_a_damaged_checkpoint_is_refused(interrupted, train):
    data = (path := interrupted / "checkpoint.safetensors").read_bytes()
    path.write_bytes(data[:-100_000] + bytes(65_536) + data[-34_464:])
    with pytest.raises(RepliqueError, match="its checksum is wrong"):
        train(interrupted, resume=True)


def test_a_run_is_not_resumed_with_other_options_speakers_or_histories(
    interrupted, train, animal_pairs
):
    others = {"preset": "char2char", "task": "translate", "seed": 7, "start_from": "starter"}
    for name, value in others.items():
        with pytest.raises(RepliqueError, match=f"began with (no )?`{name}`"):
            train(interrupted, resume=True, **{name: value})
    for more in ({"speaker": "Ann"}, {"history": ["hi"]}):
        rows = [{"prompt": prompt, "reply": reply, **more} for prompt, reply in animal_pairs]
        with pytest.raises(RepliqueError, match="began on other pairs"):
            replique.train(rows, interrupted, resume=True, quiet=True)


class Noisy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.norm, self.linear = torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1)

    def forward(self, inputs):
        guess = self.linear(self.norm(inputs + torch.randn_like(inputs)))[:, 0]
        return (guess - inputs[:, 0]) ** 2


def test_fit_keeps_buffers_and_resumes_random_networks_exactly(tmp_path):
    data, calls = 50 + torch.randn(256, 3), []

    def fit(output, stop=None, **options):
        def batch(numbers, random):
            calls.append(1)
            if len(calls) == stop:
                os.kill(os.getpid(), signal.SIGINT)
            return (data[numbers],)

        def validate(network):
            return network(data).mean()

        calls.clear()
        blocks.fit(Noisy(), 256, batch, validate, output, epochs=9, quiet=True, **options)
        return blocks.restore(Noisy(), output).state_dict()

    whole = fit(tmp_path / "whole", keep="last")
    assert whole["norm.running_mean"].tolist() == pytest.approx([50] * 3, abs=1)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "parts", stop=20, keep="last")
    resumed = fit(tmp_path / "parts", resume=True, keep="last")
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_every_ranks_streams_are_in_the_checkpoint(animal_file, tmp_path):
    script = tmp_path / "stopped.py"
    script.write_text(
        "import replique.training.core.job as job; job.CHECKPOINT_SECONDS = 0; "
        "job._write_model = lambda *_: __import__('os')._exit(0); " + EAGER.partition("; ")[2]
    )
    line = [sys.executable, *TORCHRUN, script, "lm", "train", animal_file, "-o", tmp_path / "lm"]
    subprocess.run([*line, "--epochs", "1"], capture_output=True, timeout=200)
    states = Checkpoint.load(tmp_path / "lm").tensors["objective.states"]  # [depth, streams, H]
    assert states.shape[1] > 1 and states.abs().sum((0, 2)).all()
