"""From a source to a corpus of pairs."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from replique.corpus import chats, ready_made
from replique.corpus.owner import Ask, listing
from replique.corpus.places import files_at
from replique.corpus.records import Dialogue, Found, Pair, Thread, fold
from replique.corpus.selection import Selection
from replique.corpus.summary import Corpus
from replique.errors import OptionError, SourceError


@dataclass(frozen=True)
class Reviewed:
    """Files whose chats go to `review` first, by app. It may set their `owner` and `skipped`."""

    paths: list[Path]
    review: Callable[[dict[str, list[Thread]]], None]


Source = str | os.PathLike[str] | Iterable[Any] | Reviewed


def read(
    source: Source,
    selection: Selection = Selection(),  # noqa: B008 (it is frozen)
    ask: Ask | None = None,
    *,
    keep_empty: bool = False,
) -> Corpus:
    """Read a path, several paths, or an iterable of pairs.

    `ask` picks the owner when an export does not tell. `keep_empty` keeps ready-made pairs
    whose prompt or reply is empty, for callers that answer line for line.
    """
    corpus = Corpus()
    given = source.paths if isinstance(source, Reviewed) else source
    items = [given] if isinstance(given, str | os.PathLike) else _listed(given)
    are_paths = bool(items) and all(isinstance(item, str | os.PathLike) for item in items)

    apps: dict[str, list[Thread]] = defaultdict(list)
    public: list[Dialogue | list[Pair]] = []
    for found in _find(items, corpus) if are_paths else _from_python(items):
        if isinstance(found, Thread):
            apps[found.app].append(found)
        else:
            public.append(found)

    if isinstance(source, Reviewed):
        source.review(apps)
    _check_threads(selection, apps, public)
    numbers = count(1)
    corpus.pairs = ready_made.pairs(public, selection, numbers)
    if not keep_empty:
        ready_made.keep_whole(corpus)
    if corpus.pairs and selection.keep_out:
        ready_made.keep_out(selection.keep_out, corpus)
    if apps:
        corpus.private = True
        corpus.pairs += chats.pairs(apps, selection, ask, numbers, corpus)
    elif selection.me:
        ready_made.keep_speakers(selection.me, corpus)
    if selection.since or selection.until:
        _keep_period(selection, corpus)
    if not corpus.pairs:
        where = ", ".join(map(str, items)) if are_paths else "the source"
        raise SourceError(f"{where} gives no pair: {corpus.why_empty()}")
    return corpus


def _listed(source: object) -> list[Any]:
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise SourceError(f"the source is a {type(source).__name__}: give paths or a list of pairs")
    return list(source)


def _find(paths: list[Any], corpus: Corpus) -> Iterator[Found]:
    from replique.corpus import sources

    with ExitStack() as open_zips:
        places = {_locate(path): None for path in paths}  # a path given twice is read once
        files = {str(place): files_at(place, open_zips) for place in places}
        for source, its_files in sources.recognise(files, corpus.tally).items():
            for found in source.read(its_files, corpus.tally):
                name = found.app if isinstance(found, Thread) else source.NAME
                if name not in corpus.formats:
                    corpus.formats.append(name)
                yield found


def _locate(path: str | os.PathLike[str]) -> Path:
    from replique.corpus.sources import cornell

    if not os.fspath(path):
        raise SourceError("the source is an empty name: give a file, a folder or a zip")
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on "~notes.csv")
    return cornell.download() if str(path) == "cornell" and not place.exists() else place


def _from_python(items: list[Any]) -> Iterator[Found]:
    from replique.corpus.sources import json_pairs

    return json_pairs.from_python(items)


def _check_threads(selection: Selection, apps: dict[str, list[Thread]], public: list) -> None:
    if not selection.threads:
        return
    titles = Counter(found.title for found in public if isinstance(found, Dialogue) and found.title)
    for threads in apps.values():
        for thread in threads:
            titles[thread.title] += len(thread.messages)
    for part in selection.threads:
        if not any(fold(part) in fold(title) for title in titles):
            options = f"choose among: {listing(titles)}" if titles else "this source has no threads"
            raise OptionError(f"no thread's title holds {part!r}; {options}")


def _keep_period(selection: Selection, corpus: Corpus) -> None:
    start, end = selection.period()
    if corpus.pairs and all(pair.time is None for pair in corpus.pairs):
        raise OptionError("this source has no dates: leave out --since and --until")
    kept = [pair for pair in corpus.pairs if pair.time is None or start <= pair.time <= end]
    corpus.tally.drop("pairs outside the dates", len(corpus.pairs) - len(kept))
    corpus.pairs = kept
