"""What training learns, and the settings that it takes."""

import math
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

import replique
from replique import RepliqueError
from replique.config import Config, changed
from replique.corpus import Pair
from replique.nn.backend import plain_formulas
from replique.text.codec import Codec, Prompt
from replique.text.tokenizer import END, REVERSE, UNPROMPTED
from replique.training.core.budget import Budget
from replique.training.core.optimizer import Adam, Soap
from replique.training.replies.batches import Examples
from replique.training.replies.presets import Workload, preset

CPU = torch.device("cpu")


def accuracy(model, pairs, **options):
    replies = model.reply_many([prompt for prompt, _ in pairs], **options)
    return np.mean([reply == right for reply, (_, right) in zip(replies, pairs, strict=True)])


@pytest.mark.parametrize("strategy", [None, "greedy", "beam"])
def test_the_default_preset_learns(model, animal_pairs, strategy):
    assert accuracy(model, animal_pairs, strategy=strategy) > 0.97


@pytest.mark.parametrize("name", ["word2word", "word2char", "char2char"])
def test_the_articles_presets_learn(name, animal_pairs, tmp_path):
    pairs = [(" ".join(prompt.split()[-3:]), reply[8:]) for prompt, reply in animal_pairs]
    model = replique.train(pairs, tmp_path, preset=name, epochs=14, quiet=True)
    assert (model.config.network.width, model.config.network.decoder_layers) == (256, 3)
    assert accuracy(model, pairs) > 0.9


@pytest.mark.parametrize(
    "config",
    [{"network": {"cell": cell, "attention": True}} for cell in ("lstm", "tanh", "relu")]
    + [{"training": {"precision": "bfloat16"}, "network": {"width": 32}}],
    ids=str,
)
def test_other_cells_and_bfloat16_learn(config, animal_pairs, tmp_path):
    model = replique.train(
        animal_pairs, tmp_path, start_from="scratch", epochs=15, config=config, quiet=True
    )
    assert accuracy(model, animal_pairs, strategy="beam") > 0.9


def test_names_that_were_never_seen_are_copied(tmp_path):
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("bdfgklmnprstaeiou"), 4)).title() for _ in range(1550)]
    pairs = [(f"I am {name}.", f"Hi {name}!") for name in names]
    model = replique.train(pairs[50:], tmp_path, epochs=8, task="translate", quiet=True)
    assert accuracy(model, pairs[:50]) > 0.8
    with pytest.raises(RepliqueError, match="reverse = 0"):
        model.reply("I am Bo.", strategy="mmi")


def test_the_plain_path_that_a_gpu_takes_works_in_bfloat16(network):
    made, lengths = network(copy=True, tied=True, residual=True), torch.tensor([5, 2, 4])
    batch = torch.randint(12, (3, 5)), lengths, torch.randint(12, (3, 5)), lengths
    with plain_formulas(), torch.autocast("cpu"):
        log_probs = made(*batch)
    log_probs.sum().backward()
    torch.testing.assert_close(log_probs, made(*batch), atol=0.2, rtol=0.05)


def test_overfitting_stops_early_and_keeps_the_best(tmp_path):
    random = np.random.default_rng(0)
    noise = [
        tuple(" ".join(map(str, side)) for side in pair)
        for pair in random.integers(50, size=(90, 2, 6))
    ]
    config = {"network": {"dropout": 0}, "training": {"validations": 40}}
    model = replique.train(
        noise[30:],
        tmp_path,
        start_from="scratch",
        valid=noise[:30],
        epochs=80,
        config=config,
        quiet=True,
    )
    history = model.training["history"]
    assert history[-1]["epochs"] < 60
    best = min(point["bits_per_byte"] for point in history)
    size = sum(len(reply) + 1 for _, reply in noise[:30])
    assert -sum(model.score(noise[:30])) / math.log(2) / size == pytest.approx(best, abs=0.01)
    assert history[-1]["bits_per_byte"] > best + 0.02


