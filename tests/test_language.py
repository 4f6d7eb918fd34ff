"""Language models: n-grams against a plain recursion, and networks against one long stream."""

import json
import math
import random
import signal
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

import replique
from replique import RepliqueError
from replique.blocks import KneserNey, LanguageNetwork, Network, TorchStepper, score, wired
from replique.config import Config, changed
from replique.language.neural import Predictor
from replique.language.texts import LINE_END
from replique.text.tokenizer import END, UNKNOWN
from replique.training.core.loop import Trainer
from replique.training.language.streams import Streams, Truncated

VOCABULARY = 30


def stream_of(length, seed):
    weights = [3, *(1 / rank for rank in range(1, VOCABULARY - LINE_END))]
    return np.array(
        [LINE_END, *random.Random(seed).choices(range(LINE_END, VOCABULARY), weights, k=length)]
    )


def grams(stream, order, boundary):
    """Yield each token with as much of its context as counts."""
    context = (stream[0],)
    for token in stream[1:]:
        yield (*context, token)[-order:]
        context = (token,) if token == boundary else (*context, token)[-order:]


def by_the_book(stream, order, boundary):
    """Chen and Goodman's formula, in dictionaries."""
    counts = Counter(grams(stream, order, boundary))
    for length in range(order, 1, -1):
        counts.update([gram[1:] for gram in counts if len(gram) == length])

    def discount(gram):
        n = Counter(count for other, count in counts.items() if len(other) == len(gram))
        amounts = [0.5, 1, 1.5]
        if all(n[k] for k in (1, 2, 3, 4)):
            estimates = [
                k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)
            ]
            amounts = estimates if min(estimates) > 0 else amounts
        return [0, *amounts][min(counts[gram], 3)]

    def chance(gram):
        if not gram:
            return 1 / (VOCABULARY - 3)
        rivals = [other for other in counts if other[:-1] == gram[:-1]]
        if not (total := sum(counts[other] for other in rivals)):
            return chance(gram[1:])
        return (
            counts[gram] - discount(gram) + sum(map(discount, rivals)) * chance(gram[1:])
        ) / total

    return chance


@pytest.mark.parametrize(("order", "boundary"), list(product([1, 2, 3, 5], [None, LINE_END])))
def test_kneser_ney_is_the_formula_and_sums_to_one(order, boundary):
    known, new = stream_of(600, 0), np.append(stream_of(40, 1), [UNKNOWN, 7])
    model = KneserNey.load(
        KneserNey.count(known, VOCABULARY, order, boundary).serialised(), boundary
    )
    chance = by_the_book(known.tolist(), order, boundary)
    expected = [chance(gram) for gram in grams(new.tolist(), order, boundary)]
    assert np.exp(model.log_probs(new)) == pytest.approx(expected, rel=1e-4)
    state = model.start([[]])
    for token, following, right in zip(new, new[1:], expected, strict=False):
        scores, state, *_ = model.step(state, np.array([[token]]))
        assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)
        assert np.exp(scores[0, 0, following]) == pytest.approx(right, rel=1e-4)


def language_network(cell="gru", window=0):
    torch.manual_seed(0)
    shape = Network(cell=cell, width=16, decoder_layers=2, attention=False, dropout=0)
    return LanguageNetwork(shape, VOCABULARY, window).eval()


@pytest.mark.parametrize(("cell", "window"), [("gru", 0), ("lstm", 0), ("tanh", 0), ("gru", 3)])
def test_steps_pieces_and_parallel_streams_all_equal_one_pass(cell, window):
    network, stream = language_network(cell, window), np.append(END, stream_of(7000, 0))
    whole, _ = network(torch.from_numpy(stream)[None], network.blank(1))
    assert Predictor(network).log_probs(stream) == pytest.approx(
        whole[0].detach().numpy(), abs=1e-4
    )
    stepped = score(TorchStepper(network), [[END]], [stream[1:21]])
    assert stepped == pytest.approx(whole[0, :20].sum().item(), abs=1e-3)


def test_the_fast_mean_of_a_long_text_is_the_exact_one():
    predictor, stream = Predictor(language_network("lstm")), np.append(END, stream_of(40_001, 0))
    exact = predictor.log_probs(stream).mean()
    assert predictor.mean_log_prob(stream) == pytest.approx(exact, rel=5e-4)


def test_a_window_sees_exactly_its_size():
    network, text = language_network(window=3), torch.tensor([[5, 6, 7, 8, 9]] * 3)
    text[1, 0], text[2, 1] = 20, 20
    same, outside, inside = network(text, network.blank(3))[0][:, -1].tolist()
    assert same == pytest.approx(outside) and same != pytest.approx(inside)


def test_batches_are_the_lectures_and_carry_the_state():
    stream = np.tile(np.arange(5, 30), 2)[:49]
    config = changed(Config(), {"language": {"steps": 5}, "training": {"batch_tokens": 20}})
    updates = Streams(np.append(stream, 29), VOCABULARY).epoch(config, np.random.default_rng(0))
    pieces = [np.concatenate([shard.text for shard in update]) for update in updates]
    assert [piece.shape for piece in pieces] == [(4, 6), (4, 6), (4, 3)]
    rows = np.concatenate([pieces[0][:, :1], *(piece[:, 1:] for piece in pieces)], 1)
    assert (np.diff(rows) % 25 == 1).all() and (rows[1:, 0] == rows[:-1, -1]).all()

    objective = Truncated(language_network(), 4)
    losses = [objective((torch.tensor(s.text), s), 0, None)[0] for u in updates for s in u]
    whole, _ = objective.network(torch.tensor(rows), objective.network.blank(4))
    assert sum(losses).item() == pytest.approx(-whole.sum().item(), rel=1e-5)


