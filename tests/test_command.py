"""The command's own plumbing: its streams, its version and how it words an error."""

import subprocess
import sys
from importlib.metadata import version

import pytest

import replique
from replique import RepliqueError


def shell(line):
    line = line.replace("replique", f"{sys.executable} -m replique")
    return subprocess.run(["sh", "-c", line], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("replique reply <&-", "Standard input is closed"),
        ("replique chat <&-", "Standard input is closed"),
        ("replique pairs - <&-", "Standard input is closed"),
        ("replique reply hi >&-", "Standard output is closed"),
        ("replique reply hi >/dev/full", "No space left"),
    ],
)
def test_a_closed_or_full_stream_gets_one_line(line, problem):
    done = shell(line)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and problem in done.stderr


def test_messages_never_go_to_standard_output(animal_file):
    assert shell(f"replique pairs {animal_file} 2>&-").stdout == animal_file.read_text()


def test_a_dash_is_standard_input(command, model, animal_file):
    assert command("pairs", "-", text=animal_file.read_text()).stdout == animal_file.read_text()
    assert command("reply", "-", "-m", model.path, text="and the cat?").stdout == "it says meow!\n"


def test_version(command):
    assert command("--version").stdout == f"replique {version('replique')}\n"


def test_each_caller_is_advised_in_its_own_words(command, model, animal_file):
    assert "add --overwrite." in command("train", animal_file, "-o", model.path).stderr
    with pytest.raises(RepliqueError, match=r"add overwrite=True\.$"):
        replique.train(animal_file, model.path)
