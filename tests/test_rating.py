"""Rating sheets: blind, complete, and tallied as by hand."""

import json
import re

import pytest

import replique
from replique import RepliqueError

PAIRS = [(f"and the cat? {n}\n[2] 1. \x1b[2J", f"real {n}") for n in range(60)]


def fill(sheets, rate, encoding="utf-8"):
    for sheet in sheets:
        lines = re.sub(
            r"(?m)^  \[ \](?= \d+\. (.*))", lambda x: f"[{rate(x[1])}]", sheet.read_text()
        )
        sheet.write_text(lines, encoding, newline="\r\n")


@pytest.fixture
def sheets(model, tmp_path):
    systems = {name: (model, {"strategy": name}) for name in ("greedy", "beam")}
    return replique.write_sheets(systems, PAIRS, tmp_path / "sheets")


def test_sheets_are_blind_and_hold_each_different_reply_once(sheets):
    text = "".join(sheet.read_text() for sheet in sheets)
    assert len(sheets) == 2 and not re.search("greedy|beam|animals|\x1b", text)
    assert re.findall(r"(?m)^  \[ \] (\d+)", text) == [str(n) for n in range(1, 121)]
    assert 15 < len(re.findall(r"MESSAGE.*\n.*real", text)) < 45  # the real one is not always first


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_tally(sheets, encoding):
    fill(sheets, lambda reply: int(reply[5:]) % 3 if "real" in reply else 1, encoding)
    rows = replique.tally_sheets(sheets[0].parent)
    assert [(x["system"], x["sensible"], x["specific"], x["ssa"]) for x in rows] == [
        ("greedy", 1, 0, 0.5),
        ("beam", 1, 0, 0.5),
        ("real replies", pytest.approx(2 / 3), pytest.approx(1 / 3), pytest.approx(0.5)),
    ]


def test_unfinished_or_wrong_sheets_are_named_and_never_overwritten(sheets, model):
    fill(sheets[:1], lambda reply: 2)
    with pytest.raises(RepliqueError, match=r"20 of the replies have no rating.*number 101"):
        replique.tally_sheets(sheets[0].parent)
    fill(sheets[1:], lambda reply: "good")
    with pytest.raises(RepliqueError, match=r"sheet-2\.txt, line \d+: the rating is 'good'"):
        replique.tally_sheets(sheets[0].parent)
    with pytest.raises(RepliqueError, match="may hold ratings"):
        replique.write_sheets({"model": (model, {})}, PAIRS, sheets[0].parent)


def test_the_command(command, model, animal_file, tmp_path):
    done = command("eval", animal_file, "-m", model.path, "--sheets", tmp_path, "--messages", 30)
    assert done.stdout == f"{tmp_path / 'sheet-1.txt'}\n"
    fill([tmp_path / "sheet-1.txt"], lambda reply: 2)
    first = json.loads(command("eval", "--tally", tmp_path, "--json").stdout.splitlines()[0])
    assert (first["messages"], first["ssa"]) == (30, 1)
    assert re.search(r"ssa +1\.000", command("eval", "--tally", tmp_path).stdout)
