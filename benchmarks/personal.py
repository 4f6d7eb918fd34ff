"""A model of one person: the starter, fine-tuning, earlier turns, suggestions and style."""

import json
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import replique
from replique import folder
from replique.corpus import read
from replique.evaluation import CHOICES, jackknife, likelihood, posed, prompt_match
from replique.training.voices import LONGEST_PHRASE

from . import command
from .command import header, show
from .quality import STRETCH
from .reading import write_whatsapp
from .yardstick import Pairs, films, spaced, yardstick


def starter(cornell: Path, work: Path) -> None:
    """The starter on the test films, without and with the earlier turns."""
    model, bare = replique.load(), yardstick(cornell)["test"]
    whole = posed(model, films(cornell)["test"])
    rows = []
    for name, pairs in (("The prompt alone", bare), ("With earlier turns", whole)):
        bits, match = likelihood(model, pairs)["bits_per_byte"], prompt_match(model, pairs)
        rows.append(
            [
                name,
                "{:.3f} ± {:.3f}".format(*bits),
                "{:.1%} ± {:.1%}".format(*match["prompt_match"]),
            ]
        )
    gains = np.subtract(model.score(whole), model.score(bare)) / math.log(2)
    paired = list(zip(gains, (len(reply.encode()) + 1 for _, reply in bare), strict=True))
    gain = jackknife(lambda part: {"gain": np.divide(*np.sum(part, 0))}, paired)["gain"]
    rows.append(["The gain, pair by pair", "{:.4f} ± {:.4f}".format(*gain), ""])
    show(header("", "Bits per byte", "Prompt match"), rows)


def daily(dailydialog: Path, split: str) -> Pairs:
    return replique.pairs(dailydialog / split / f"dialogues_{split}.txt")


def tuning(dailydialog: Path, work: Path) -> None:
    """5,000 pairs and two minutes, from scratch and from the starter."""
    train = daily(dailydialog, "train")[:5000]
    seen = set(train)
    valid, test = (
        [p for p in daily(dailydialog, s) if p not in seen] for s in ("validation", "test")
    )

    def measure(start: str) -> list[object]:
        options = "--from", start, "--minutes", 2 * STRETCH
        run = command.train(work / f"daily-{start}", {"train": train, "valid": valid}, *options)
        model = replique.load(work / f"daily-{start}")
        bits, match = likelihood(model, test)["bits_per_byte"], prompt_match(model, test)
        return [start, f"{run['seconds']:.0f}", f"{bits[0]:.3f}", f"{match['prompt_match'][0]:.1%}"]

    show(
        header("From", "Seconds", "Bits per byte", "Prompt match"),
        map(measure, ["scratch", "starter"]),
    )


def newcomer(dailydialog: Path, work: Path) -> None:
    """From a WhatsApp export of 50,000 messages to the first reply, with no option."""
    export = work / "export"
    export.mkdir(exist_ok=True)
    texts = [reply for _, reply in daily(dailydialog, "train")[:50_000]]
    for friend, part in (("Sam", texts[:25_000]), ("Kim", texts[25_000:])):
        messages = ((1.6e9 + 600 * i, ["Zoé", friend][i % 2], x) for i, x in enumerate(part))
        write_whatsapp(export / f"WhatsApp Chat with {friend}.txt", messages)
    trained = command.replique("train", export, "-o", work / "newcomer", "--overwrite")
    replied = command.replique("reply", "Dinner tonight?", "-m", work / "newcomer")
    cost = f"{trained.seconds + replied.seconds:.0f} s, {trained.megabytes:,.0f} MB"
    show(header("", "Measured"), [["From 50,000 messages to a reply", cost]])


