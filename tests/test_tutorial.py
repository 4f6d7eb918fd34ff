"""The tutorial's code runs, and shows what its text says."""

import re
from pathlib import Path

from replique import blocks

DOCS = Path(__file__).parent.parent / "docs"


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    page, made = (DOCS / "tutorial.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made)

    agreement, errors, right = made["agreement"], made["parity_errors"], made["reversed_right"]
    assert agreement["rnn"].min() > 0.9 and agreement["5-gram"][1] > 0.9
    assert max(agreement["5-gram"][-1], agreement["window of 7"][-1]) < 0.7
    assert errors["recurrent"] == 0 and errors["window"] > 0.35
    assert made["greeting"] == "hello"
    assert right["attention"][-1] > 0.8 and right["one vector"][-1] < 0.2
    assert all((tmp_path / name).exists() for name in re.findall(r"\((\S+\.png)\)", page))


def test_every_block_is_documented():
    page = (DOCS / "blocks.md").read_text("utf-8")
    assert [name for name in blocks.__all__ if f"`{name}" not in page] == []