@pytest.fixture(scope="module")
def rhyme(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "rhyme.txt"
    path.write_text("Rain taps the roof ,\nthe Cat naps on .\n" * 150 + "once\n", "utf-8")
    return path


@pytest.mark.parametrize(
    ("kind", "level"), list(product(["ngram", "window", "rnn"], ["char", "word"]))
)
def test_each_kind_learns_samples_and_scores_the_unseen(kind, level, rhyme, tmp_path):
    model = replique.lm.train(rhyme, tmp_path, kind=kind, level=level, epochs=8, quiet=True)
    assert model.evaluate(rhyme)["perplexity"] < 1.4
    assert model.sample("the Cat", 20, temperature=0).startswith("the Cat naps on .\n")
    assert model.sample(seed=1, temperature=2) == model.sample(seed=1, temperature=2)
    scores = model.score("the Dög 🦊")
    assert scores == model.score("the Do\u0308g 🦊")
    assert len(scores) == {"char": 9, "word": 4}[level] and -50 < min(scores) < -3


def test_the_commands(rhyme, tmp_path, command):
    options = "--kind", "ngram", "--level", "word", "--order", 1
    assert command("lm", "train", rhyme, "-o", tmp_path / "m", *options).returncode == 0
    saved = tmp_path / "windows.txt"
    saved.write_text("the  Cat\r\n\r\nbarks", "utf-16")
    figures = json.loads(command("lm", "eval", saved, "-m", tmp_path / "m", "--json").stdout)
    scores = replique.lm.load(tmp_path / "m").score("the Cat\nbarks\n")
    assert (figures["tokens"], figures["unknown_rate"]) == (5, 0.2)
    assert figures["perplexity"] == pytest.approx(math.exp(-np.mean(scores)))
    assert command("lm", "sample", "\x1b[2J", "-m", tmp_path / "m").stdout.startswith(" [2J")
    assert "holds a language model" in command("reply", "hi", "-m", tmp_path / "m").stderr
    assert "holds a reply model" in command("lm", "sample", "-m", "starter").stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {"kind": "ngram"}, "holds no text"),
        ("\0\0\0\0binary", {}, "holds no text"),
        ("hello", {}, "5 characters.*`kind` ngram"),
        ("hello", {"kind": "window", "order": 1}, "`order` 2"),
        ("hello", {"order": 0}, "language.order"),
        ("hello", {"level": "subword"}, "Unknown level"),
        ("hello" * 99, {"config": {"network": {"attention": True}}}, "no prompt"),
    ],
)
def test_bad_input(text, options, message, tmp_path):
    (tmp_path / "text").write_text(text)
    with pytest.raises(RepliqueError, match=message):
        replique.lm.train(tmp_path / "text", tmp_path / "model", quiet=True, **options)
    assert not (tmp_path / "model").exists()


def test_a_run_resumes_with_the_streams_states(rhyme, tmp_path, monkeypatch):
    def train(name, **options):
        model = replique.lm.train(rhyme, tmp_path / name, epochs=2, quiet=True, **options)
        return (model.path / "weights.safetensors").read_bytes()

    def update_then_interrupt(trainer, shards, update=Trainer.update):
        update(trainer, shards)
        if trainer.run.step == 9:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "update", update_then_interrupt)
        train("broken")
    assert train("broken", resume=True) == train("unbroken")


def test_the_lectures_parity_tables():
    network = wired.parity()
    bits = torch.tensor([0, 1, 0, 1, 1, 0, 1, 0, 1, 1])[None, :, None]
    assert network(bits).tolist() == [[0, 1, 1, 0, 1, 1, 0, 0, 1, 0]]
    pairs = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])[..., None]  # the first bit is yₜ₋₁
    table = torch.cat([network.states(pairs), network(pairs)[..., None]], -1)  # AND, OR, y
    assert table[:, 1].tolist() == [[0, 0, 0], [0, 1, 1], [0, 1, 1], [1, 1, 0]]
    assert table[1:3, 0].tolist() == [[0, 0, 0], [0, 1, 1]]


def test_wired_networks_on_every_input_of_up_to_12_bits():
    bits = torch.tensor(list(product([0, 1], repeat=12)))  # the shorter ones are their beginnings
    assert (wired.moving_sum()(bits[..., None]) == bits.cumsum(1)).all()
    assert (wired.parity()(bits[..., None]) == bits.cumsum(1) % 2).all()
    pairs = bits.view(-1, 6, 2)
    assert (wired.comparison()(pairs) == (pairs[..., 0].cumsum(1) > pairs[..., 1].cumsum(1))).all()
    assert wired.moving_sum()(torch.tensor([[[2], [-0.5], [1]]])).tolist() == [[2, 1.5, 2.5]]


def test_translation_from_aligned_files(tmp_path, command):
    numbers = {"one": "un", "two": "deux", "three": "trois", "four": "quatre", "five": "cinq"}
    sentences = list(product(numbers, repeat=3))
    (tmp_path / "a.en").write_text("".join(" ".join(s) + "\n" for s in sentences))
    (tmp_path / "a.fr").write_text(
        "".join(" ".join(map(numbers.get, s)) + " !\n" for s in sentences)
    )
    files = tmp_path / "a.en", tmp_path / "a.fr"
    replique.train(files, tmp_path / "m", task="translate", epochs=30, quiet=True)
    figures = json.loads(command("eval", *files, "-m", tmp_path / "m", "--json").stdout)
    assert figures["strategy"] == "beam" and min(figures["bleu_lower"], figures["chrf"]) > 90
