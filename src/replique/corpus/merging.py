"""Putting one chat together from several files, which may overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import attrgetter

from replique.corpus.records import Message, Tally, Thread

Identity = tuple[str, int, str]


def _identity(message: Message) -> Identity:
    return message.speaker, int(message.time or 0), message.text


def overlap(first: Iterable[Message], second: Iterable[Message]) -> bool:
    return not set(map(_identity, first)).isdisjoint(map(_identity, second))


def without_copies(threads: Iterable[Thread], tally: Tally) -> Iterator[Thread]:
    """Merge the exports of one chat: those with the same people and a message in common."""
    by_people: dict[frozenset[str], list[Thread]] = defaultdict(list)
    for thread in threads:
        by_people[frozenset(map(attrgetter("speaker"), thread.messages))].append(thread)
    for people, alike in by_people.items():
        if not people or len(alike) == 1:
            yield from alike
            continue
        for first, *later in _overlapping(alike):
            first.messages = without_repeats([x.messages for x in (first, *later)], tally)
            yield first


def _overlapping(threads: list[Thread]) -> list[list[Thread]]:
    groups: list[list[Thread]] = []
    group_of: dict[Identity, list[Thread]] = {}
    for thread in sorted(threads, key=lambda thread: sent_at(thread.messages[0])):
        identities = list(map(_identity, thread.messages))
        group = next(filter(None, map(group_of.get, identities)), [])
        if not group:
            groups.append(group)
        group.append(thread)
        group_of.update(dict.fromkeys(identities, group))
    return groups


def without_repeats(parts: Sequence[list[Message]], tally: Tally) -> list[Message]:
    """Chain the parts. "ok" twice in one part is two messages; once in each of two, it is one."""
    parts = [part for part in parts if part]
    if all(_ends_before(earlier, later) for earlier, later in pairwise(parts)):
        return list(chain.from_iterable(parts))
    merged = []
    kept: Counter[Identity] = Counter()
    for part in parts:
        seen: Counter[Identity] = Counter()
        for message in part:
            identity = _identity(message)
            seen[identity] += 1
            if seen[identity] > kept[identity]:
                kept[identity] += 1
                merged.append(message)
    tally.drop("repeated messages", sum(map(len, parts)) - len(merged))
    return merged


def _ends_before(earlier: list[Message], later: list[Message]) -> bool:
    return int(max(map(sent_at, earlier))) < int(min(map(sent_at, later)))


def in_time_order(parts: Sequence[list[Message]], tally: Tally) -> list[Message]:
    """Merge parts that are each oldest first. File order settles equal times."""
    return sorted(without_repeats(parts, tally), key=sent_at)


def oldest_first(messages: list[Message], usually_reversed: bool) -> list[Message]:
    """Return a file's messages in the order they were sent, judging by its two ends."""
    times = [message.time for message in messages if message.time is not None] or [0]
    is_reversed = usually_reversed if times[0] == times[-1] else times[0] > times[-1]
    return messages[::-1] if is_reversed else messages


def sent_at(message: Message) -> float:
    return message.time or 0
