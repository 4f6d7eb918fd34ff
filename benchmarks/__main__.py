"""Run benchmarks, and print their tables. Nothing else should be running."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from . import commands, load, personal, quality, sense, speed, study, text

CORNELL = {
    "training": speed.training,
    "replying": speed.replying,
    "wide": speed.wide,
    "memory": speed.memory,
    "cells": speed.cells,
    "quality": quality.quality,
    "serving": quality.serving,
    "scale": quality.scale,
    "load": load.load,
}
OTHERS = {
    "commands": commands.commands,
    "replies": sense.replies,
    "peer": sense.peer,
    "latency": sense.latency,
    "relevance": sense.relevance,
    "people": personal.people,
    "languages": personal.languages,
    "stored": personal.stored,
    "endurance": load.endurance,
    "questions": personal.questions,
    "study": study.study,
    "tuning": personal.tuning,
    "newcomer": personal.newcomer,
    "style": personal.style,
    "shakespeare": text.shakespeare,
    "ngrams": text.ngrams,
    "treebank": text.treebank,
    "translation": text.translation,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the Cornell folder, or what docs/performance.md names")
parser.add_argument(
    "names", nargs="*", help=f"of {', '.join(CORNELL)} (by default, all), or {', '.join(OTHERS)}"
)
parser.add_argument("--french", type=Path, nargs="*", default=[], help="more sources for `wide`")
parser.add_argument(
    "--work",
    type=Path,
    default=Path(tempfile.gettempdir(), "replique-benchmarks"),
    help="where models are kept; some benchmarks reuse those that they find there",
)
arguments = parser.parse_args()
benchmarks = CORNELL | OTHERS | {"wide": partial(speed.wide, french=arguments.french)}
if unknown := set(arguments.names) - benchmarks.keys():
    parser.error(f"no benchmark is called {unknown.pop()}")
arguments.work.mkdir(parents=True, exist_ok=True)
for name in arguments.names or CORNELL:
    benchmarks[name](arguments.data, arguments.work.resolve())
