"""The Cornell corpus, split by film so that no scene is on two sides."""

import json
from functools import cache
from pathlib import Path

from replique.corpus import read

Pairs = list[tuple[str, str]]
HELD_OUT = 2000


def short(pairs: Pairs) -> Pairs:
    return [(prompt, reply) for prompt, reply in pairs if len(prompt) <= 200 and len(reply) <= 100]


def spaced(pairs: Pairs, count: int) -> Pairs:
    return [pairs[i * len(pairs) // count] for i in range(count)]


@cache
def yardstick(cornell: Path) -> dict[str, Pairs]:
    """Films whose number divides by 20 are the test, and those that leave 1 the validation."""
    rows = (cornell / "movie_conversations.txt").read_text("cp1252").splitlines()
    films = [int(row.split(" +++$+++ ")[2][1:]) for row in rows]
    splits: dict[str, Pairs] = {"train": [], "valid": [], "test": []}
    for pair in read(cornell).pairs:
        name = {0: "test", 1: "valid"}.get(films[pair.conversation - 1] % 20, "train")
        splits[name].append((pair.prompt, pair.reply))
    return splits | {name: spaced(short(splits[name]), HELD_OUT) for name in ("valid", "test")}


def write(path: Path, pairs: Pairs) -> Path:
    path.write_text("".join(json.dumps({"prompt": p, "reply": r}) + "\n" for p, r in pairs))
    return path
