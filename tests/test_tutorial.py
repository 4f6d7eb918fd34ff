"""The tutorial's code runs, twice in one folder, and shows what its text says."""

import re
from pathlib import Path

import replique
from replique import blocks

DOCS = Path(__file__).parent.parent / "docs"
PAGE = (DOCS / "tutorial.md").read_text("utf-8")


def fenced(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def run_briefly(monkeypatch):
    """Leave every file that a run leaves, having trained each network for a few steps only."""
    fit, train = blocks.fit, replique.lm.train

    def brief_fit(network, count, *arguments, **options):
        return fit(network, 64, *arguments, **options)

    def brief_train(*arguments, **options):
        if "epochs" in options:
            options |= {"epochs": 1, "config": options["config"] | {"training": {"validations": 1}}}
        return train(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(blocks, "fit", brief_fit)
        patch.setattr(replique.lm, "train", brief_train)
        exec(fenced("python"), {})


def test_the_tutorial_on_its_second_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_briefly(monkeypatch)
    first_files, made = set(tmp_path.rglob("*")), {}
    capsys.readouterr()
    exec(fenced("python"), made)
    assert set(tmp_path.rglob("*")) == first_files

    agreement, errors, right = made["agreement"], made["parity_errors"], made["reversed_right"]
    assert agreement["rnn"].min() > 0.9 and agreement["5-gram"][1] > 0.9
    assert max(agreement["5-gram"][-1], agreement["window of 7"][-1]) < 0.7
    assert errors["recurrent"] == 0 and errors["window"] > 0.35
    assert made["greeting"] == "hello"
    assert right["attention"][-1] > 0.8 and right["one vector"][-1] < 0.2
    assert all((tmp_path / name).exists() for name in re.findall(r"\((\S+\.png)\)", PAGE))

    conversation = fenced("text")
    shown = re.findall("> (.*)", conversation.lower())
    assert shown and capsys.readouterr().out.endswith(conversation)
    assert {message for message, _ in made["training"]}.isdisjoint([*shown, *made["held_out"]])
    assert made["accuracy"] > 0.97

    typed = iter(["Do you want some tacos?", ""])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    made["chat"]()
    assert capsys.readouterr().out == "i'd love some tacos!\n"


def test_every_block_is_documented():
    page = (DOCS / "blocks.md").read_text("utf-8")
    assert [name for name in blocks.__all__ if f"`{name}" not in page] == []
