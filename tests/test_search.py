"""Search against enumeration, and the exported network against the PyTorch one."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
import torch

from replique.decoding.beam import beam_search, best_continuations
from replique.decoding.rules import Rules
from replique.decoding.sampling import draw, sample
from replique.decoding.scoring import score
from replique.decoding.stepper import AntiLM, Guided
from replique.nn.cells import CELLS
from replique.nn.stepper import TorchStepper
from replique.runtime.stepper import OnnxStepper
from replique.text.ragged import Ragged
from replique.text.tokenizer import END, UNPROMPTED
from replique.training.replies.export import export

PROMPTS = [[4, 5, 6, END], [END], [6, 6, 4, 5, 5, 4, END]]
EVERY_REPLY = [list(reply) for n in (1, 2, 3, 4) for reply in product([4, 5, 6], repeat=n)]


def teacher_forced(made, prompts, replies):
    """Return log p [pairs, T] from the training path, which shares nothing with search."""
    tensors = []
    for side in map(Ragged.of, (prompts, replies)):
        tensors += [
            torch.from_numpy(side.padded(side.lengths.max())),
            torch.from_numpy(side.lengths),
        ]
    with torch.no_grad():
        return made(*tensors).numpy()


def of_every_reply(made, prompt):
    return teacher_forced(made, [prompt] * len(EVERY_REPLY), [[*r, END] for r in EVERY_REPLY])


@pytest.fixture(scope="module")
def small(network):
    return network(vocabulary=7, copy=True, tied=True)


@pytest.mark.parametrize("no_repeat", [0, 1, 2])
@pytest.mark.parametrize("penalty", [0, 0.7, 2])
def test_a_wide_beam_is_exhaustive_search(small, penalty, no_repeat):
    def allowed(reply):
        runs = [reply, list(pairwise(reply))][no_repeat - 1]
        return not no_repeat or len(set(runs)) == len(runs)

    found = beam_search(TorchStepper(small), PROMPTS, Rules(4, 1, no_repeat), 200, 20, penalty)
    for prompt, hypotheses in zip(PROMPTS, found, strict=True):
        totals = of_every_reply(small, prompt).sum(1)
        pairs = [(r, total) for r, total in zip(EVERY_REPLY, totals, strict=True) if allowed(r)]
        best = sorted(pairs, key=lambda pair: -pair[1] / (len(pair[0]) + 1) ** penalty)[:20]
        assert [h.tokens for h in hypotheses] == [reply for reply, _ in best]
        assert [h.total for h in hypotheses] == pytest.approx(
            [total for _, total in best], abs=1e-4
        )


def test_anti_lm_finds_the_best_reply_by_its_formula(small):
    stepper = AntiLM(TorchStepper(small), TorchStepper(small), strength=0.9, decay=0.6)
    found = beam_search(stepper, PROMPTS, Rules(4), 200, 3, ceiling=stepper.ceiling)
    usual = of_every_reply(small, [UNPROMPTED]) @ 0.6 ** np.arange(5)
    for prompt, hypotheses in zip(PROMPTS, found, strict=True):
        totals = of_every_reply(small, prompt).sum(1) - 0.9 * usual
        assert [h.tokens for h in hypotheses] == [EVERY_REPLY[i] for i in np.argsort(-totals)[:3]]
        assert hypotheses[0].total == pytest.approx(totals.max(), abs=1e-4)


def test_guidance_sways_the_draws_but_not_their_scores(small):
    model, prompt = TorchStepper(small), PROMPTS[0]
    stepper = Guided(model, model, strength=2)
    (drawn,) = sample(stepper, [prompt], Rules(1), [np.random.default_rng(0)], 3000)
    prompted, usual = of_every_reply(small, prompt)[:3], of_every_reply(small, [UNPROMPTED])[:3]
    odds = np.exp(prompted + 2 * np.minimum(prompted - usual, Guided.CAP))[:, 0]
    counts = Counter(hypothesis.tokens[0] for hypothesis in drawn)
    assert [counts[token] / 3000 for token in (4, 5, 6)] == pytest.approx(
        odds / odds.sum(), abs=0.03
    )
    assert drawn[0].total == pytest.approx(prompted[drawn[0].tokens[0] - 4].sum(), abs=1e-4)


@pytest.mark.parametrize("vocabulary", [5, 128, 1000])
def test_best_continuations_are_those_of_a_full_sort(vocabulary):
    random = np.random.default_rng(0)
    scores, totals = random.normal(size=(4, 3, vocabulary)), random.normal(size=(4, 3))
    sums, parents, tokens = best_continuations(scores, totals, 7)
    everything = scores + totals[..., None]
    assert (np.sort(sums) == np.sort(everything.reshape(4, -1))[:, -7:]).all()
    assert (everything[np.arange(4)[:, None], parents, tokens] == sums).all()


def test_search_scores_are_those_of_scoring(small):
    stepper, rules = TorchStepper(small), Rules(9)
    generators = [np.random.default_rng(seed) for seed in range(3)]
    for found in (
        beam_search(stepper, PROMPTS, rules, 3, 3, 1.0),
        sample(stepper, PROMPTS, rules, generators, 5, 2.0),
    ):
        for prompt, hypotheses in zip(PROMPTS, found, strict=True):
            scored = score(
                stepper, [prompt] * len(hypotheses), [[*h.tokens, END] for h in hypotheses]
            )
            assert [h.total for h in hypotheses] == pytest.approx(scored, abs=1e-4)


@pytest.mark.parametrize(
    ("temperature", "top_p", "odds"),
    [(1, 1, [5, 3, 1.5, 0.5]), (0.5, 1, [25, 9, 2.25, 0.25]), (1, 0.7, [5, 3, 0, 0])],
)
def test_draws_follow_the_distribution(temperature, top_p, odds):
    places, scores = [199, 0, 64, 70], np.full((4000, 200), -np.inf, np.float32)
    scores[:, places] = np.log([0.5, 0.3, 0.15, 0.05])
    counts = Counter(draw(scores, np.arange(4000) / 4000, temperature, top_p).tolist())
    shares = [counts[place] / 4000 for place in places]
    assert shares == pytest.approx(np.divide(odds, sum(odds)), abs=1e-3)
    assert set(counts) <= set(places)


SHAPES = [{"cell": cell} for cell in CELLS] + [
    {"attention": False, "two_way": False, "encoder_layers": 1},
    {"cell": "lstm", "attention": False, "copy": True, "tied": True, "residual": True},
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_exported_network_is_the_torch_one(network, shape):
    made, random = network(**shape), np.random.default_rng(0)
    prompts = [random.integers(12, size=length).tolist() for length in (1, 4, 17, 40)]
    replies = [random.integers(12, size=length).tolist() for length in (9, 1, 12, 3)]
    expected = teacher_forced(made, prompts, replies).sum(1)
    for stepper in (OnnxStepper(*export(made, int8=False)), TorchStepper(made)):
        assert score(stepper, prompts, replies) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", SHAPES[2:], ids=str)
def test_int8_is_close_and_no_bit_depends_on_the_batch(network, shape):
    made, random = network(vocabulary=301, width=136, **shape), np.random.default_rng(0)
    stepper = OnnxStepper(*export(made, int8=True))
    prompts = [random.integers(301, size=random.integers(1, 17)).tolist() for _ in range(23)]
    replies = random.integers(301, size=(23, 6)).tolist()
    together = score(stepper, prompts, replies)
    exact = teacher_forced(made, prompts, replies).sum(1)
    assert 1e-4 < np.abs(together / exact - 1).mean() < 0.02
    alone = [score(stepper, [p], [r])[0] for p, r in zip(prompts, replies, strict=True)]
    assert alone == together.tolist()

    def searched(prompts):
        generators = [np.random.default_rng(prompt) for prompt in prompts]
        drawn = sample(stepper, prompts, Rules(8), generators, 4, 0.8)
        return list(zip(beam_search(stepper, prompts, Rules(8), 5, 2), drawn, strict=True))

    assert searched(prompts) == [searched([prompt])[0] for prompt in prompts]
