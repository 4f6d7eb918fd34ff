"""Language models and translation, on the usual data sets."""

import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sacrebleu.metrics import BLEU, CHRF

import replique

from . import command
from .command import header, show
from .quality import DOCS, STRETCH

TITLES = "Model", "Whole command", "Nats a token", "Perplexity"


def _measured(name: str, train: Path, test: Path, output: Path, *options: object) -> list[object]:
    cost = command.replique("lm", "train", train, "-o", output, "--overwrite", *options)
    figures = replique.lm.load(output).evaluate(test)
    spent = f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"
    return [name, spent, f"{figures['nats_per_token']:.3f}", f"{figures['perplexity']:.1f}"]


def shakespeare(source: Path, work: Path) -> None:
    """Learn the first 90% of the characters, and measure on the rest."""
    text, train, test = source.read_text("utf-8"), work / "first.txt", work / "last.txt"
    train.write_text(text[: len(text) * 9 // 10], "utf-8")
    test.write_text(text[len(text) * 9 // 10 :], "utf-8")
    rows = (
        _measured(kind, train, test, work / f"shakespeare-{kind}", "--kind", kind, "--minutes", m)
        for kind, m in (("ngram", 1), ("window", STRETCH), ("rnn", 3 * STRETCH))
    )
    show(header(*TITLES), rows)


def ngrams(ptb: Path, work: Path) -> None:
    """Ten times the text is ten copies, nine with their words shuffled so that n-grams are new."""
    train, test, tenfold = ptb / "ptb.train.txt", ptb / "ptb.test.txt", work / "tenfold.txt"
    lines, shuffler = [line.split() for line in train.read_text().splitlines()], random.Random(0)
    lines += [shuffler.sample(words, len(words)) for words in lines * 9]
    tenfold.write_text("\n".join(map(" ".join, lines)))
    cases = [(f"{order}-gram", train, order) for order in (1, 2, 3, 5)]
    options = "--level", "word", "--kind", "ngram", "--order"
    rows = (
        _measured(name, text, test, work / "ptb-ngram", *options, order)
        for name, text, order in [*cases, ("5-gram, ten times the text", tenfold, 5)]
    )
    show(header(*TITLES), rows)


def treebank(ptb: Path, work: Path) -> None:
    options = "--level", "word", "--valid", ptb / "ptb.valid.txt", "--minutes", 10 * STRETCH
    train, test = ptb / "ptb.train.txt", ptb / "ptb.test.txt"
    show(header(*TITLES), [_measured("rnn", train, test, work / "ptb-rnn", *options)])


def translation(multi30k: Path, work: Path) -> None:
    """The default preset for ten minutes, then the same network and epochs with no attention."""
    splits = {
        split: replique.pairs([multi30k / f"{name}.en", multi30k / f"{name}.fr"])
        for split, name in (("train", "train"), ("valid", "val"), ("test", "test_2016_flickr"))
    }
    task, outputs = ("--task", "translate"), [work / "multi30k", work / "multi30k-blind"]
    run = command.train(outputs[0], splits, *task, "--minutes", 10 * STRETCH)
    settings = {name: run["config"][name] for name in ("prompt", "reply", "network", "training")}
    settings["network"] = settings["network"] | {"attention": False, "copy": False}
    epochs = round(run["training"]["history"][-1]["epochs"])
    print(f"\n{run['seconds']:.0f} s for {epochs} epochs")
    command.train(outputs[1], splits, *task, "--epochs", epochs, settings=settings)

    prompts, references = map(np.array, zip(*splits["test"], strict=True))
    lengths, edges = np.array([len(prompt.split()) for prompt in prompts]), (1, 9, 12, 15, 18, 99)
    groups = [(low <= lengths) & (lengths < high) for low, high in pairwise(edges)]
    labels = [*(f"{low} to {high - 1}" for low, high in pairwise(edges[:-1])), f"{edges[-2]} up"]
    figure = Figure((6.4, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="words in the English sentence", ylabel="BLEU, lower-cased")

    def rows() -> Iterator[list[object]]:
        for name, output in zip(("With attention", "Without"), outputs, strict=True):
            replies = np.array(replique.load(output).reply_many(prompts.tolist()))
            bleu, chrf, *by_length = (
                metric.corpus_score(replies[g].tolist(), [references[g].tolist()]).score
                for metric, g in [
                    (BLEU(lowercase=True), lengths > 0),
                    (CHRF(), lengths > 0),
                    *((BLEU(lowercase=True), group) for group in groups),
                ]
            )
            axes.plot(labels, by_length, "o-", label=name.lower())
            yield [name, *(f"{x:.1f}" for x in (bleu, chrf, *by_length))]

    show(header("", "BLEU", "chrF", *labels), rows())
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "translation.png", dpi=110)