def test_minutes_end_a_run_that_could_go_on_and_leave_out_the_wait_for_an_answer(
    animal_pairs, tmp_path
):
    def slowly(people):
        time.sleep(6)
        return "Bo"

    said = (f"Ann: {prompt}\n13/01/2026, 10:00 - Bo: {reply}" for prompt, reply in animal_pairs)
    (tmp_path / "chat.txt").write_text("".join(f"13/01/2026, 10:00 - {two}\n" for two in said))
    config, began = {"training": {"max_epochs": 1e9, "patience": 0}}, time.monotonic()
    options = {"start_from": "scratch", "config": config, "ask": slowly, "quiet": True}
    model = replique.train(tmp_path / "chat.txt", tmp_path / "model", minutes=0.12, **options)
    assert time.monotonic() - began < 6 + 60 * 0.12 + 15
    assert model.training["seconds"] > 2 and model.training["kept_step"] > 20
    assert model.training["history"][-1]["validation"] < 1


def test_a_task_or_a_preset_is_not_ignored_when_carrying_on(model, animal_pairs, tmp_path):
    options = {"start_from": model.path, "epochs": 1, "quiet": True}
    translator = replique.train(animal_pairs, tmp_path / "a", task="translate", **options)
    decoding = translator.decoding()
    assert (decoding.strategy, decoding.no_repeat, decoding.length_penalty) == ("beam", 0, 1)
    with pytest.raises(RepliqueError, match="another network than `preset` char2char"):
        replique.train(animal_pairs, tmp_path / "b", preset="char2char", **options)
    options["start_from"] = translator.path
    assert replique.train(animal_pairs, tmp_path / "c", **options).decoding() == decoding
    chatting = replique.train(animal_pairs, tmp_path / "d", task="chat", **options)
    assert chatting.decoding().strategy == model.decoding().strategy


def test_validation_pairs_need_no_dates_and_no_threads(animal_file, tmp_path):
    export = Path(__file__).parent.parent / "examples/sample-export"
    options = {"since": "2026-05-01", "threads": "Ilse", "start_from": "scratch", "epochs": 1}
    replique.train(export, tmp_path, valid=animal_file, quiet=True, **options)
    assert any(
        word in (tmp_path / "report.html").read_text() for word in ("says what", "about the")
    )


def test_training_carries_on_from_a_model(model, animal_pairs, tmp_path):
    tuned = replique.train(
        animal_pairs[:20], tmp_path / "a", start_from=model.path, epochs=1, quiet=True
    )
    assert accuracy(tuned, animal_pairs) > 0.9
    with pytest.raises(RepliqueError, match="change the network"):
        replique.train(
            animal_pairs, tmp_path / "b", start_from=model.path, config={"network": {"width": 8}}
        )


def test_an_epoch_holds_each_pair_once_and_partitions_hold_their_targets():
    prompts, replies = (
        [f"p{i} x" for i in range(300)],
        [f"r{i}" + " y" * (i % 9) for i in range(300)],
    )
    side = {"level": "word", "max_length": 6}
    config = changed(Config(), {"prompt": side, "reply": side})
    codec = Codec.of(config, Codec.learn(config, prompts, replies))
    examples = Examples(list(map(Pair, prompts, replies)), codec, reversible=True)
    training = {"batch_tokens": 60, "softmax_words": 40, "reverse": 0.5, "unprompted": 0.1}
    config = changed(config, {"training": training})
    seen = {END: [], REVERSE: [], UNPROMPTED: []}
    for shard in (s for update in examples.epoch(config, np.random.default_rng(0)) for s in update):
        batch = examples.batch(shard, CPU)
        assert torch.isin(batch.replies, batch.partition.words).all()
        assert shard.tokens == batch.reply_lengths.sum()
        for source, n, target, m in zip(*(part.tolist() for part in batch[:4]), strict=True):
            seen[source[n - 1]].append((source[:n], target[:m]))

    pairs = list(zip(prompts, replies, strict=True))
    assert sorted(seen[END]) == sorted(
        (codec.source(Prompt(p)), codec.target(r)[:6]) for p, r in pairs
    )
    backwards = [(codec.source(Prompt(r), REVERSE), codec.target(p)) for p, r in pairs]
    assert len(seen[REVERSE]) == 150
    assert all(example in backwards for example in seen[REVERSE])
    assert [source for source, _ in seen[UNPROMPTED]] == [[UNPROMPTED]] * 30


