"""Running `replique` as users do, with a clock and a memory gauge."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .yardstick import Pairs, write

# A child's peak memory starts at its parent's, so a small process stands between them.
GAUGE = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def replique(*arguments: object, text: str = "", environment: dict[str, str] | None = None) -> Cost:
    line = [sys.executable, "-c", GAUGE, Path(sys.executable).with_name("replique")]
    variables = os.environ | (environment or {})
    done = subprocess.run(
        [*line, *map(str, arguments)], input=text, env=variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, kilobytes = done.stdout.split()[-2:]
    return Cost(float(seconds), int(kilobytes) / 1024)


def train(
    output: Path,
    splits: dict[str, Pairs],
    *options: object,
    settings: dict[str, dict[str, Any]] | None = None,
    environment: dict[str, str] | None = None,
    resume: bool = False,
) -> dict[str, Any]:
    """Train, unless the folder holds this run already, and return its manifest and its cost.

    With `resume`, an interrupted run goes on, and the cost is only that of its last stretch.
    """
    record = output / "benchmark.json"
    if not record.exists():
        with tempfile.TemporaryDirectory() as scratch:
            pairs, valid = (
                write(Path(scratch, f"{n}.jsonl"), splits[n]) for n in ("train", "valid")
            )
            config = Path(scratch, "settings.toml")
            config.write_text(
                "".join(
                    f"{section}.{name} = {json.dumps(value)}\n"
                    for section, values in (settings or {}).items()
                    for name, value in values.items()
                )
            )
            line = "train", pairs, "--valid", valid, "-o", output, "--config", config
            again = "--resume" if resume else "--overwrite"
            cost = replique(*line, again, *options, environment=environment)
        record.write_text(json.dumps(cost._asdict()))
    return json.loads((output / "model.json").read_text()) | json.loads(record.read_text())


def row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*titles: str) -> str:
    return f"{row(titles)}\n{'|---' * len(titles)}|"


def show(header: str, rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n{header}", flush=True)
    for cells in rows:
        print(row(cells), flush=True)
