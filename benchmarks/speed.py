"""Training and replying against OpenNMT-py: the same network, tokens and machine."""

import shutil
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import asdict

import replique
from replique import Prompt
from replique.config import Config, changed
from replique.corpus import read
from replique.text.codec import Codec
from replique.training.replies.presets import ARTICLE

from . import command, peer
from .command import header, show
from .yardstick import Pairs, short, spaced, yardstick

AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
}
AVX2 |= {"ATEN_CPU_CAPABILITY": "avx2", "NUMBA_CPU_FEATURES": ""}
TRAINING = header(
    "Case", "OpenNMT-py", "replique", "Ratio", "Batch, softmax", "Validation loss, theirs and ours"
)


@dataclass
class Case:
    name: str
    pairs: Pairs
    valid: Pairs
    steps: int  # of the peer
    preset: str = "word2word"
    width: int = 256
    environment: dict[str, str] = field(default_factory=dict)

    def race(self, work: Path) -> list[object]:
        """Train the peer, then give our whole command the time that its steps took."""
        folder, splits = work / self.name, {"train": self.pairs, "valid": spaced(self.valid, 300)}
        shutil.rmtree(folder, ignore_errors=True)
        prompt, reply = ARTICLE[self.preset]
        settings = {
            "prompt": asdict(prompt) | {"max_length": 200},
            "reply": asdict(reply) | {"max_length": 200},
            "network": {"width": self.width},
            "training": {"validations": 1, "max_epochs": 1000},
        }
        config = changed(Config(), settings)
        codec = Codec.of(config, Codec.learn(config, *map(list, zip(*self.pairs, strict=True))))
        theirs = peer.train(
            folder / "peer", splits, codec, self.steps, self.width, self.environment
        )
        options = "--preset", self.preset, "--minutes", (theirs.seconds + START_UP) / 60
        ours = command.train(
            folder / "ours", splits, *options, settings=settings, environment=self.environment
        )
        run, training = ours["training"], ours["config"]["training"]
        rate = run["tokens"] / run["seconds"]
        return [
            self.name,
            f"{theirs.rate:,.0f}",
            f"{rate:,.0f}",
            f"{rate / theirs.rate:.1f}",
            f"{training['batch_tokens']:,}, {training['softmax_words'] or 'full'}",
            f"{theirs.curve[-1][1]:.2f} in {theirs.seconds:.0f} s, "
            f"{run['history'][-1]['validation']:.2f} in {run['seconds']:.0f} s",
        ]


START_UP = 4  # seconds that our command spends before and after its steps, at the least


def training(cornell: Path, work: Path) -> None:
    """Target tokens a second for the article's three presets."""
    splits = yardstick(cornell)
    steps = {"word2word": 150, "word2char": 50, "char2char": 25}
    cases = [
        Case(name, short(splits["train"]), splits["valid"], n, name) for name, n in steps.items()
    ]
    show(TRAINING, (case.race(work) for case in cases))


def wide(cornell: Path, work: Path, french: list[Path]) -> None:
    """word2word away from the yardstick: other data, widths and hardware."""
    every, valid = yardstick(cornell)["train"], yardstick(cornell)["valid"]
    pairs = short(every)[:40_000]
    long = [
        (prompt, reply) for prompt, reply in every if 250 < len(prompt) < 700 and len(reply) <= 100
    ]
    cases = [
        Case("2,000 pairs", pairs[:2000], valid, 30),
        Case("long prompts", long[300:], long[:300], 20),
        Case("width 128", pairs, valid, 60, width=128),
        Case("width 512", pairs, valid, 20, width=512),
        Case("width 1,024", pairs, valid, 10, width=1024),
        Case("one thread", pairs, valid, 25, environment={"OMP_NUM_THREADS": "1"}),
        Case("float32 on AVX2", pairs, valid, 30, environment=AVX2),
    ]
    for path in french:
        some = spaced(short([(pair.prompt, pair.reply) for pair in read(path).pairs]), 40_000)
        cases.append(Case(path.name, [p for i, p in enumerate(some) if i % 99], some[::99], 30))
    show(TRAINING, (case.race(work) for case in cases))


