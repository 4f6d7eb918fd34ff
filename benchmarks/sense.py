"""Do replies make sense? Replies to be rated by reading, their speed, and `relevance`."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import replique
from replique import Prompt
from replique.corpus import read
from replique.decoding.strategies import STRATEGIES
from replique.evaluation import CHOICES, posed
from replique.pool.chooser import starters_chooser

from . import command
from .command import header, show
from .peer import installed_beside

PEER = "HuggingFaceTB/SmolLM2-360M-Instruct"


def write_rows(path: Path, rows: Iterable[dict]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def replies(messages: Path, work: Path) -> None:
    """Write each system's replies to a file of messages, a JSON line each, for raters."""
    model = replique.load()
    prompts = [prompt for prompt, _ in posed(model, read(messages).pairs)]
    systems = {
        "pooled": model.candidates_many(prompts, 1),
        # Past the guard, which would put found replies in the place of some.
        "generator": STRATEGIES["mmi"].write(model._replier, prompts, model.decoding(), 1),
    }
    written = model.candidates_many(prompts, 100, written=8)
    systems["generator-chosen"] = [
        [one for one in found if one.source == "generated"] or alone
        for found, alone in zip(written, systems["generator"], strict=True)
    ]
    for name, lists in systems.items():
        rows = ({"reply": best.reply, "source": best.source} for best, *_ in lists)
        write_rows(work / f"{messages.stem}-{name}.jsonl", rows)

    chosen = [best for best, *_ in systems["pooled"]]
    commonest = Counter(one.reply for one in chosen).most_common(10)
    rows = [["The ten commonest replies", sum(count for _, count in commonest)]]
    rows += Counter(one.source for one in chosen).most_common()
    rows.append(["Mean confidence", sum(one.confidence for one in chosen)])
    show(header("", "Share"), ([name, f"{count / len(chosen):.1%}"] for name, count in rows))


def peer(messages: Path, work: Path) -> None:
    """The same for a language model of 360 million weights."""
    script = Path(__file__).with_name("language_model.py")
    with (work / f"{messages.stem}-peer.jsonl").open("w") as output:
        line = [sys.executable, script, PEER, messages]
        subprocess.run(line, stdout=output, env=installed_beside("transformers"), check=True)


def percentiles(call: Callable[..., object], prompts: Sequence[Prompt]) -> str:
    """Time a call on each prompt, none of which the sentence encoder remembers."""
    starters_chooser().encoder.remembered.cache_clear()
    seconds = []
    for text, history, _ in prompts:
        began = time.perf_counter()
        call(text, history)
        seconds.append(time.perf_counter() - began)
    return "{:.1f} and {:.1f} ms".format(*1e3 * np.percentile(seconds, [50, 95]))


def latency(messages: Path, work: Path) -> None:
    """The starter's default reply, alone and in bulk."""
    prompts = [prompt for prompt, _ in posed(replique.load(), read(messages).pairs)]

    def run(name: str, *arguments: str, text: str = "") -> list[str]:
        cost = command.replique(*arguments, text=text)
        return [name, f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"]

    rows = [
        [
            f"`{name}`, median and 95th percentile",
            percentiles(getattr(replique.load(), name), prompts),
        ]
        for name in ("reply", "suggest")
    ]
    rows.append(run("`replique reply hi`", "reply", "hi"))
    for count in (300, 3000):
        texts = (f"{prompts[n % len(prompts)].text} {n}".replace("\n", " ") for n in range(count))
        rows.append(run(f"`replique reply`, {count:,} lines", "reply", text="\n".join(texts)))
    show(header("", "Measured"), rows)


def relevance(people: Path, work: Path) -> None:
    """How often each person's real reply ranks first among ten of their own."""
    model = replique.load()

    def measure(later: Path) -> list[object]:
        pairs = posed(model, read(later).pairs)
        stride = len(pairs) // CHOICES
        rivals = (np.arange(len(pairs))[:, None] + stride * np.arange(CHOICES)) % len(pairs)
        crossed = [(pairs[i][0], pairs[j][1]) for i, row in enumerate(rivals) for j in row]
        scores = np.reshape(model.relevance(crossed), rivals.shape)
        return [
            later.parent.name,
            len(pairs),
            f"{np.mean(scores[:, 0] > scores[:, 1:].max(1)):.1%}",
        ]

    titles = "Person", "Pairs", "Real reply first"
    show(header(*titles), map(measure, sorted(people.glob("**/later.jsonl"))))
