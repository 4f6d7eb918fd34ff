"""Run benchmarks, and print their tables. Nothing else should be running."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from . import quality, speed, study

TIMED = ["training", "replying", "wide", "cells", "quality", "serving", "scale"]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("cornell", type=Path, help="the folder that holds movie_lines.txt")
parser.add_argument("names", nargs="*", help=f"of {', '.join(TIMED)} (by default, all), or study")
parser.add_argument("--french", type=Path, nargs="*", default=[], help="more sources for `wide`")
parser.add_argument(
    "--work",
    type=Path,
    default=Path(tempfile.gettempdir(), "replique-benchmarks"),
    help="where models are kept; `quality` and `study` reuse those that they find there",
)
arguments = parser.parse_args()
benchmarks = {
    "training": speed.training,
    "replying": speed.replying,
    "wide": partial(speed.wide, french=arguments.french),
    "cells": speed.cells,
    "quality": quality.quality,
    "serving": quality.serving,
    "scale": quality.scale,
    "study": study.study,
}
if unknown := set(arguments.names) - benchmarks.keys():
    parser.error(f"no benchmark is called {unknown.pop()}")
arguments.work.mkdir(parents=True, exist_ok=True)
for name in arguments.names or TIMED:
    benchmarks[name](arguments.cornell, arguments.work.resolve())
