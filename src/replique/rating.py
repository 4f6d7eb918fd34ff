"""Blind rating by reading (Adiwardana et al. 2020): sheets to fill in, and their tally."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from . import folder
from .corpus import Source, read
from .corpus.places import files_at
from .errors import OptionError, SourceError
from .evaluation import flat, jackknife, posed
from .model import Model
from .terminal import one_line

KEY, REAL = "key.json", "real replies"
MESSAGES, A_SHEET = 300, 50  # 300 give a figure to within about five points
RUBRIC = """\
Imagine that you sent each MESSAGE. Put a digit between the brackets of each reply to it.
Judge every reply by itself, and pay no heed to spelling, capitals or made-up personal facts.

0: It makes no sense here. It is garbled, beside the point, at odds with what was said, or dodges
   a question. If in doubt, choose this.
1: It makes sense, but so it would after a great many messages: "ok", "nice", "no idea".
2: It makes sense, and belongs with this message in particular.
"""
_LINE = re.compile(r"\s*\[([^\]]*)\]\s*(\d+)\.")


class Key(msgspec.Struct):
    """For each system, the number on the sheets of its reply to each message."""

    systems: dict[str, list[int]]


def write_sheets(
    systems: Mapping[str, tuple[Model, Mapping[str, Any]]],
    source: Source,
    output: str | Path,
    messages: int = MESSAGES,
) -> list[Path]:
    """Write sheets of each named (model, options)'s replies and of the real ones, shuffled.

    A source with more than `messages` pairs gives that many, evenly spaced.
    """
    output = Path(output).expanduser()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise OptionError(f"{output} is in use, and may hold ratings. Name a new folder.")
    if messages < 1:
        raise OptionError(f"Cannot rate {messages} messages. Ask for one or more.")
    pairs = read(source).pairs
    count = min(messages, len(pairs))
    pairs = [pairs[i * len(pairs) // count] for i in range(count)]
    replies = {
        name: model.reply_many([prompt for prompt, _ in posed(model, pairs)], **options)
        for name, (model, options) in systems.items()
    }
    replies[REAL] = [pair.reply for pair in pairs]

    key = Key({name: [] for name in replies})
    sheets: dict[str, str] = defaultdict(lambda: RUBRIC)
    shuffler, used = random.Random(0), 0
    for at, pair in enumerate(pairs):
        # Two systems that say the same get one rating.
        texts = sorted({_shown(said[at]) for said in replies.values()})
        shuffler.shuffle(texts)
        for name, said in replies.items():
            key.systems[name].append(used + 1 + texts.index(_shown(said[at])))
        lines = ["", *(f"earlier: {_shown(turn)}" for turn in pair.earlier(2))]
        lines.append(f"MESSAGE: {_shown(pair.prompt)}")
        lines += (f"  [ ] {number}. {text}" for number, text in enumerate(texts, used + 1))
        sheets[f"sheet-{at // A_SHEET + 1}.txt"] += "\n".join(lines) + "\n"
        used += len(texts)
    output.mkdir(0o700, parents=True, exist_ok=True)
    files = {name: text.encode(errors="replace") for name, text in sheets.items()}
    folder.write(output, files | {KEY: msgspec.json.encode(key)}, "retry")
    return [output / name for name in sheets]


def tally_sheets(path: str | Path) -> list[dict[str, Any]]:
    """Return each system's shares of sensible and of specific replies, and their mean."""
    path = Path(path).expanduser()
    try:
        key = msgspec.json.decode((path / KEY).read_bytes(), type=Key)
    except (OSError, ValueError):
        raise SourceError(f"{path} has no readable {KEY}. Name a folder of --sheets.") from None
    ratings: dict[int, int] = {}
    for where, number, rating in _ratings(path):
        if ratings.setdefault(number, rating) != rating:
            raise SourceError(f"{where}: reply {number} has two ratings. Keep one sheet of it.")
    if missing := {number for some in key.systems.values() for number in some} - ratings.keys():
        raise SourceError(
            f"{path}: {len(missing):,} of the replies have no rating, the first being number "
            f"{min(missing)}. Put 0, 1 or 2 between the brackets of each."
        )

    def shares(some: Sequence[int]) -> dict[str, float]:
        sensible, specific = (sum(x >= least for x in some) / len(some) for least in (1, 2))
        return {"sensible": sensible, "specific": specific, "ssa": (sensible + specific) / 2}

    return [
        {"system": name, "messages": len(numbers)}
        | flat(jackknife(shares, [ratings[number] for number in numbers]))
        for name, numbers in key.systems.items()
    ]


def _ratings(path: Path) -> Iterator[tuple[str, int, int]]:
    with ExitStack() as zips:
        for file in (file for file in files_at(path, zips) if file.path.name != KEY):
            for at, line in enumerate(file.lines(), 1):
                if (found := _LINE.match(line)) and (rating := found[1].strip()):
                    if rating not in ("0", "1", "2"):
                        raise file.error(f"the rating is {rating[:20]!r}; give 0, 1 or 2", at)
                    yield f"{file.name}, line {at}", int(found[2]), int(rating)


def _shown(text: str) -> str:
    return one_line(text.replace("\n", " / "))