def suggesting(cornell: Path, work: Path) -> None:
    """The starter's speed with stored replies, and its ranking of the true reply among ten."""
    splits = yardstick(cornell)
    distinct = list(
        dict.fromkeys(reply for _, reply in splits["train"] if len(reply) <= LONGEST_PHRASE)
    )

    def timed(count: int) -> list[object]:
        model = replique.load()
        model.phrases = folder.Phrases(by_voice={"": spaced(distinct, count)})
        seconds = []
        for prompt, _ in splits["test"][::4]:
            began = time.perf_counter()
            model.suggest(prompt)
            seconds.append(time.perf_counter() - began)
        times = np.median(seconds), np.percentile(seconds, 95), seconds[0]
        return [f"{count:,}", *(f"{1e3 * s:.1f}" for s in times)]

    titles = "Stored replies", "Median ms", "95th percentile", "The first call"
    show(header(*titles), map(timed, [0, 5000, 50_000]))

    model, pairs = replique.load(), splits["test"]
    stride = len(pairs) // CHOICES
    rivals = (np.arange(len(pairs))[:, None] + stride * np.arange(CHOICES)) % len(pairs)
    crossed = [(pairs[i][0], pairs[j][1]) for i, row in enumerate(rivals) for j in row]
    rankings = {"`relevance`": model.relevance(crossed), "`score`": model.score(crossed)}
    texts = [text for pair in spaced(splits["train"], 30_000) for text in pair]
    kinds = {"words": {}, "character n-grams": {"analyzer": "char_wb", "ngram_range": (2, 5)}}
    for name, settings in kinds.items():
        vectorizer = TfidfVectorizer(sublinear_tf=True, **settings).fit(texts)
        prompts, replies = map(vectorizer.transform, zip(*crossed, strict=True))
        rankings[f"TF-IDF on {name}"] = np.asarray(prompts.multiply(replies).sum(1))

    def right(scores: object) -> str:
        """A tie counts as a guess among the tied."""
        table = np.reshape(scores, rivals.shape)
        best = table == table.max(1, keepdims=True)
        return f"{np.mean(best[:, 0] / best.sum(1)):.1%}"

    show(header("Ranked by", "True reply first"), ([n, right(x)] for n, x in rankings.items()))


def style(plays: Path, work: Path) -> None:
    """Marivaux's bot against Feydeau and Labiche's. A play serves a bot, the judge or prompts."""
    scenes = [json.loads(line) for line in plays.read_text("utf-8").splitlines()]
    roles = "bot", "judge", "bot", "judge", "bot", "prompts"
    sides = []
    for authors in (("marivaux-",), ("feydeau-", "labiche-")):
        titles = sorted({scene["play"] for scene in scenes if scene["play"].startswith(authors)})
        role_of = {title: roles[number % len(roles)] for number, title in enumerate(titles)}
        sides.append(
            {r: read([s for s in scenes if role_of.get(s["play"]) == r]).pairs for r in roles}
        )
    fewest = {role: min(len(side[role]) for side in sides) for role in roles}
    bots, lines, asked = ([spaced(side[role], n) for side in sides] for role, n in fewest.items())
    print(f"\nPairs for each side: {fewest}")

    def bot(preset: str, side: int) -> replique.Model:
        pairs = [(pair.prompt, pair.reply) for pair in bots[side]]
        budget = {"epochs": 10} if preset == "char2char" else {}
        output = work / f"style-{preset}-{side}"
        return replique.train(pairs, output, preset=preset, resume=True, quiet=True, **budget)

    def rows() -> Iterator[list[object]]:
        for preset in ("default", "char2char"):
            models = [bot(preset, 0), bot(preset, 1)]
            for options in ({}, {"strategy": "sample", "temperature": 0.8}):
                found = replique.compare_styles(models, lines, asked[0] + asked[1], **options)
                shares = (
                    f"{found[name]:.1%}" for name in ("accuracy", "one_reply", "one_real_line")
                )
                yield [preset, models[0].decoding(**options).strategy, *shares]

    show(header("Preset", "Strategy", "Sets of ten", "One reply", "One real line"), rows())
