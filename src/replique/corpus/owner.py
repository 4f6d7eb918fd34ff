"""Whose export is this?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from replique.corpus.records import Thread, fold
from replique.errors import OptionError, RepliqueError, SourceError

Ask = Callable[[dict[str, int]], str | None]
"""Given each person's number of messages, return the owner's name, or None for no answer."""

LISTED = 12  # names in an error


class People:
    """The people of one app's threads, by the `speaker` of their messages."""

    def __init__(self, threads: Sequence[Thread]) -> None:
        self.names: dict[str, tuple[str, ...]] = {}
        self.messages: Counter[str] = Counter()
        self.told = {thread.owner for thread in threads if thread.owner}
        rooms: dict[str | int, dict[str, object]] = defaultdict(dict)
        for number, thread in enumerate(threads):
            written = Counter(map(attrgetter("speaker"), thread.messages))
            self.messages.update(written)
            self.names |= thread.people
            rooms[thread.room or number] |= {**written, **thread.people}
        self.threads = Counter(speaker for room in rooms.values() for speaker in room)
        self.names = {speaker: self.names.get(speaker) or (speaker,) for speaker in self.threads}

    def evident_owners(self) -> set[str]:
        """Return whom the export names, or else the one person who is in the most threads."""
        if self.told:
            return self.told
        most = max(self.threads.values(), default=0)
        leaders = {speaker for speaker, count in self.threads.items() if count == most}
        return leaders if len(leaders) == 1 else set()

    def counts(self) -> dict[str, int]:
        """Count messages by a name that `named` takes back: an id, where people share a name."""
        shared = Counter(names[0] for names in self.names.values())
        counts = {}
        for speaker, count in self.messages.most_common():
            name = self.names[speaker][0]
            counts[name if shared[name] == 1 else speaker] = count
        return counts


def named(wanted: str, names: Mapping[str, Sequence[str]], option: str = "--me") -> set[str]:
    """Find the one speaker meant by a name: as typed, then any case and accents, then in part."""
    folded = fold(wanted)
    tests: list[Callable[[str], bool]] = [
        lambda name: name == wanted,
        lambda name: fold(name) == folded,
        lambda name: f" {folded} " in f" {fold(name)} ".replace("(", " ").replace(")", " "),
    ]
    for test in tests:
        found = {speaker for speaker in names if any(map(test, (speaker, *names[speaker])))}
        if len(found) > 1:
            options = (s if s in names[s] else f"{s} ({names[s][0]})" for s in sorted(found))
            raise OptionError(
                f"{option} {wanted!r} fits several people: give {' or '.join(options)}"
            )
        if found:
            return found
    return set()


def find_owners(
    apps: Mapping[str, People], me: Iterable[str], ask: Ask | None
) -> dict[str, set[str]]:
    """Return the owner's speakers in each app: from `me`, from the export, or by asking."""
    owners: dict[str, set[str]] = defaultdict(set)
    for name in me:
        matches = {app: named(name, people.names) for app, people in apps.items()}
        if not any(matches.values()):
            everyone = sum((Counter(people.counts()) for people in apps.values()), Counter())
            raise nobody_called(name, everyone)
        for app, speakers in matches.items():
            owners[app] |= speakers
    for app, people in apps.items():
        owners[app] = owners[app] or people.evident_owners()

    known = {apps[app].names.get(s, (s,))[0] for app in apps for s in owners[app]}
    for app, people in apps.items():
        if not owners[app] and people.messages:
            same_name = {s for s, names in people.names.items() if known.intersection(names)}
            owners[app] = same_name or _ask_for_owner(app, people, ask)
    return owners


def _ask_for_owner(app: str, people: People, ask: Ask | None) -> set[str]:
    counts = people.counts()
    answer = ask(counts) if ask else None
    if not answer:
        raise OptionError(
            f"the {app} export does not say which of these people you are: {listing(counts)}; "
            "give your name with --me"
        )
    if speakers := named(answer, people.names):
        return speakers
    raise nobody_called(answer, counts)


def nobody_called(name: str, counts: Mapping[str, int]) -> RepliqueError:
    if not counts:
        return SourceError("the export holds no typed message; export the chat again")
    return OptionError(f"nobody is called {name!r}; give --me one of: {listing(counts)}")


def listing(counts: Mapping[str, int], most: int = LISTED) -> str:
    """Return "Ann (12), Bo (7) and 3 more"."""
    text = ", ".join(
        f"{name[:60]} ({count:,})" for name, count in Counter(counts).most_common(most)
    )
    return f"{text} and {len(counts) - most:,} more" if len(counts) > most else text
