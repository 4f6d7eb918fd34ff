"""The Cornell corpus, split by film so that no scene is on two sides."""

import json
from functools import cache
from pathlib import Path

from replique.corpus import Pair, read

Pairs = list[tuple[str, str]]
HELD_OUT = 2000


def short(pairs: Pairs) -> Pairs:
    return [(prompt, reply) for prompt, reply in pairs if len(prompt) <= 200 and len(reply) <= 100]


def spaced(pairs: list, count: int) -> list:
    return [pairs[i * len(pairs) // count] for i in range(count)]


@cache
def films(cornell: Path) -> dict[str, list[Pair]]:
    """Films whose number divides by 20 are the test, and those that leave 1 the validation."""
    rows = (cornell / "movie_conversations.txt").read_text("cp1252").splitlines()
    numbers = [int(row.split(" +++$+++ ")[2][1:]) for row in rows]
    splits: dict[str, list[Pair]] = {"train": [], "valid": [], "test": []}
    for pair in read(cornell).pairs:
        name = {0: "test", 1: "valid"}.get(numbers[pair.conversation - 1] % 20, "train")
        splits[name].append(pair)
    for name in ("valid", "test"):
        brief = [pair for pair in splits[name] if short([(pair.prompt, pair.reply)])]
        splits[name] = spaced(brief, HELD_OUT)
    return splits


@cache
def yardstick(cornell: Path) -> dict[str, Pairs]:
    """Return the same splits as bare texts, with no history and no speakers."""
    return {name: [(p.prompt, p.reply) for p in pairs] for name, pairs in films(cornell).items()}


def write(path: Path, pairs: Pairs) -> Path:
    path.write_text("".join(json.dumps({"prompt": p, "reply": r}) + "\n" for p, r in pairs))
    return path
