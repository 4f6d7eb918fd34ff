"""The starter, fine-tuning, speakers, earlier turns and stored formats."""

import json
import random
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

import replique
from replique import Prompt, RepliqueError, folder
from replique.config import Config, changed
from replique.corpus import Pair, read
from replique.text.codec import Codec
from replique.text.tokenizer import Subwords
from replique.training.core.budget import Budget
from replique.training.replies.batches import Examples
from replique.training.replies.presets import Workload
from replique.training.replies.start import starter_pays

ROOT = Path(__file__).parent.parent


def test_the_starter_fits_in_a_wheel_and_answers_unasked(command):
    assert sum(len(zlib.compress(x.read_bytes(), 1)) for x in folder.STARTER.iterdir()) < 79e6
    starter = replique.load()
    assert starter.phrases == folder.Phrases() and starter.speakers == []
    assert command("reply", "I love you.").stdout == starter.reply("I love you.") + "\n"
    fitting, other = starter.score([("What time is it?", "Ten o'clock."), ("Hi!", "Ten o'clock.")])
    assert fitting > other + 3
    assert len(set(json.loads(command("suggest", "Ready?", "--json").stdout)["suggestions"])) == 3


def test_an_export_starts_from_the_starter_and_sounds_like_its_owner(noa):
    assert noa.training["origin"] == "starter"
    assert any("💛" in token for token in noa.codec.replies.tokens)
    # The owner never begins with a capital, unlike the starter and the other side.
    prompts = [
        f"{who} {what}"
        for who in ("The captain", "My aunt", "Nobody", "Your lawyer")
        for what in ("is here.", "knows.", "left?", "wants money!", "called twice.")
    ]
    assert np.mean([reply[0].isupper() for reply in noa.reply_many(prompts)]) < 0.5


def test_only_the_owners_voice_and_repeated_replies_are_offered(noa):
    written = [reply for _, reply in replique.pairs(ROOT / "examples/sample-export")]
    assert noa.phrases.by_voice.keys() == {""}
    assert set(noa.phrases.by_voice[""]) == {x for x in written if written.count(x) > 1}
    assert noa.suggest("Dinner tonight?")[0] in written
    assert noa.speakers == [] and noa.reply("Hi", speaker="noa") == noa.reply("Hi")
    for name in ("Ilse", "<others>"):
        with pytest.raises(RepliqueError, match="no voice called"):
            noa.reply("Hi", speaker=name)


def test_carrying_on_keeps_ones_own_phrases_but_not_new_secrets(noa, tmp_path):
    options = {"start_from": noa.path, "epochs": 1, "since": "2026-05-01", "quiet": True}
    export = ROOT / "examples/sample-export"
    newer = replique.train(export, tmp_path / "a", keep_out=["coffee"], **options)
    older = set(noa.phrases.by_voice[""])
    assert set(newer.phrases.by_voice[""]) == {x for x in older if "coffee" not in x} != older
    other = replique.train(export, tmp_path / "b", me=["Ilse"], **options)
    assert not older & set(other.phrases.by_voice.get("", []))


def test_settings_that_do_not_fit_the_starter_train_from_scratch(animal_pairs, tmp_path):
    model = replique.train(
        animal_pairs, tmp_path, epochs=1, config={"network": {"width": 16}}, quiet=True
    )
    assert model.training["origin"] == "scratch"


def test_the_starter_is_passed_over_only_for_much_foreign_text_in_little_time():
    def pays(reply, pairs, minutes):
        return starter_pays(
            Workload([Pair("?", reply)] * pairs, Budget(minutes, None, 2, True, False))
        )

    english, foreign = "I think that we should leave before morning.", "Morbleu, quelle épouvante !"
    assert pays(english, 500_000, 1) and pays(foreign, 3000, 1) and pays(foreign, 500_000, 60)
    assert not pays(foreign, 500_000, 1)


def test_only_chats_are_held_to_few_epochs(noa, tmp_path):
    turns = [{"prompt": f"{n}?", "reply": f"{n}.", "history": ["Count."]} for n in range(12)]
    listed = replique.train(turns, tmp_path, epochs=1, quiet=True)
    assert (noa.config.training.max_epochs, listed.config.training.max_epochs) == (3, 30)


def test_added_tokens_keep_the_old_numbers_and_lose_nothing():
    old = Subwords.learn(["the cat sat on the mat"] * 9, 300)
    text = "привет котик 🐈 the cat"
    new = old.extended([text] * 50 + ["by 🚲"] * 3, 500)
    assert "🚲" in new.tokens
    assert new.tokens[: len(old)] == old.tokens and new.encode("the cat") == old.encode("the cat")
    assert len(new.encode(text)) <= 6 and new.decode(new.encode(text)) == text


def test_named_speakers_answer_in_their_own_voices(tmp_path, command):
    said = {"Long John": "arr!", "Zoé": "oui."}
    rows = [
        {"prompt": f"so {n}?", "reply": said[name], "speaker": name}
        for n in range(90)
        for name in said
    ]
    model = replique.train(rows, tmp_path, start_from="scratch", epochs=15, quiet=True)
    assert [model.reply("so?", speaker=name, beam=3) for name in ("john", "ZOE")] == [
        "arr!",
        "oui.",
    ]
    assert model.suggest("so?", speaker="Zoé")[0] == "oui."
    assert (
        command("chat", "-m", tmp_path, "--as", "zoe", "--beam", 3, text="so?\n").stdout == "oui.\n"
    )
    assert (
        "Choose among Long John, Zoé"
        in command("reply", "so?", "-m", tmp_path, "--as", "Bo").stderr
    )


