"""What the default preset learns in a given time, and what that costs."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import replique
from replique import Prompt, folder
from replique.decoding.replier import Replier
from replique.decoding.strategies import STRATEGIES
from replique.evaluation import likelihood, prompt_match
from replique.nn.backend import has_bfloat16
from replique.nn.seq2seq import Seq2Seq
from replique.nn.stepper import TorchStepper
from replique.nn.weights import fill

from . import command, peer
from .command import header, show
from .yardstick import spaced, yardstick

DOCS = Path(__file__).parent.parent / "docs"
# Targets are set in minutes of a processor with bfloat16. Any other is given twice as long.
STRETCH = 1 if has_bfloat16(torch.device("cpu")) else 2


def trained(cornell: Path, work: Path, minutes: float) -> Path:
    output = work / f"default-{minutes:g}"
    command.train(output, yardstick(cornell), "--from", "scratch", "--minutes", minutes)
    return output


def quality(cornell: Path, work: Path) -> None:
    """Bits per byte and prompt match on the test films, against minutes, beside the peer."""
    splits, ours = yardstick(cornell), {}

    def measure(minutes: float) -> list[object]:
        model = replique.load(trained(cornell, work, minutes))
        cost = command.train(model.path, splits)
        figures = likelihood(model, splits["test"]) | prompt_match(model, splits["test"])
        ours[minutes], match = figures["bits_per_byte"][0], figures["prompt_match"]
        return [
            f"{minutes:g}",
            f"{cost['seconds']:.0f} s, {cost['megabytes']:,.0f} MB",
            f"{model.config.network.width}, {model.training['history'][-1]['epochs']:.1f}",
            "{:.3f} ± {:.3f}".format(*figures["bits_per_byte"]),
            f"{match[0]:.1%} ± {match[1]:.1%}",
        ]

    titles = "`--minutes`", "Whole command", "Width, epochs", "Bits per byte", "Prompt match"
    show(header(*titles), map(measure, sorted({0.5, 1, STRETCH, 2 * STRETCH, 10 * STRETCH})))

    # The peer validates on the test pairs. Nothing is chosen by that: its last weights count.
    codec = replique.load(trained(cornell, work, 1)).codec
    size = sum(len(reply.encode()) + 1 for _, reply in splits["test"])
    tokens = sum(len(codec.target(reply)) for _, reply in splits["test"])
    seen = {"train": splits["train"], "valid": splits["test"]}
    run = peer.train(work / "quality-peer", seen, codec, steps=400, validations=4)
    theirs = {s / 60: nats * tokens / size / np.log(2) for s, nats in run.curve}
    rows = ([f"{minutes:.1f}", f"{bits:.3f}"] for minutes, bits in theirs.items())
    show(header("OpenNMT-py, minutes of steps", "Bits per byte"), rows)

    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="minutes", ylabel="bits per byte, test films")
    axes.plot(*zip(*theirs.items(), strict=True), "o-", color="C1", label="OpenNMT-py, steps alone")
    axes.plot(*zip(*ours.items(), strict=True), "o-", color="C0", label="replique, whole command")
    axes.set_xticks(list(ours), [f"{minutes:g}" for minutes in ours])
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "quality.png", dpi=110)


def serving(cornell: Path, work: Path) -> None:
    """The longest-trained default model: latency, memory, and what int8 changes."""
    model, pairs = replique.load(trained(cornell, work, 10 * STRETCH)), yardstick(cornell)["test"]
    prompts = [prompt for prompt, _ in pairs]

    def latency(strategy: str) -> list[object]:
        alone, seconds = [], []
        for prompt in prompts:
            began = time.perf_counter()
            alone.append(model.reply(prompt, strategy=strategy, seed=0))
            seconds.append(time.perf_counter() - began)
        began = time.perf_counter()
        together = model.reply_many(prompts, strategy=strategy, seed=0)
        each = (time.perf_counter() - began) / len(prompts)
        times = (f"{1e3 * s:.1f}" for s in (np.median(seconds), np.percentile(seconds, 95), each))
        return [strategy, *times, sum(a != b for a, b in zip(alone, together, strict=True))]

    titles = (
        "Strategy",
        "Median ms",
        "95th percentile",
        "Batched, ms a reply",
        "Changed by the batch",
    )
    show(
        header(*titles),
        map(latency, [k for k, x in STRATEGIES.items() if not x.obstacle(model.config)]),
    )

    network = Seq2Seq(model.config.network, len(model.codec.prompts), len(model.codec.replies))
    fill(network, (model.path / folder.WEIGHTS).read_bytes())
    exact = Replier(TorchStepper(network.eval()), model.codec, threads=1).score(
        [(Prompt(p), r) for p, r in pairs]
    )
    size = sum(len(reply.encode()) + 1 for _, reply in pairs)
    lost = (sum(exact) - sum(model.score(pairs))) / size / np.log(2)
    cold = command.replique("reply", "hi", "-m", model.path)
    piped = command.replique("reply", "-m", model.path, text="\n".join(prompts))
    rows = [
        ["Bits per byte lost to int8", f"{lost:.4f}"],
        ["`replique reply hi`", f"{cold.seconds:.2f} s, {cold.megabytes:.0f} MB"],
        ["`replique reply`, 2,000 lines", f"{piped.seconds:.1f} s, {piped.megabytes:.0f} MB"],
    ]
    show(header("", "Measured"), rows)


def scale(cornell: Path, work: Path) -> None:
    """Little and much data, with no setting but the time. Two million is Cornell ten times."""
    splits = yardstick(cornell)
    tenfold = [(f"{p} {copy}", f"{r} {copy}") for copy in range(10) for p, r in splits["train"]]

    def rows() -> Iterator[list[object]]:
        for pairs in (spaced(splits["train"], 2000), splits["train"], tenfold):
            output = work / f"scale-{len(pairs)}"
            shutil.rmtree(output, ignore_errors=True)
            run = command.train(
                output, splits | {"train": pairs}, "--from", "scratch", "--minutes", 0.75
            )
            config, steps = run["config"], run["training"]["seconds"]
            yield [
                f"{len(pairs):,}",
                f"{run['seconds']:.0f}",
                f"{run['seconds'] - steps:.0f}",
                f"{run['megabytes']:,.0f}",
                f"{config['reply']['size']:,}, {config['network']['dropout']}",
            ]

    titles = "Pairs", "Seconds", "Of them outside training", "Peak MB", "Vocabulary, dropout"
    show(header(*titles), rows())
