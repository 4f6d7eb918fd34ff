"""Training the encoder-decoder: first on real chat, then mostly on the written replies."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import replique
from replique.corpus import Message, Pair
from replique.pool.encoder import LANGUAGES
from replique.text.codec import OTHERS
from replique.text.unfit import UNFIT

from .corpora import Corpora
from .teacher import Teacher

LONGEST_REPLY = 160  # characters
SETTINGS = {
    "prompt": {"size": 7000, "max_length": 63},
    "reply": {"size": 7000, "max_length": 64},
    "network": {"width": 256, "dropout": 0.05, "input_dropout": 0.1},
    "context": {"dropout": 0.4},
    "training": {
        "batch_tokens": 3200,
        "shards": 2,
        "learning_rate": 4.2e-3,
        "reverse": 0.15,
        "unprompted": 0.05,
        "phrases": 0,
        "added_tokens": 0,
        "validations": 8,
    },
}
# Chosen on validation messages. Most written replies had no earlier turns, and it copies from them.
REPLYING = {
    "context": {"turns": 0},
    "decoding": {
        "strategy": "pooled",
        "candidates": 8,
        "pool_temperature": 0.4,
        "guidance": 0.5,
        "mutual": 0.6,
        "length_bonus": 0.3,
        "echo_penalty": 0.1,
        "max_length": 40,
    },
}


def pairs(chats: Iterable[Sequence[str]], voice: str = "") -> list[Pair]:
    """Return the pairs that are fit to learn, each with its two earlier turns."""
    kept = []
    for chat in chats:
        fit = [
            not (UNFIT.search(turn) or "http" in turn or "(user" in turn.lower()) for turn in chat
        ]
        turns = [Message("", turn * is_fit) for turn, is_fit in zip(chat, fit, strict=True)]
        kept += [
            Pair(chat[at - 1], chat[at], speaker=voice, turns=turns, prompt_at=at - 1)
            for at in range(1, len(chat))
            if fit[at - 1] and fit[at] and len(chat[at]) <= LONGEST_REPLY
        ]
    return kept


def written(corpora: Corpora) -> tuple[list[Pair], list[Pair]]:
    """Return the written pairs to learn from, and those to validate on."""
    chats = [chat for language in LANGUAGES for chat in corpora.answered(language)]
    random.Random(0).shuffle(chats)
    return pairs(chats[800:]), pairs(chats[:800])


def pretrain(corpora: Corpora, output: Path) -> None:
    """People's replies are in a voice of their own, so they teach language but not manner."""
    real = [
        chat
        for name, chats in corpora.chats.items()
        for chat in chats[:: 2 if "self" in name else 1]
    ]
    own, valid = written(corpora)
    mixed = own + pairs(real, OTHERS)
    random.Random(0).shuffle(mixed)
    start = {"start_from": "scratch", "config": SETTINGS, "watch": Teacher()}
    replique.train(mixed, output, epochs=2, valid=valid, resume=True, **start)


def tune(corpora: Corpora, pretrained: Path, output: Path) -> None:
    """Some real chat stays in, since personal models start from these weights."""
    own, valid = written(corpora)
    mixed = own + pairs(corpora.chats["chitchat"][::2], OTHERS)
    random.Random(0).shuffle(mixed)
    settings = SETTINGS | {
        "network": SETTINGS["network"] | {"dropout": 0.12, "input_dropout": 0.12},
        "training": SETTINGS["training"] | {"learning_rate": 3e-3, "unprompted": 0.1},
    }
    start = {"start_from": pretrained, "config": settings, "watch": Teacher(begin=False)}
    replique.train(mixed, output, epochs=6, valid=valid, resume=True, **start)
