"""From a source to a corpus of pairs."""

import heapq
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any

from replique.corpus.files import files_at
from replique.corpus.owner import Ask, People, find_owners, listing, named, nobody_called
from replique.corpus.pairing import pair_chat, pair_turns
from replique.corpus.records import Dialogue, Found, Message, Pair, Tally, Thread, fold
from replique.corpus.selection import Selection
from replique.errors import RepliqueError


@dataclass(frozen=True)
class Reviewed:
    """Files whose chats go to `review` first, by app. It may set their `owner` and `skipped`."""

    paths: list[Path]
    review: Callable[[dict[str, list[Thread]]], None]


Source = str | os.PathLike[str] | Iterable[Any] | Reviewed

FEWEST_PAIRS = 10  # that training takes
FEW_PAIRS = 500
ENOUGH_PAIRS = 5000


@dataclass
class Corpus:
    pairs: list[Pair] = field(default_factory=list, repr=False)
    private: bool = False  # some of it comes from a chat export
    formats: list[str] = field(default_factory=list)
    threads: Counter[str] = field(default_factory=Counter)  # messages by title
    people: Counter[str] = field(default_factory=Counter)  # messages by name
    owners: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    hides: Callable[[str], bool] = lambda text: False  # does a text hold one of its secrets?
    holds_listed: Callable[[str], bool] = lambda text: False  # one that is known by name?

    def is_owners(self, pair: Pair) -> bool:
        """Say whether the pair's reply is by the owner of a chat export."""
        return self.private and pair.speaker in self.owners

    def other_texts(self) -> Iterator[tuple[str, str]]:
        """Yield, with its role, each text beside the pairs that training or the folder may get."""
        paired = {text for pair in self.pairs for text in (pair.prompt, pair.reply)}
        last = {id(pair.turns): pair for pair in sorted(self.pairs, key=attrgetter("prompt_at"))}
        for text in dict.fromkeys(turn.text for pair in last.values() for turn in pair.history()):
            if text not in paired:
                yield "earlier turn", text
        for name in filter(None, dict.fromkeys([*self.owners, *(p.speaker for p in self.pairs)])):
            yield "name", name

    def summary(self) -> list[str]:
        """Say what was read, what was dropped and whether it is enough, a line for each."""
        from replique.corpus.dates import day_of

        times = [pair.time for pair in self.pairs if pair.time is not None]
        facts = {
            "Format": ", ".join(self.formats),
            "Threads": listing(self.threads, 5),
            "People": listing(self.people, 5),
            "Replies by": ", ".join(self.owners),
            "Dates": times and f"{day_of(min(times))} to {day_of(max(times))}",
            "Dropped": listing(self.tally.dropped, 20),
        }
        lines = [f"{name}: {fact}" for name, fact in facts.items() if fact]
        notes = [f"Note: {note}" for note in dict.fromkeys(self.tally.notes)]
        return [*lines, *notes, f"Pairs: {len(self.pairs):,}, {_verdict(len(self.pairs))}"]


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

    chats: dict[str, list[Thread]] = defaultdict(list)
    public: list[Dialogue | list[Pair]] = []
    for found in _find(items, corpus) if are_paths else _from_python(items):
        if isinstance(found, Thread):
            chats[found.app].append(found)
        else:
            public.append(found)

    if isinstance(source, Reviewed):
        source.review(chats)
    _check_threads(selection, chats, public)
    numbers = count(1)
    corpus.pairs = _pair_public(public, selection, numbers, corpus, keep_empty)
    if corpus.pairs and selection.keep_out:
        _keep_out(selection.keep_out, corpus)
    if chats:
        corpus.private = True
        corpus.pairs += _pair_chats(chats, selection, ask, numbers, corpus)
    elif selection.me:
        _keep_speakers(selection.me, corpus)
    if selection.since or selection.until:
        _keep_period(selection, corpus)
    if not corpus.pairs:
        where = ", ".join(map(str, items)) if are_paths else "the source"
        raise RepliqueError(f"{where} gives no pair: {_why_empty(corpus)}")
    return corpus