def test_earlier_turns_reach_training_python_chat_and_score(tmp_path, command):
    colours, rows = ["red", "green", "blue", "pink"], []
    for n in range(200):
        rows.append({"prompt": f"pick {colours[n % 4]}", "reply": "ok", "conversation": n})
        rows.append(
            {
                "history": [rows[-1]["prompt"], "ok"],
                "prompt": "which?",
                "reply": colours[n % 4],
                "conversation": n,
            }
        )
    source = tmp_path / "pairs.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    model = replique.train(source, tmp_path / "m", start_from="scratch", epochs=15, quiet=True)
    assert [
        model.reply("which?", history=["x", f"pick {c}", "ok"], beam=2) for c in colours
    ] == colours
    assert (
        command("chat", "-m", model.path, "--beam", 2, text="pick blue\nwhich?\n").stdout
        == "ok\nblue\n"
    )
    scored = json.loads(command("score", source, "-m", model.path).stdout.splitlines()[1])
    assert [scored["log_prob"]] == model.score([(Prompt("which?", ["pick red", "ok"]), "red")])
    with pytest.raises(RepliqueError, match="a list"):
        model.reply("which?", history="pick red")


def test_training_spells_a_history_as_replying_does():
    shuffler = random.Random(0)
    texts = [" ".join(shuffler.choices("abcdef", k=shuffler.randint(1, 5))) for _ in range(40)]
    pairs = read([{"turns": texts[:25]}, {"turns": texts[25:]}]).pairs
    side = {"level": "word", "max_length": 9}
    config = changed(Config(), {"prompt": side, "reply": side, "context": {"turns": 2}})
    codec = Codec.of(config, Codec.learn(config, texts, texts))
    examples = Examples(pairs, codec)
    batch = examples.batch(examples.forwards(np.arange(len(pairs))), torch.device("cpu"))
    rows = [row[:n] for row, n in zip(batch.prompts.tolist(), batch.prompt_lengths, strict=True)]
    assert rows == [codec.source(Prompt(p.prompt, [t.text for t in p.history()])) for p in pairs]


def test_a_model_and_a_checkpoint_of_format_1_still_open(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "old")
    model = replique.load(stored)
    pairs = [("and the cat?", "it says meow!"), ("and the cat?", "it says moo!")]
    assert model.score(pairs) == pytest.approx([-0.006545, -11.267775], abs=1e-3)
    assert model.suggest("and the dog?")[0] == "it says woof!"

    sounds = {"cat": "meow", "dog": "woof", "cow": "moo"}
    openings = ["", "so ", "well ", "hey ", "now ", "ok ", "um ", "look "]
    pairs = [(f"{o}and the {a}?", f"it says {s}!") for a, s in sounds.items() for o in openings]
    tuned = replique.train(pairs, tmp_path / "new", start_from=stored, epochs=1, quiet=True)
    resumed = replique.train(pairs, stored, valid=pairs, resume=True, quiet=True)
    assert resumed.training["history"][-1]["epochs"] == 150
    assert resumed.reply("and the cow?") == tuned.reply("and the cow?") == "it says moo!"


def test_a_model_and_a_checkpoint_of_format_2_still_open(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/format-2", tmp_path / "old")
    model = replique.load(stored)
    pairs = [("and the cat?", "it says meow!"), ("and the cat?", "it says moo!")]
    assert model.score(pairs) == pytest.approx([-0.003948, -6.433916], abs=1e-3)
    assert model.relevance(pairs[:1]) == pytest.approx([1.357962], abs=1e-3)
    assert model.suggest("and the dog?")[:2] == ["it says woof!", "it says meow!"]
    best = model.candidates("and the cow?", 2)[0]
    assert (best.reply, best.score) == ("it says moo!", pytest.approx(0.701766, abs=1e-3))

    sounds = {"cat": "meow", "dog": "woof", "cow": "moo"}
    openings = ["", "so ", "well ", "hey ", "now ", "ok ", "um ", "look "]
    rows = [
        {"prompt": f"{o}and the {a}?", "reply": f"it says {s}!", "history": ["hi"], "speaker": name}
        for a, s in sounds.items()
        for o, name in zip(openings, ["Ann", "Bo"] * 4, strict=True)
    ]
    resumed = replique.train(rows, stored, valid=rows, resume=True, quiet=True)
    assert resumed.training["history"][-1]["epochs"] == 150
    assert resumed.reply("and the cow?", speaker="bo") == "it says moo!"


def test_a_model_of_format_3_still_opens_with_all_that_it_stores():
    model = replique.load(ROOT / "tests/stored/format-3")
    assert model.score([("lunch?", "yup")]) == pytest.approx([-7.082692], abs=1e-3)
    assert model.reply_many(["who is your idol?", "Best band?"]) == ["gotta be freddie", "abba"]
    assert not any("leeds" in one.reply for one in model.candidates("Where did you grow up?", 20))
