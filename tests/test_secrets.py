"""Planted secrets reach no reply, and no file of a model. They are all invented."""

import json
import random

import pytest

import replique
from replique.corpus import Selection, read

AROUND = [
    "",
    " ",
    "😂",
    "🔑 ",
    "(",
    ")",
    "…",
    "「",
    "」",
    "看",
    "吧",
    "—",
    "*",
    "\u00a0",
    "«",
    "'s",
    "/",
]
# What is said once, the secret as it then recurs, and the part of it that must be found nowhere.
PLANTED = [
    ("the password is Zx9kQw7", "Zx9kQw7", "x9kQ"),
    ("mdp : butterscotchpie. bye", "butterscotchpie", "scotch"),
    ("door code 4821#", "4821", "4821"),
    ("", "zq.vexley@example.org", "vexley"),
    ("", "+33 6 98 76 54 32", "76 54"),
    ("", "555—123—4567", "4567"),
    ("", "４１１１＊１１１１＊１１１１＊１１１１", "１１１１"),
    ("", "AKIAIOSFODNN7EXAMPLE", "FODNN"),
    ("", "2001:db8::8a2e:370:7334", "8a2e"),
    ("", "plumvox.pl", "plumvox"),
    ("", "Bjørnaaa", "ørn"),
]
SMALL_TALK = ["see you at 8:30 then", "pizza tonight?", "yes please", "it costs $12", "sure"]


def export(path, seed):
    """Each secret comes in random surroundings, and often enough to be stored."""
    shuffler, lines = random.Random(seed), [said for said, *_ in PLANTED if said] + SMALL_TALK
    for _, secret, _ in PLANTED * 2:
        before, after = shuffler.choices(AROUND, k=2)
        opening, ending = shuffler.choice(["", "ok ", "да "]), shuffler.choice(["", " lol"])
        line = opening + before + secret + after + ending
        lines += [line, *SMALL_TALK] * 2 + [line, *SMALL_TALK[:2]]
    rows = [f"13/01/2026, 10:00 - {['Ann', 'Bo'][i % 2]}: {x}\n" for i, x in enumerate(lines)]
    path.write_text("".join(rows), "utf-8")
    return path


@pytest.mark.parametrize("seed", range(40))
def test_no_surroundings_let_a_secret_into_training(seed, tmp_path):
    corpus = read(export(tmp_path / "chat.txt", seed), Selection(me="Ann", keep_out="Bjorna"))
    texts = [text for pair in corpus.pairs for text in (pair.prompt, pair.reply)]
    texts += [text for _, text in corpus.other_texts()]
    assert "yes please" in texts
    assert [text for text in texts if any(part in text for *_, part in PLANTED)] == []


def test_planted_secrets_are_nowhere_in_an_overtrained_model(tmp_path):
    chat, options = export(tmp_path / "chat.txt", 99), {"me": "Ann", "keep_out": "Bjorna"}
    valid = [("what was it", "Zx9kQw7"), ("so is it Zx9kQw7 or what?", "ok"), ("pizza?", "sure")]
    config = {"training": {"keep": "last"}}
    model = replique.train(
        chat, tmp_path / "me", valid=valid, epochs=12, config=config, quiet=True, **options
    )
    replies = "\n".join(model.reply_many(SMALL_TALK * 100, strategy="sample"))
    assert "$12" in replies  # what may stay is learned by heart
    files = {path.name: path.read_bytes() for path in model.path.iterdir()}
    # Four digits come by chance among figures and weights, so those are looked for in the texts.
    texts = b"".join(files[name] for name in ("phrases.json", "reply.tokenizer"))
    texts += json.dumps(model.info(replies=True)["replies"]).encode()
    for *_, part in PLANTED:
        assert part not in replies
        stored = texts if len(part.encode()) < 6 else b"".join(files.values())
        assert part.encode() not in stored and json.dumps(part)[1:-1].encode() not in stored
    assert b"Zx9kQw7" not in b"".join(files.values())