def _listed(source: object) -> list[Any]:
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise RepliqueError(
            f"the source is a {type(source).__name__}: give paths or a list of pairs"
        )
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
        raise RepliqueError("the source is an empty name: give a file, a folder or a zip")
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on "~notes.csv")
    return cornell.download() if str(path) == "cornell" and not place.exists() else place


def _from_python(items: list[Any]) -> Iterator[Found]:
    from replique.corpus.sources import json_pairs

    return json_pairs.from_python(items)


def _is_chosen(title: str, selection: Selection) -> bool:
    return not selection.threads or any(fold(part) in fold(title) for part in selection.threads)


def _check_threads(selection: Selection, chats: dict[str, list[Thread]], public: list) -> None:
    if not selection.threads:
        return
    titles = Counter(found.title for found in public if isinstance(found, Dialogue) and found.title)
    for threads in chats.values():
        for thread in threads:
            titles[thread.title] += len(thread.messages)
    for part in selection.threads:
        if not any(fold(part) in fold(title) for title in titles):
            options = f"choose among: {listing(titles)}" if titles else "this source has no threads"
            raise RepliqueError(f"no thread's title holds {part!r}; {options}")


def _pair_public(
    public: list[Dialogue | list[Pair]],
    selection: Selection,
    numbers: Iterator[int],
    corpus: Corpus,
    keep_empty: bool,
) -> list[Pair]:
    """Pair every speaker of dialogues, and pass ready-made pairs through."""
    pairs: list[Pair] = []
    for found in public:
        if isinstance(found, list):
            renumbered: dict[int, int] = defaultdict(numbers.__next__)
            for pair in found:
                pair.conversation = renumbered[pair.conversation]
            pairs += found
        elif _is_chosen(found.title, selection):
            replies = (at for at in range(len(found.turns)) if at not in found.unlearned)
            pairs += pair_turns(found.turns, replies, next(numbers), selection.pairing)
    if keep_empty:
        return pairs
    whole = [pair for pair in pairs if pair.prompt.strip() and pair.reply.strip()]
    corpus.tally.drop("pairs with an empty side", len(pairs) - len(whole))
    return whole


def _keep_out(words: Iterable[str], corpus: Corpus) -> None:
    """Remove the user's own list from pairs that are otherwise learned as they are."""
    from replique.corpus.privacy import Privacy

    privacy, cleaned = Privacy(words, corpus.tally), dict[int, list[Message]]()
    corpus.hides = corpus.holds_listed = privacy.holds_listed

    @cache
    def clean(text: str) -> str:
        privacy.remove_listed([message := Message("", text)])
        return message.text

    numbers: dict[str, int] = defaultdict(count(1).__next__)
    histories = [
        pair.turns for pair in corpus.pairs
    ]  # kept alive, since they are told by their ids
    for pair, turns in zip(corpus.pairs, histories, strict=True):
        if id(turns) not in cleaned:  # as copies, since they may be the caller's own
            cleaned[id(turns)] = [Message(x.speaker, clean(x.text), x.time) for x in turns]
        pair.prompt, pair.reply, pair.turns = (
            clean(pair.prompt),
            clean(pair.reply),
            cleaned[id(turns)],
        )
        if privacy.keep_out.are_in(pair.speaker):
            pair.speaker = f"Someone {numbers[pair.speaker]}"
    kept = [pair for pair in corpus.pairs if pair.prompt and pair.reply]
    corpus.tally.drop("pairs left empty without their secrets", len(corpus.pairs) - len(kept))
    corpus.pairs = kept


