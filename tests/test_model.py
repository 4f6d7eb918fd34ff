"""A trained model, from Python and from the command line."""

import json
import math
import shutil
import subprocess
import sys

import pytest
import sacrebleu

import replique
from replique import RepliqueError
from replique.evaluation import jackknife, variety
from replique.text.words import last_sentences, repetition

STRATEGIES = ["greedy", "beam", "sample", "anti-lm", "mmi", "pooled"]
ODD_PROMPTS = [
    "",
    " ",
    "and the owl? " * 20_000,
    "Привет, 世界 🦊",
    "\x00\x1b[2J",
    "\ud83d",
    "<end>",
]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_any_prompt_gets_a_reply_whatever_its_batch(model, animal_pairs, strategy):
    prompts = ODD_PROMPTS + [prompt for prompt, _ in animal_pairs[:60]]
    options = {"strategy": strategy, "seed": 3, "temperature": 1.5}
    replies = model.reply_many(prompts, **options)
    assert replies == [model.reply(prompt, **options) for prompt in prompts]
    assert all(reply.strip() and "\ufffd" not in reply and "<unk" not in reply for reply in replies)


def test_a_vanishing_temperature_is_greedy(model):
    assert model.reply("and the cat?", temperature=1e-300) == model.reply("and the cat?", beam=1)


def test_seeds_matter_to_sampling(model):
    assert len({model.reply("hm", strategy="sample", temperature=2, seed=n) for n in range(9)}) > 3


@pytest.mark.parametrize("strategy", ["beam", "sample", "mmi"])
def test_candidates_are_ranked_and_score_as_score_says(model, strategy):
    options = {"strategy": strategy, "seed": 0, "temperature": 2, "pool_temperature": 2}
    found = model.candidates("hm?", 8, **options)
    assert len({one.reply for one in found}) == len(found) > 1
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    scores = model.score([("hm?", one.reply) for one in found])
    assert [one.log_prob for one in found] == pytest.approx(scores, abs=1e-3)


def test_the_reverse_model_knows_what_was_asked(model):
    def reverse(prompt):
        found = model.candidates(prompt, 30, strategy="mmi", pool="beam", candidates=30)
        return {one.reply: one.reverse_log_prob for one in found}

    assert reverse("and the cat?")["it says meow!"] > reverse("and the cat?")["it says woof!"] + 1


def test_attention_rows_are_distributions_over_the_prompt(model):
    read, written, weights = model.attention("and the cat?", "it says meow!")
    assert ("".join(read), "".join(written)) == (" and the cat?<end>", " it says meow!<end>")
    assert weights.shape == (len(written), len(read))
    assert weights.sum(1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.reply("hi", stratgy="beam"), "Did you mean `strategy`"),
        (lambda model: model.reply("hi", beam=0), "beam"),
        (lambda model: model.reply(None), "strings"),
        (lambda model: model.reply_many("hi"), "list"),
        (lambda model: model.score([("a", "b", "c")]), "prompt, reply"),
        (lambda model: model.score([("a", "b"), ("a", "b" * 100_001)]), "pair 2.*limit"),
    ],
)
def test_bad_calls(model, call, message):
    with pytest.raises(RepliqueError, match=message):
        call(model)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("decoder.onnx", lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:], "damaged"),
        ("reply.tokenizer", lambda data: b"", "damaged"),
        ("model.json", lambda data: data[:50], "damaged"),
        ("model.json", lambda data: data.replace(b'"format": ', b'"format": 99'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_named(model, tmp_path, name, spoil, message):
    path = shutil.copytree(model.path, tmp_path / "copy") / name
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(RepliqueError, match=f"{name}.*{message}"):
        replique.load(path.parent)


def test_replying_does_not_import_torch_nor_help_numpy(model):
    script = f"""
import sys, replique.cli.main
assert "numpy" not in sys.modules
replique.load({str(model.path)!r}).reply("hi")
assert not {{"torch", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_onnx_runtime_starts_no_telemetry(model, command, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setenv("HOME", str(tmp_path))  # where it would keep its identifier and its events
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert command("reply", "and the cat?", "-m", model.path).stdout == "it says meow!\n"
    assert not list(tmp_path.iterdir())


def test_reply_writes_one_line_for_each_line(model, command):
    text = "and the cat?\r\n\n\u2028\x85\x0c\nand the dog?"
    lines = command("reply", "-m", model.path, text=text).stdout.split("\n")
    assert (len(lines), lines[0], lines[3]) == (5, "it says meow!", "it says woof!")
    options = "-m", model.path, "--n-best", 3, "--strategy", "mmi"
    shown = json.loads(command("reply", "and the owl?", *options).stdout)
    assert shown["reply"] == shown["candidates"][0]["reply"] == "it says hoot!"
    assert {"log_prob", "reverse_log_prob", "length", "echo"} < shown.keys()


def test_chat(model, command):
    done = command("chat", "-m", model.path, text="and the cow?\nand the duck?\n")
    assert (done.stdout, done.returncode) == ("it says moo!\nit says quack!\n", 0)


def test_score_and_eval_agree_with_the_definitions(model, command, animal_file, animal_pairs):
    lines = command("score", animal_file, "-m", model.path).stdout.splitlines()
    scores = [json.loads(line)["log_prob"] for line in lines]
    assert scores == model.score(animal_pairs)
    options = "-m", model.path, "--strategy", "sample", "--strategy", "beam"
    sampled, beam = map(
        json.loads, command("eval", animal_file, *options, "--json").stdout.splitlines()
    )
    prompts, references = zip(*animal_pairs, strict=True)
    size = sum(len(reply.encode()) + 1 for reply in references)
    assert beam["bits_per_byte"] == pytest.approx(-sum(scores) / math.log(2) / size)
    replies = model.reply_many(prompts, strategy="sample", seed=0)
    assert sampled["chrf"] == pytest.approx(sacrebleu.corpus_chrf(replies, [references]).score)
    assert sampled["margins"]["chrf"] >= 0 and beam["real"]["words"] == 4


def test_variety_by_hand():
    figures = variety(["Is it red?", "hi"], ["It is red.", "it is so"])
    values = {name: value for name, (value, _) in figures.items()}
    assert values == {"distinct1": 5 / 7, "distinct2": 4 / 5, "top10": 1, "echo": 0.5, "words": 3.5}


def test_the_margin_of_a_mean_is_students():
    rows = [float(i * i % 7) for i in range(20)]
    mean = sum(rows) / 20
    error = math.sqrt(sum((x - mean) ** 2 for x in rows) / 19 / 20)
    figures = jackknife(lambda rows: {"mean": sum(rows) / len(rows)}, rows)
    assert figures["mean"] == pytest.approx((mean, 2.093 * error))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "pairs.jsonl"),
        ("", "pairs.jsonl"),
        ('{"prompt": "a", "reply": "b"}\n{"pro', "line 2"),
    ],
)
def test_a_bad_source_gets_one_line(command, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "pairs.jsonl").write_text(content)
    done = command("train", tmp_path / "pairs.jsonl", "-o", tmp_path / "model")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr
    assert not (tmp_path / "model").exists()


def test_repetition_counts_long_words_and_parrots():
    assert repetition("Is the captain dead?", "No, the captain is asleep in his room.") == 4
    assert repetition("Is the captain dead?", "The captain?") == 4 + 6


def test_the_reverse_model_guesses_whole_last_sentences():
    text = "A first sentence that is long. And then a second one. Right?"
    assert last_sentences(text, 99) == text
    assert last_sentences(text, 40) == "And then a second one. Right?"
    assert last_sentences(text, 12) == "one. Right?"
