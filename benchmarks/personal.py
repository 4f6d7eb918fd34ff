"""A model of one person: its replies, its speed, fine-tuning and style. And a list of questions."""

import json
import lzma
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import replique
from replique import folder
from replique.corpus import read
from replique.evaluation import likelihood, posed, prompt_match
from replique.pool.chooser import starters_chooser
from replique.pool.memory import Memory

from . import command
from .command import header, show
from .exports import write_whatsapp
from .quality import STRETCH
from .sense import percentiles, write_rows
from .yardstick import Pairs, spaced


def people(data: Path, work: Path, names: str = "acf") -> None:
    """Train on each person's log, and write replies and suggestions for raters to their messages.

    `data` has people/NAME/log.csv and later.jsonl, and sense/test.jsonl with a `person` a line.
    """
    split = "test" if names == "acf" else "valid"
    rows = list(map(json.loads, (data / f"sense/{split}.jsonl").read_bytes().splitlines()))
    models, later, table = {}, {x: data / f"people/{x}/later.jsonl" for x in names}, []
    for name in names:
        output = work / f"person-{name}"
        line = "train", data / f"people/{name}/log.csv", "--me", "Me", "-o", output, "--resume"
        seconds, model = command.replique(*line).seconds, replique.load(output)
        bits = likelihood(model, posed(model, read(later[name]).pairs))["bits_per_byte"]
        models[name] = model
        table.append(
            [name, model.training["pairs"], f"{seconds:.0f}", "{:.3f} ± {:.3f}".format(*bits)]
        )
    show(header("Person", "Pairs, both sides", "Seconds", "Bits per byte"), table)

    asked = [(models[row["person"]], row["prompt"], row["history"]) for row in rows]
    best = [model.candidates(text, 1, history)[0] for model, text, history in asked]
    files = {
        "personal": ({"reply": one.reply, "source": one.source} for one in best),
        "suggested": (
            {"suggestions": model.suggest(text, history)} for model, text, history in asked
        ),
    }
    for name, lines in files.items():
        write_rows(work / f"{split}-{name}.jsonl", lines)
    two = names[:2]
    judged = replique.compare_styles(
        [models[x] for x in two], [later[x] for x in two], later[names[2]]
    )
    shares = [[x, f"{n / len(best):.1%}"] for x, n in Counter(x.source for x in best).most_common()]
    show(
        header("", "Share"),
        [*shares, [f"Style judge, {two[0]} and {two[1]}", f"{judged['accuracy']:.1%}"]],
    )


def languages(data: Path, work: Path) -> None:
    """Write for raters the replies of two invented people, without any of the starter's own."""
    chats = json.loads(
        lzma.decompress(Path(__file__).with_name("model-written-chats.json.xz").read_bytes())
    )
    for language, pairs in chats.items():
        test, export = pairs[:100], work / f"chat-{language}.txt"
        turns = enumerate(text for pair in pairs[100:] for text in pair)
        # Seven hours apart, since each pair is a conversation of its own.
        write_whatsapp(export, ((1.6e9 + i // 2 * 25_200, "AB"[i % 2], x) for i, x in turns))
        files = {"messages": [{"prompt": prompt, "reply": reply} for prompt, reply in test]}
        model = replique.train(
            export, work / language, me="B", epochs=4, overwrite=True, quiet=True
        )
        lists = model.candidates_many([prompt for prompt, _ in test], 100)
        own = ([x.reply for x in found if x.source in ("own", "generated")] for found in lists)
        files["replies"] = [{"reply": replies[0] if replies else "…"} for replies in own]
        for name, rows in files.items():
            write_rows(work / f"{language}-{name}.jsonl", rows)


def questions(clinc: Path, work: Path) -> None:
    """CLINC150 with ten questions an answer. An off-topic question has no reply."""
    line = "train", clinc / "train-10.jsonl", "--task", "faq", "-o", work / "faq", "--overwrite"
    seconds = command.replique(*line).seconds
    rows = list(map(json.loads, (clinc / "test.jsonl").read_bytes().splitlines()))
    found = replique.load(work / "faq").candidates_many([row["prompt"] for row in rows], 1)
    answered = [(row["reply"], best) for row, (best,) in zip(rows, found, strict=True)]
    right = np.mean([best.reply == reply for reply, best in answered if reply])
    declined = np.mean([best.declined for reply, best in answered if not reply])
    table = [[f"{seconds:.1f}", f"{right:.1%}", f"{declined:.1%}"]]
    show(header("Seconds to train", "Right", "Off-topic questions declined"), table)


def stored(data: Path, work: Path) -> None:
    """Person a's model, after `people`, with the starter's pairs as if they were its own."""
    source, output = replique.load(work / "person-a"), work / "stored"
    bank, random = starters_chooser().bank("en"), np.random.default_rng(0)
    prompts = [prompt for prompt, _ in posed(source, read(data / "people/a/later.jsonl").pairs)]

    def measure(count: int) -> list[object]:
        shutil.copytree(source.path, output, dirs_exist_ok=True)
        memory = Memory(source._memory.notes, bank[random.integers(len(bank), size=count)])
        folder.revise(output, folder.read_manifest(output), {folder.MEMORY: memory.serialised()})
        cold = command.replique("suggest", "hi", "-m", output)
        times = [
            percentiles(getattr(replique.load(output), x), prompts[:200])
            for x in ("reply", "suggest")
        ]
        return [f"{count:,}", *times, f"{cold.seconds:.2f} s, {cold.megabytes:.0f} MB"]

    titles = (
        "Stored replies",
        "`reply`, median and 95th percentile",
        "`suggest`",
        "From a cold start",
    )
    show(header(*titles), map(measure, [5000, 50_000, 500_000]))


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
