"""Private chats: the owner's turns, without secrets, each paired with the turn before."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from replique.corpus.owner import Ask, People, find_owners
from replique.corpus.pairing import pair_chat
from replique.corpus.records import Pair, Tally, Thread
from replique.corpus.selection import Selection
from replique.corpus.summary import Corpus

RECURRENCES = 3  # from which a line may be a notice
SHOWN = 3  # such lines

# A notice is one plain sentence: three words or more, or else a script that has no spaces.
_LIKE_A_NOTICE = re.compile(
    r"(?=.{14,100}$)[^\s\d!?]+(?:\s[^\s\d!?]+){2,}|[\u0e00-\u109f\u1780-\u17ff\u3001-\u9fff]{7,60}"
)


def pairs(
    apps: dict[str, list[Thread]],
    selection: Selection,
    ask: Ask | None,
    numbers: Iterator[int],
    corpus: Corpus,
) -> Iterator[Pair]:
    """Return the pairs in time order across threads, and fill in what the corpus says of them."""
    from replique.corpus.privacy import Privacy

    people = {app: People(threads) for app, threads in apps.items()}
    owners = find_owners(people, selection.me or (), ask)
    # Every thread takes part, chosen or not: a password announced in one may recur in another.
    privacy = Privacy(selection.keep_out or (), corpus.tally)
    corpus.hides, corpus.holds_listed = privacy.hides, privacy.holds_listed
    privacy.clean([thread.messages for threads in apps.values() for thread in threads])

    by_thread = []
    for app, threads in apps.items():
        name_of = {
            speaker: f"Someone {number}" if privacy.hides(names[0]) else names[0]
            for number, (speaker, names) in enumerate(people[app].names.items(), 1)
        }
        corpus.owners = sorted({*corpus.owners, *(name_of[owner] for owner in owners[app])})
        chosen = [
            x for x in threads if x.messages and not x.skipped and selection.has_thread(x.title)
        ]
        _note_recurring_lines(chosen, corpus.tally)
        for thread in chosen:
            written = Counter(map(attrgetter("speaker"), thread.messages))
            for speaker, messages in written.items():
                corpus.people[name_of[speaker]] += messages
            title = "(title kept out)" if privacy.hides(thread.title) else thread.title
            corpus.threads[title] += len(thread.messages)
            if owners[app].isdisjoint(written):
                corpus.tally.drop("threads in which you wrote nothing", 1)
                continue
            found = list(
                pair_chat(thread.messages, owners[app], name_of, numbers, selection.pairing)
            )
            whole = [pair for pair in found if pair.prompt and pair.reply]
            corpus.tally.drop("pairs left empty without their secrets", len(found) - len(whole))
            by_thread.append(whole)
    # Merging keeps each thread's own order, which is right even where its clock ran backwards.
    return heapq.merge(*by_thread, key=lambda pair: pair.time or 0)


def _note_recurring_lines(threads: list[Thread], tally: Tally) -> None:
    """Show what may be an app's notices in a language that is not listed."""
    counts: Counter[str] = Counter()
    for thread in threads:
        if thread.may_hold_notices:
            counts.update(map(attrgetter("text"), thread.messages))
    recurring = [text for text, count in counts.items() if count >= RECURRENCES]
    suspects = sorted(filter(_LIKE_A_NOTICE.fullmatch, recurring), key=lambda text: -counts[text])
    for text in suspects[:SHOWN]:
        tally.notes.append(
            f'"{text}" recurs {counts[text]:,} times: if the app wrote it, give it to --keep-out'
        )
