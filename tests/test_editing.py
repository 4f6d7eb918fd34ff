"""`teach`, `forget`, `share`, the chat's commands, and lists of questions."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import replique
from replique import RepliqueError
from replique.server.models import Models

ROOT = Path(__file__).parent.parent
FAQ = [
    ("I forgot my password", "Use the reset link on the sign-in page."),
    ("Where is my order?", "Track it under My orders."),
    ("Do you take PayPal?", "We accept cards and PayPal."),
    ("Can I return an item?", "Yes, within 30 days."),
    ("Do you ship abroad?", "We ship to 40 countries."),
]


@pytest.fixture
def me(noa, tmp_path):
    return replique.load(shutil.copytree(noa.path, tmp_path / "me"))


def stored(model):
    return [row["reply"] for row in model.info(replies=True)["replies"]]


def test_a_taught_reply_answers_its_prompt_and_like_ones_only(me, command):
    assert command("teach", "Favourite food?", "soup", "-m", me.path).returncode == 0
    me.teach("favourite food", "noodles, obviously")
    assert me.reply("what's your favourite food?") == "noodles, obviously"
    assert me.suggest("Favourite food?")[0] == "noodles, obviously" and "soup" not in stored(me)
    assert "noodles, obviously" not in me.reply_many(["Favourite film?", "Any food left?"])
    me.teach("Where do you live?", "on a boat")
    assert me.reply("so where do u live") == "on a boat" != me.reply("Where do you work?")


def test_what_is_forgotten_is_neither_stored_nor_said(me, command):
    prompts = ["Want to grab a coffee?", "COFFEE", "coffees?", "say coffee coffee"] * 3
    assert any("coffee" in text for text in stored(me))
    done = command("forget", "Coffee", "-m", me.path)
    assert "weights" in done.stderr and not (me.path / "report.html").exists()
    me = replique.load(me.path)
    said = [x for found in me.suggest_many(prompts) for x in found]
    for strategy in ("pooled", "mmi", "beam", "greedy", "anti-lm", "sample"):
        said += me.reply_many(prompts, strategy=strategy)
    assert "coffee" not in str(said + stored(me)).lower()
    texts = [x for x in me.path.iterdir() if x.name.endswith(("json", "memory.safetensors"))]
    assert len(texts) == 3 and not any(b"offee" in path.read_bytes() for path in texts)


def test_a_model_of_an_older_format_can_be_taught_and_made_to_forget(tmp_path):
    old = shutil.copytree(ROOT / "tests/stored/format-2", tmp_path / "old")
    with pytest.raises(RepliqueError, match="unfinished run"):
        replique.load(old).teach("hi", "yo")
    (old / "checkpoint.safetensors").unlink()
    model = replique.load(old)
    model.teach("and the fox?", "nobody knows")
    assert model.forget("meow") > 0
    assert model.reply_many(["and the fox?", "and the cow?"]) == ["nobody knows", "it says moo!"]
    assert "meow" not in str([model.reply("and the cat?"), model.suggest("and the cat?")])


def test_changes_survive_training_on(me, tmp_path):
    me.teach("Favourite food?", "noodles, obviously")
    me.forget("coffee")
    options = {"start_from": me.path, "since": "2026-05-01", "epochs": 1, "quiet": True}
    newer = replique.train(ROOT / "examples/sample-export", tmp_path / "newer", **options)
    assert newer.reply("Favourite food?") == "noodles, obviously"
    assert set(stored(newer)) == set(stored(me))


def test_a_change_reaches_a_server_and_a_failed_one_changes_nothing(me, monkeypatch):
    served = Models([me.path], None)
    me.teach("Password?", "swordfish")
    assert served.load(me.path.resolve()).reply("Password?") == "swordfish"
    files = sorted(me.path.iterdir())

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RepliqueError, match="No space"):
        me.teach("Password?", "hunter")
    assert replique.load(me.path).reply("Password?") == "swordfish"
    assert sorted(me.path.iterdir()) == files


def test_a_shared_copy_has_no_report_no_one_offs_and_no_trace_of_others_messages(me, tmp_path):
    written = [reply for _, reply in replique.pairs(ROOT / "examples/sample-export")]
    public = me.share(tmp_path / "public")
    assert not (public.path / "report.html").exists() and public.info()["owners"] == []
    assert {written.count(text) > 1 for text in stored(public) if text in written} == {True}
    codes = public._memory.own.codes
    assert (codes >> 4 == codes & 15).all() and public.reply("Dinner tonight?")
    assert set(stored(me.share(tmp_path / "whole", one_offs=True))) == set(stored(me))
    with pytest.raises(RepliqueError, match="in use"):
        me.share(public.path)


def test_the_starter_cannot_be_changed_and_a_taught_reply_cannot_be_empty(me):
    with pytest.raises(RepliqueError, match="starter cannot be changed"):
        replique.load().forget("pizza")
    with pytest.raises(RepliqueError, match="reply is empty"):
        me.teach("hi", " ")


def test_the_chats_commands(me, command):
    lines = ["/why", "/help", "Best band?", "/why", "/fix abba", "/reset", "Best band?"]
    done = command("chat", "-m", me.path, text="\n".join(lines))
    first, second = done.stdout.splitlines()
    assert second == "abba" and f"* {first}  (" in done.stderr
    assert "Say something first" in done.stderr and "/reset" in done.stderr


@pytest.fixture
def faq(tmp_path):
    return replique.train(FAQ, tmp_path / "faq", task="faq", decline="No idea.", quiet=True)


def test_a_list_gives_its_answers_word_for_word_or_declines(faq, command):
    asked = ["i can't remember my password", "where's my order", "can I pay with paypal?"]
    done = command(
        "chat", "-m", faq.path, text="\n".join([*asked, asked[0], "How do I bake bread?"])
    )
    assert done.stdout.splitlines() == [*(FAQ[n][1] for n in (0, 1, 2, 0)), "No idea."]
    lines = command("reply", "-m", faq.path, "--json", text=f"{asked[0]}\n\nПривет\n").stdout
    assert [json.loads(line)["declined"] for line in lines.splitlines()] == [False, True, True]
    assert faq.reply(asked[0], temperature=0.7) == FAQ[0][1]
    assert replique.evaluate(faq, FAQ)["accuracy"] == 1
    with pytest.raises(RepliqueError, match="cannot use beam"):
        faq.reply("hi", strategy="beam")


def test_a_list_can_be_changed(faq):
    faq.teach("When do you open?", "At nine.")
    assert faq.forget("PayPal") == 1
    assert faq.reply_many(["what time do you open", "Do you take PayPal?"]) == [
        "At nine.",
        "No idea.",
    ]
    for _, answer in [*FAQ, ("", "At nine.")]:
        faq.forget(answer)
    assert faq.reply("hello") == "No idea."


def test_none_of_this_imports_pytorch(me, tmp_path):
    script = f"""
import sys, replique
me = replique.load({str(me.path)!r})
me.teach("a", "b"), me.forget("c"), me.info(), me.share({str(tmp_path / "copy")!r})
replique.train({FAQ}, {str(tmp_path / "faq")!r}, task="faq").reply("hi")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_stored_vectors_are_of_todays_sentence_encoder(faq):
    """Users' models hold its vectors, so another encoder needs a migration before it ships."""
    assert faq._memory.notes.encoder == 266149908