def test_adam_is_pytorchs_with_clipping():
    ours, theirs = torch.ones(3, 4), torch.ones(3, 4, requires_grad=True)
    adam = Adam(ours, rate_scale=1, decay=0.1)
    reference = torch.optim.AdamW([theirs], 0.01, (0.9, 0.98), weight_decay=0.1)
    for size in (5, 0.1, 30):
        theirs.grad = torch.randn(3, 4) * size
        adam(theirs.grad.clone(), 0.01, theirs.grad.norm().clamp(min=1))
        torch.nn.utils.clip_grad_norm_([theirs], 1)
        reference.step()
    torch.testing.assert_close(ours, theirs.detach())


def test_soap_beats_adam_on_correlated_inputs():
    torch.manual_seed(0)
    inputs = (
        torch.randn(200, 16) * torch.logspace(0, -2, 16) @ torch.linalg.qr(torch.randn(16, 16))[0]
    )
    targets, losses = inputs @ torch.randn(16, 32), []
    for kind in (Adam, Soap):
        weight = torch.zeros(32, 16)
        optimizer = kind(weight, rate_scale=1, decay=0)
        for step in range(100):
            optimizer(
                (inputs @ weight.T - targets).T @ inputs, 0.1 * (1 - step / 100), torch.ones(())
            )
        losses.append((inputs @ weight.T - targets).square().mean())
    assert losses[1] < losses[0] / 10


def test_the_default_grows_with_data_and_time():
    def default(pairs, minutes):
        some = [
            Pair("How are you today, my friend?", "Not too bad at all, and how are you doing?", 0)
        ]
        return preset(
            "default", "chat", Workload(some * pairs, Budget(minutes, None, 2, False, False))
        )

    small, quick, long = default(2000, 10), default(200_000, 1), default(2_000_000, 120)
    assert small.reply.size < quick.reply.size <= long.reply.size
    assert (
        default(200, 10).training.batch_tokens
        < quick.training.batch_tokens
        < long.training.batch_tokens
    )
    assert quick.network.width < long.network.width > small.network.width
    assert small.network.dropout > quick.network.dropout == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": {"network": {"widht": 64}}}, "`network.widht`. Did you mean `width`"),
        ({"config": {"network": {"cell": "grue"}}}, "grue.*network.cell"),
        ({"config": {"network": {"dropout": 2}}}, "network.dropout"),
        ({"config": {"prompt": {"level": "char"}}}, "same level and size"),
        ({"config": {"training": {"learning_rate": 1e9}}, "epochs": 5}, "diverged.*learning_rate"),
        ({"preset": "word2vec"}, "Unknown preset"),
        ({"minutes": 1, "epochs": 1}, "Choose one"),
        ({"minutes": math.nan}, "above 0"),
        ({"epochs": 0}, "above 0"),
        ({"minuts": 1}, "no option `minuts`"),
        ({"objective": "adversarial"}, "`start_from`"),
        ({"start_from": "nowhere"}, "No model in nowhere"),
    ],
)
def test_bad_options_are_named_and_leave_nothing(options, message, animal_pairs, tmp_path):
    with pytest.raises(RepliqueError, match=message):
        replique.train(animal_pairs, tmp_path / "model", quiet=True, **options)
    assert not (tmp_path / "model").exists()


def test_too_few_pairs(animal_pairs, tmp_path):
    with pytest.raises(RepliqueError, match="Too few pairs to learn from: 9"):
        replique.train(animal_pairs[:9], tmp_path, quiet=True)


def test_the_report_shows_text_as_text_and_loads_nothing(tmp_path):
    pairs = [(f"<script>alert({i})</script> $x$", "<img src=//x> &amp;") for i in range(40)]
    replique.train(pairs, tmp_path, start_from="scratch", epochs=25, quiet=True)
    report = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in report and "&lt;img src=//x&gt; &amp;amp;" in report
    assert "<script" not in report and "<img" not in report and "http:" not in report
    assert "<polyline" in report and 'class="map"' in report


def test_every_setting_is_documented():
    page = (Path(__file__).parent.parent / "docs/settings.md").read_text("utf-8")
    for section, values in msgspec.to_builtins(Config()).items():
        text = page.split(f"`[{section}]`")[1].split("\n## ")[0]
        assert [name for name in values if f"`{name}`" not in text] == []