def memory(cornell: Path, work: Path) -> None:
    """word2word on 40,000 pairs. Its peak should not grow with the length of the run."""
    splits = yardstick(cornell)
    splits = {"train": spaced(short(splits["train"]), 40_000), "valid": splits["valid"]}

    def measure(epochs: int) -> list[object]:
        shutil.rmtree(output := work / f"memory-{epochs}", ignore_errors=True)
        run = command.train(output, splits, "--preset", "word2word", "--epochs", epochs)
        return [epochs, f"{run['seconds']:.0f}", f"{run['megabytes']:,.0f}"]

    show(header("Epochs", "Seconds", "Peak MB"), map(measure, [1, 3]))


def cells(cornell: Path, work: Path) -> None:
    """Each cell's rate in the recurrent products, on char2char."""
    splits = {
        "train": short(yardstick(cornell)["train"])[:20_000],
        "valid": yardstick(cornell)["valid"][:50],
    }
    read_per_written = sum(len(p) + 1 for p, _ in splits["train"]) / sum(
        len(r) + 1 for _, r in splits["train"]
    )

    def measure(cell: str, gates: int) -> list[object]:
        settings = {"network": {"cell": cell}, "training": {"validations": 1}}
        options = "--preset", "char2char", "--minutes", 0.25
        shutil.rmtree(work / cell, ignore_errors=True)
        run = command.train(work / cell, splits, *options, settings=settings)["training"]
        # In 256²: three two-way layers and the keys; three layers, the context and the query.
        products = (4.5 * gates + 1) * read_per_written + 7 * gates + 1
        rate = run["tokens"] / run["seconds"]
        return [cell, f"{rate:,.0f}", f"{6 * 256**2 * products * rate / 1e9:.0f}"]

    gates = {"gru": 3, "lstm": 4, "tanh": 1, "relu": 1}
    show(header("Cell", "Tokens a second", "GFLOP/s"), (measure(*cell) for cell in gates.items()))


def replying(cornell: Path, work: Path) -> None:
    """Beam 5 on the two word2word models that `training` left."""
    ours, theirs = work / "word2word/ours", work / "word2word/peer"
    model, prompts = replique.load(ours), [prompt for prompt, _ in yardstick(cornell)["test"]]
    options = {"strategy": "beam", "beam": 5, "max_length": 30}

    def rows() -> Iterator[list[object]]:
        for name, batch, some in (("alone", 1, prompts[:400]), ("in batches", 64, prompts)):
            seconds, tokens, _ = peer.reply(
                theirs, [model.codec.source(Prompt(p)) for p in some], batch
            )
            began = time.perf_counter()
            replies = (
                model.reply_many(some, **options)
                if batch > 1
                else [model.reply(p, **options) for p in some]
            )
            spent = time.perf_counter() - began
            written = sum(len(model.codec.target(reply)) for reply in replies)
            shown = [
                f"{1e6 * s / n:,.0f} µs "
                f"({1e3 * s / len(some):.1f} ms for {n / len(some):.1f} tokens)"
                for s, n in ((seconds, tokens), (spent, written))
            ]
            yield [f"A token, {name}", *shown, f"{seconds / tokens / (spent / written):.1f}"]
        slow = min(peer.reply(theirs, [model.codec.source(Prompt("hi"))], 1)[2] for _ in range(2))
        fast = min(command.replique("reply", "hi", "-m", ours).seconds for _ in range(2))
        yield ["From a cold process", f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.1f}"]
        helping = statistics.median(command.replique("--help").seconds for _ in range(3))
        yield ["`--help`", "", f"{helping:.2f} s", ""]

    show(header("Beam 5", "OpenNMT-py", "replique", "Ratio"), rows())
