"""The presets: the article's three, and a default that fits itself to the data and the time."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ..config import Config, changed
from ..corpus import Pair

WORDS = {"level": "word", "size": 8000, "max_length": 64}
CHARACTERS = {"level": "char", "size": 55, "max_length": 200}
ARTICLE = {
    "word2word": (WORDS, WORDS),
    "word2char": (WORDS, CHARACTERS),
    "char2char": (CHARACTERS, CHARACTERS),
}
LIKELIEST: dict[str, Any] = {"strategy": "beam", "no_repeat": 0, "length_penalty": 1.0}
BYTES_A_TOKEN = 3.6
WIDTHS = (96, 128, 192, 256, 384, 512, 768)


@dataclass(frozen=True)
class Workload:
    """What a preset may know: the pairs, the budget and the hardware, but never a timing."""

    pairs: Sequence[Pair]
    minutes: float | None
    epochs: int | None
    cores: int
    bfloat16: bool
    gpu: bool

    @property
    def has_history(self) -> bool:
        return any(pair.prompt_at for pair in self.pairs)

    def sizes(self, side: str) -> np.ndarray:
        """Return the bytes of some of the prompts or replies."""
        sample = self.pairs[:: len(self.pairs) // 5000 or 1]
        return np.array([len(getattr(pair, side).encode()) for pair in sample])

    def tokens_seen(self, products: float, epoch_tokens: float, max_epochs: float) -> float:
        """Estimate the tokens that a run trains on, at so many multiplications a token."""
        if not self.minutes:
            return (self.epochs or 1) * epoch_tokens
        rate = 2e11 if self.gpu else (4.5e10 if self.bfloat16 else 2e10) * min(self.cores, 8) ** 0.8
        return min(60 * self.minutes * rate / (products + 2e5) / 2, max_epochs * epoch_tokens)


def preset(name: str, task: str, work: Workload) -> Config:
    translating = task == "translate"
    chosen = _default(work, translating) if name == "default" else _article(name, work)
    config = changed(Config(), chosen)
    if translating:  # one right answer: the likeliest, however often it repeats itself
        length = {"max_length": max(config.prompt.max_length, config.reply.max_length, 128)}
        likeliest = LIKELIEST | length
        forwards = {"reverse": 0, "unprompted": 0}
        return changed(
            config, {"prompt": length, "reply": length, "training": forwards, "decoding": likeliest}
        )
    return config


def default_minutes(pairs: int, pretrained: bool) -> float:
    """Return the longest that a run takes unasked. On little data, `max_epochs` ends it sooner."""
    return 2.8 if pretrained and pairs <= 50_000 else 9.5


def _article(name: str, work: Workload) -> dict[str, Any]:
    prompt, reply = ARTICLE[name]
    spelled = reply is CHARACTERS
    epoch_tokens = len(work.pairs) * (work.sizes("reply").mean() / (1 if spelled else 4) + 1)
    seen = work.tokens_seen(3e6, epoch_tokens, 30)
    return {
        "prompt": prompt,
        "reply": reply,
        "training": {
            **pace(work, seen, epoch_tokens, 6400 if spelled else 3200),
            "learning_rate": 3e-3,
            "softmax_words": 0 if spelled else 1000,
        },
        "decoding": {"max_length": reply["max_length"], "no_repeat": 0 if spelled else 4},
    }


def _default(work: Workload, translating: bool) -> dict[str, Any]:
    prompts, replies = work.sizes("prompt") / BYTES_A_TOKEN, work.sizes("reply") / BYTES_A_TOKEN
    data = len(work.pairs) * (replies.mean() + 1)
    # Where there is time to spare, the prompts are so much more text to learn the language from.
    reverse, unprompted = 1.0 if work.tokens_seen(5e5, data, math.inf) > 20 * data else 0.3, 0.05
    epoch_tokens = data * (1 if translating else 1 + reverse + unprompted)
    # A translation is far more predictable than a reply, so its pairs bear more passes and weights.
    passes, enough = (24, 1.2e7) if translating else (8, 2e6)
    max_epochs = float(np.clip(enough / epoch_tokens, 12, 40))

    def seen(width: int) -> float:
        return work.tokens_seen(products(width, translating), epoch_tokens, max_epochs)

    # The widest network that sees eight tokens for each recurrent weight, and has data for them.
    fitting = [w for w in WIDTHS if min(seen(w), passes * epoch_tokens) >= 8 * 19 * w**2]
    width = max(fitting, default=128 if seen(128) >= epoch_tokens else 96)
    epochs = seen(width) / epoch_tokens
    # Nothing can be overfitted that is seen once.
    dropout = round(float(np.clip(0.06 * math.log2(epochs / 1.2), 0, 0.3)), 2)
    size = int(round(min(1500 + 1.7 * math.sqrt(data), 300 + data / 20, 8000), -2))
    reply_length = int(np.clip(1.5 * np.percentile(replies, 90), 64, 512))
    return {
        "prompt": {"size": size, "max_length": int(np.clip(np.percentile(prompts, 95), 48, 512))},
        "reply": {"size": size, "max_length": reply_length},
        "network": {
            "width": width,
            "encoder_layers": 2 if translating else 1,
            "decoder_layers": 2,
            "attention": translating,
            "copy": True,
            "tied": True,
            "residual": True,
            "dropout": dropout,
            "input_dropout": dropout,
        },
        "context": {"turns": 2 if work.has_history else 0, "other_side": True},
        "training": {
            **pace(work, seen(width), epoch_tokens, 1600 if seen(width) < 5e6 else 3200),
            "optimizer": "soap",
            "learning_rate": learning_rate(width),
            "embedding_pace": 2.0,
            "weight_decay": 0.08,
            "softmax_words": 1000 if size > 2500 else 0,
            "reverse": reverse,
            "unprompted": unprompted,
            "max_epochs": max_epochs,
        },
        "decoding": {"strategy": "pooled", "max_length": reply_length},
    }


def products(width: int, translating: bool = False) -> int:
    """Return the default network's multiplications for a reply's token."""
    return (32 if translating else 19) * width**2 + 1100 * width


def learning_rate(width: int) -> float:
    return round(6e-3 * (128 / width) ** 0.5, 5)


def pace(work: Workload, seen: float, epoch_tokens: float, batch: int) -> dict[str, int]:
    """Choose the batch, its shards and the number of validations."""
    # Little data needs small batches, to get enough updates out of it.
    batch = int(np.clip(epoch_tokens / 25, 200, batch * (4 if work.gpu else 1)))
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    shards = 1 if work.gpu else max(1, min(work.cores // ranks, batch // 200))
    return {
        "batch_tokens": batch,
        "shards": shards * ranks,
        "validations": int(np.clip(seen / (15 * min(epoch_tokens / 20, 30_000)), 4, 20)),
    }


def translates(config: Config) -> bool:
    return all(getattr(config.decoding, name) == value for name, value in LIKELIEST.items())


def continued(
    base: Config, fresh: Config, work: Workload, objective: str, task: str | None
) -> Config:
    """Return the settings for carrying on from a model: its own, paced for the new data.

    Given another task than the model had, it takes that task's directions and decoding.
    """
    training = msgspec.to_builtins(fresh.training)
    for name in ("softmax_words", "reverse", "unprompted", "quantize"):
        training[name] = getattr(base.training, name)
    dropout = {name: getattr(fresh.network, name) for name in ("dropout", "input_dropout")}
    if objective == "adversarial":
        # Validation measures likelihood, which this objective gives up a little of on purpose.
        training |= {"keep": "last", "patience": 0}
        training |= {"optimizer": "adam", "learning_rate": 1e-3, "embedding_pace": 1.0}
    else:
        # The less new data, the smaller the steps, so that what it knows is not washed out.
        tokens = len(work.pairs) * (work.sizes("reply").mean() / BYTES_A_TOKEN + 1)
        share = float(np.clip(math.sqrt(tokens / 4e6), 0.2, 0.5))
        max_epochs = round(float(np.clip(3e5 / tokens, 4, 30)), 1)
        training |= pace(work, max_epochs * tokens, tokens, 1600)
        training["learning_rate"] = round(share * learning_rate(base.network.width), 5)
        training |= {"max_epochs": max_epochs, "validations": max(training["validations"], 10)}
        dropout = {"dropout": 0.2, "input_dropout": 0.2 * bool(base.network.input_dropout)}
    context = msgspec.to_builtins(fresh.context)
    if work.has_history:  # after lone pairs it would answer an earlier turn instead of the prompt
        context["turns"] = max(base.context.turns, fresh.context.turns)
    changes = {"training": training, "network": dropout, "context": context}
    for side in ("prompt", "reply", "decoding"):
        changes[side] = {"max_length": max(getattr(c, side).max_length for c in (base, fresh))}
    if task and (task == "translate") != translates(base):
        training |= {name: getattr(fresh.training, name) for name in ("reverse", "unprompted")}
        changes["decoding"] = msgspec.to_builtins(fresh.decoding) | changes["decoding"]
    return changed(base, changes)
