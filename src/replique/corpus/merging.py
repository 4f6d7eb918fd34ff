"""Putting one chat together from several files, which may overlap."""

from collections import Counter
from collections.abc import Iterable, Sequence

from replique.corpus.records import Message, Tally


def _identity(message: Message) -> tuple[str, int, str]:
    return message.speaker, int(message.time or 0), message.text


def overlap(first: Iterable[Message], second: Iterable[Message]) -> bool:
    return not set(map(_identity, first)).isdisjoint(map(_identity, second))


def without_repeats(parts: Sequence[list[Message]], tally: Tally) -> list[Message]:
    """Chain the parts. "ok" twice in one part is two messages; once in each of two, it is one."""
    parts = [part for part in parts if part] or [[]]
    merged = list(parts[0])
    latest = max(map(sent_at, merged), default=0) if len(parts) > 1 else 0
    for part in parts[1:]:
        # Parts mostly follow one another, so only their common period needs comparing.
        start = int(min(map(sent_at, part)))
        common = (m for m in merged if sent_at(m) >= start) if start <= latest else ()
        seen = Counter(map(_identity, common))
        for message in part:
            if seen and seen[identity := _identity(message)] > 0:
                seen[identity] -= 1
                tally.dropped["repeated messages"] += 1
            else:
                merged.append(message)
        latest = max(latest, max(map(sent_at, part)))
    return merged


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
