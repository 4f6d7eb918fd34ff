"""REINFORCE against exact gradients, and adversarial training as a whole."""

import signal
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

import replique
from replique.config import Adversary
from replique.nn.recurrent import within
from replique.nn.reinforce import reinforce
from replique.text.ragged import Ragged
from replique.text.tokenizer import END
from replique.training.core.loop import Trainer
from replique.training.replies.adversarial import Adversarial

# Every reply that two words and a limit of two tokens allow.
REPLIES = Ragged.of([[*reply, END] for n in (1, 2) for reply in product([4, 5], repeat=n)])
TOKENS, LENGTHS = torch.from_numpy(REPLIES.padded(3)), torch.from_numpy(REPLIES.lengths)


def prompts(count):
    return torch.tensor([[4, 4, 5, END]] * count), torch.full([count], 4)


@pytest.fixture
def objective(network):
    made = Adversarial(network(6, copy=True, tied=True), Adversary(max_length=2, temperature=2))
    torch.nn.init.normal_(made.discriminator.verdict.weight)
    return made


def test_the_policy_is_what_draws(objective):
    drawn, _ = objective.draw(*prompts(3000), np.random.default_rng(0))
    counts = Counter(map(tuple, drawn.tolist()))
    log_probs = objective.policy(*prompts(6), TOKENS, LENGTHS).where(within(LENGTHS, TOKENS), 0)
    shares = [counts[tuple(reply)] / 3000 for reply in TOKENS.tolist()]
    assert shares == pytest.approx(log_probs.sum(1).exp().tolist(), abs=0.03)


def test_the_estimators_mean_is_the_exact_gradient(objective):
    taken, weight = within(LENGTHS, TOKENS), objective.network.decoder.weight
    # Junk on the padding, which the estimator must not see.
    rewards = torch.tanh(objective.discriminator(*prompts(6), TOKENS, LENGTHS)).where(taken, 99)

    def policy():
        log_probs = objective.policy(*prompts(6), TOKENS, LENGTHS)
        return log_probs, log_probs.where(taken, 0).sum(1).exp()

    _, chances = policy()
    (exact,) = torch.autograd.grad(chances @ (rewards.detach() * taken).sum(1), weight)

    log_probs, chances = policy()
    batches = map(list, product(range(6), repeat=3))  # every batch of three episodes
    mean = sum(
        chances[b].prod().detach() * reinforce(log_probs[b], rewards[b], taken[b]) for b in batches
    )
    estimate, leak = torch.autograd.grad(
        -mean / 3, [weight, objective.discriminator.verdict.weight], allow_unused=True
    )
    assert leak is None and exact.norm() > 0.01
    torch.testing.assert_close(estimate, exact, atol=1e-5, rtol=1e-3)


def test_adversarial_training_resumes_exactly_and_is_reported(
    model, animal_pairs, tmp_path, monkeypatch
):
    def train(name, **options):
        options |= {
            "start_from": model.path,
            "objective": "adversarial",
            "epochs": 3,
            "quiet": True,
        }
        return replique.train(animal_pairs, tmp_path / name, **options)

    def update_then_interrupt(trainer, shards, update=Trainer.update):
        update(trainer, shards)
        if trainer.run.progress > 0.5:
            signal.raise_signal(signal.SIGINT)

    unbroken = train("unbroken")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "update", update_then_interrupt)
        train("broken")
    weights = [
        (m.path / "weights.safetensors").read_bytes()
        for m in (model, unbroken, train("broken", resume=True))
    ]
    assert weights[0] != weights[1] == weights[2]
    assert "Discriminator accuracy" in (unbroken.path / "report.html").read_text()
    assert unbroken.reply("and the cat?") == "it says meow!"


def test_adversarial_training_in_bfloat16(model, animal_pairs, tmp_path):
    options = {"start_from": model.path, "objective": "adversarial", "epochs": 1, "quiet": True}
    config = {"training": {"precision": "bfloat16"}}
    tuned = replique.train(animal_pairs, tmp_path, config=config, **options)
    assert tuned.reply("and the cat?") == "it says meow!"
