"""Small model-written exports, each with its right pairs. `case.json` names the trap."""

import json
from pathlib import Path

import pytest

from replique.corpus import Selection, read

CASES = Path(__file__).parent / "cases"


def expected(case):
    lines = (CASES / case / "expected.jsonl").read_bytes().splitlines()
    return [(pair["prompt"], pair["reply"]) for pair in map(json.loads, lines)]


def described(case):
    facts = json.loads((CASES / case / "case.json").read_bytes())
    return CASES / case / facts["input"], facts["me"]


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_case_gives_exactly_its_pairs(case):
    path, me = described(case)
    assert [(p.prompt, p.reply) for p in read(path, Selection(me=me)).pairs] == expected(case)


@pytest.mark.parametrize(
    "case",
    [
        "google-chat",
        "imessage-txt",
        "instagram-json",
        "json-log",
        "kakaotalk",
        "line",
        "line-long",
        "messenger-e2ee",
        "messenger-htm-2017",
        "messenger-json-split",
        "openai-messages",
        "signal-markdown",
        "telegram-html",
        "telegram-single",
        "whatsapp-web-2026",
    ],
)
def test_owner_is_found_where_the_export_tells(case):
    assert [(p.prompt, p.reply) for p in read(described(case)[0]).pairs] == expected(case)


def test_different_apps_together_come_in_time_order():
    cases = ["whatsapp-android-en", "messenger-json-fr", "telegram-single"]
    corpus = read(
        [described(case)[0] for case in cases], Selection(me=["dev ramaswamy", "ZOE VASSEUR"])
    )
    in_order = [pair for case in (cases[1], cases[0], cases[2]) for pair in expected(case)]
    assert [(pair.prompt, pair.reply) for pair in corpus.pairs] == in_order
    assert corpus.owners == ["Dev Ramaswamy", "Ilya Verhoeven", "Zoé Vasseur"]
