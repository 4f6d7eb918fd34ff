"""Messenger and Instagram: JSON and HTML of every period, and the encrypted-chat export.

Each file gives parts of threads. They are merged here, then cleared of notices.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from replique.corpus.files import File
from replique.corpus.languages import wording
from replique.corpus.merging import in_time_order, overlap, sent_at
from replique.corpus.records import Message, Tally, Thread
from replique.corpus.sources.messenger import from_html, from_json
from replique.corpus.sources.messenger.notices import without_notices
from replique.corpus.sources.messenger.parts import Part

NAME = "Messenger"
ENCRYPTED_SINCE = 1_704_067_200  # January 2024
_CLOSED = re.compile(f"{wording('people.closed')}?")


def recognise(file: File) -> bool:
    return from_json.recognise(file) or from_html.recognise(file)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    owners: set[str] = set()
    parts = [from_json.read(file, owners, tally) for file in files if from_json.recognise(file)]
    in_json = {part.folder for part in parts if part}
    for file in from_html.threads_among([file for file in files if from_html.recognise(file)]):
        # Someone who asked for both formats has each thread twice, and JSON says more.
        parts += [p for p in from_html.read(file, owners, tally) if p.folder not in in_json]

    threads = _group(list(filter(None, parts)))
    cleared = [_thread(group, number, owners, tally) for number, group in enumerate(threads)]
    # An account has one language, so a known notice in any thread speaks for them all.
    is_unlisted = all(thread.may_hold_notices for thread in cleared)
    for thread in cleared:
        thread.may_hold_notices = is_unlisted
        yield thread
    if _lacks_encrypted_chats([part for group in threads for part in group]):
        tally.notes.append(
            "most personal Messenger chats since 2024 are in a separate download, missing here: "
            "get it at messenger.com/secure_storage/dyi and give both"
        )


def _group(parts: list[Part]) -> list[list[Part]]:
    """Gather each thread's parts, oldest first."""
    folders: dict[tuple[str, str], list[Part]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: -part.number):  # message_1 is the newest
        if not part.encrypted:
            folders[part.app, part.folder].append(part)
    groups = list(folders.values())

    by_people: dict[frozenset[str], list[list[Part]]] = defaultdict(list)
    for group in groups:
        if group[0].app == NAME:
            by_people[frozenset().union(*(part.people for part in group))].append(group)
    for part in (part for part in parts if part.encrypted):
        candidates = by_people[frozenset(part.people)]
        if continued := _continued_by(part, candidates):
            continued.append(part)
        else:
            groups.append([part])
            candidates.append(groups[-1])
    return groups


def _continued_by(part: Part, candidates: list[list[Part]]) -> list[Part] | None:
    """Pick the thread that an encrypted chat continues. Two people may share a name."""
    for group in candidates:
        if any(overlap(earlier.messages, part.messages) for earlier in group):
            return group
    free = [group for group in candidates if not group[-1].encrypted]
    free = [group for group in free if group[0].cutover] or free
    return free[0] if len(free) == 1 else None


def _thread(parts: list[Part], number: int, owners: set[str], tally: Tally) -> Thread:
    if parts[0].zoneless and parts[-1].encrypted:
        _align_clocks([part for part in parts if part.zoneless], parts[-1].messages)
    names = set().union(*(part.people for part in parts))
    generated = {id(message) for part in parts for message in part.beside_media}
    messages = in_time_order([part.messages for part in parts], tally)
    edits = parts[0].may_mark_edits
    messages, knows_wording = without_notices(messages, names, generated, edits, tally)

    # Closed accounts all have one name, so each thread's gets an identity of its own.
    closed = {name: f"{name or 'Unknown'} {number}" for name in names if _CLOSED.fullmatch(name)}
    for message in messages if closed else ():
        message.speaker = closed.get(message.speaker, message.speaker)
    people: dict[str, tuple[str, ...]] = {
        closed.get(n, n): (n or "Unknown",) for n in sorted(names)
    }
    owner = min(owners & names, default=None)
    return Thread(
        parts[0].app, parts[-1].title, messages, people, owner, may_hold_notices=not knows_wording
    )


def _align_clocks(pages: list[Part], encrypted: list[Message]) -> None:
    """Move HTML's local times to UTC, if messages that both exports hold show the difference."""
    quarter, widest = 900, 14 * 3600
    known = {(m.speaker, m.text, int(sent_at(m)) % quarter): int(sent_at(m)) for m in encrypted}
    messages = [message for page in pages for message in page.messages]
    for message in reversed(messages):
        time = known.get((message.speaker, message.text, int(sent_at(message)) % quarter))
        if time is not None and abs(shift := time - sent_at(message)) <= widest:
            for moved in messages:
                moved.time = sent_at(moved) + shift
            return


def _lacks_encrypted_chats(parts: list[Part]) -> bool:
    return not any(part.encrypted for part in parts) and any(
        part.app == NAME and (part.cutover or sent_at(part.messages[-1]) > ENCRYPTED_SINCE)
        for part in parts
        if part.messages
    )