def _pair_chats(
    chats: dict[str, list[Thread]],
    selection: Selection,
    ask: Ask | None,
    numbers: Iterator[int],
    corpus: Corpus,
) -> Iterator[Pair]:
    """Pair the owner's turns, secrets removed, in time order across threads."""
    from replique.corpus.privacy import Privacy

    apps = {app: People(threads) for app, threads in chats.items()}
    owners = find_owners(apps, selection.me or (), ask)
    # Every thread takes part, chosen or not: a password announced in one may recur in another.
    privacy = Privacy(selection.keep_out or (), corpus.tally)
    corpus.hides, corpus.holds_listed = privacy.hides, privacy.holds_listed
    privacy.clean([thread.messages for threads in chats.values() for thread in threads])

    by_thread = []
    for app, threads in chats.items():
        name_of = {
            speaker: f"Someone {number}" if privacy.hides(names[0]) else names[0]
            for number, (speaker, names) in enumerate(apps[app].names.items(), 1)
        }
        corpus.owners = sorted({*corpus.owners, *(name_of[owner] for owner in owners[app])})
        for thread in threads:
            if thread.skipped or not thread.messages or not _is_chosen(thread.title, selection):
                continue
            written = Counter(map(attrgetter("speaker"), thread.messages))
            for speaker, messages in written.items():
                corpus.people[name_of[speaker]] += messages
            title = "(title kept out)" if privacy.hides(thread.title) else thread.title
            corpus.threads[title] += len(thread.messages)
            if owners[app].isdisjoint(written):
                corpus.tally.drop("threads in which you wrote nothing", 1)
                continue
            pairs = list(
                pair_chat(thread.messages, owners[app], name_of, numbers, selection.pairing)
            )
            by_thread.append([pair for pair in pairs if pair.prompt and pair.reply])
            corpus.tally.drop(
                "pairs left empty without their secrets", len(pairs) - len(by_thread[-1])
            )
    # Merging keeps each thread's own order, which is right even where its clock ran backwards.
    return heapq.merge(*by_thread, key=lambda pair: pair.time or 0)


def _keep_speakers(me: Iterable[str], corpus: Corpus) -> None:
    counts = Counter(filter(None, map(attrgetter("speaker"), corpus.pairs)))
    if not counts:
        corpus.tally.notes.append("--me is ignored, since these pairs name no speakers")
        return
    for name in me:
        if not (speakers := named(name, dict.fromkeys(counts, ()))):
            raise nobody_called(name, counts)
        corpus.owners += speakers
    corpus.pairs = [pair for pair in corpus.pairs if pair.speaker in corpus.owners]


def _keep_period(selection: Selection, corpus: Corpus) -> None:
    start, end = selection.period()
    if corpus.pairs and all(pair.time is None for pair in corpus.pairs):
        raise RepliqueError("this source has no dates: leave out --since and --until")
    kept = [pair for pair in corpus.pairs if pair.time is None or start <= pair.time <= end]
    corpus.tally.drop("pairs outside the dates", len(corpus.pairs) - len(kept))
    corpus.pairs = kept


def _why_empty(corpus: Corpus) -> str:
    dropped = corpus.tally.dropped
    if dropped["pairs outside the dates"]:
        return "no reply falls between --since and --until"
    if dropped["pairs left empty without their secrets"]:
        cause = "every exchange holds a secret"
    elif not corpus.threads:
        cause = "it holds no prompt with a reply"
    elif len(corpus.people) == 1:
        cause = f"only {next(iter(corpus.people))} writes in it"
    else:
        cause = f"{' or '.join(corpus.owners)} never answers anyone within 6 hours"
    return f"{cause}; dropped: {listing(dropped)}" if dropped else cause


def _verdict(pairs: int) -> str:
    if pairs < FEWEST_PAIRS:
        return f"too few to learn from: it takes {FEWEST_PAIRS}, and good replies take thousands"
    if pairs < FEW_PAIRS:
        return "few: it will seldom have a fitting reply of its own"
    if pairs < ENOUGH_PAIRS:
        return "enough to type alike, and to answer common messages with replies of its own"
    return "enough for a reply of its own to many messages, though not all will make sense"
