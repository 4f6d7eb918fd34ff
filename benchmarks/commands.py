"""Every command that reads or replies, from a cold start, on a small input and on a large one."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from . import command
from .command import header, show
from .yardstick import write, yardstick

SMALL, LARGE = 10, 500


def commands(data: Path, work: Path) -> None:
    """`data` has cornell/, ptb/ and people/a/log.csv."""
    me, words, ptb = work / "commands-me", work / "commands-lm", data / "ptb"
    command.replique("train", data / "people/a/log.csv", "--me", "Me", "-o", me, "--resume")
    (settings := work / "commands.toml").write_text("network.width = 384")
    options = "--level", "word", "--minutes", 0.2, "--config", settings, "--resume"
    command.replique("lm", "train", ptb / "ptb.train.txt", "-o", words, *options)
    test, copy = yardstick(data / "cornell")["test"], work / "commands-copy"

    def costs(count: int) -> Iterator[tuple[str, command.Cost]]:
        pairs, lines = (
            write(work / "pairs.jsonl", test[:count]),
            "\n".join(p for p, _ in test[:count]),
        )
        for name in ("reply", "suggest", "chat"):
            yield name, command.replique(name, "-m", me, text=lines)
        for name in ("score", "eval"):
            yield name, command.replique(name, pairs, "-m", me)
        text = ptb / "ptb.test.txt"
        if count == SMALL:
            (text := work / "text.txt").write_text(lines)
        yield "lm eval", command.replique("lm", "eval", text, "-m", words)
        yield "lm sample", command.replique("lm", "sample", "-m", words, "--length", 10 * count)

    def once() -> Iterator[tuple[str, command.Cost]]:
        shutil.rmtree(copy, ignore_errors=True)
        yield "share", command.replique("share", "-m", me, "-o", copy, "--one-offs")
        yield "teach", command.replique("teach", "Best band?", "abba", "-m", copy)
        yield "forget", command.replique("forget", "school", "-m", copy)
        yield "info", command.replique("info", "-m", copy, "--replies")

    def shown(cost: command.Cost) -> str:
        return f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"

    small, large = dict(costs(SMALL)), dict(costs(LARGE))
    rows = [[f"`{name}`", shown(small[name]), shown(large[name])] for name in small]
    rows += [[f"`{name}`", shown(cost), ""] for name, cost in once()]
    show(header("Command", "Small", "Large"), rows)
