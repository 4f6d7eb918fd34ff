"""Google Chat in a Takeout: messages.json and group_info.json for each chat, and user_info.json."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Raw, Struct, field

from replique.corpus import json_files, row_logs
from replique.corpus.files import File
from replique.corpus.languages import Untyped
from replique.corpus.merging import without_copies
from replique.corpus.records import BOTS, DELETED, MEDIA, Tally, Thread, tidy
from replique.corpus.row_logs import Row

NAME = "Google Chat"


class _User(Struct, gc=False):
    name: str = ""
    email: str = ""
    user_type: str = "Human"


class _Row(Struct, gc=False):
    creator: _User = field(default_factory=_User)
    created_date: str = ""
    updated_date: str = ""
    text: str | None = None
    message_state: str = ""


class _File(Struct):
    """Any of the three."""

    messages: list[Raw] = []
    name: str = ""
    members: list[_User] = []
    user: _User | None = None


def recognise(file: File) -> bool:
    signs = [("messages", "creator"), ("members",), ("user",)]
    return any(json_files.has_keys(file, "user_type", *keys) for keys in signs)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    owners, names = set(), dict[str, tuple[str, ...]]()
    titles: dict[PurePosixPath, str] = {}
    chats: list[tuple[PurePosixPath, Thread]] = []
    for file in files:
        content = json_files.load(file, _File)
        if content.user:
            owners.add(content.user.email or content.user.name)
        if content.name or content.members:
            titles[file.path.parent] = content.name or ", ".join(x.name for x in content.members)
        rows = _rows(content.messages, names, file, tally)
        del content
        chats += [(file.path.parent, x) for x in row_logs.threads(NAME, file, rows, tally)]
    for folder, thread in chats:
        speakers = dict.fromkeys(message.speaker for message in thread.messages)
        thread.people = {speaker: names[speaker] for speaker in speakers}
        thread.owner = min(owners & speakers.keys(), default=None)
        thread.title = tidy(titles.get(folder) or ", ".join(names[x][0] for x in speakers))
    return without_copies((thread for _, thread in chats), tally)


def _rows(
    messages: list[Raw], names: dict[str, tuple[str, ...]], file: File, tally: Tally
) -> Iterator[Row]:
    untyped, date = Untyped.of("google_chat"), ""
    for raw in messages:
        row = json_files.parse(raw, _Row, file)
        # An edited row may have only the date of its edit, which would move it from its place.
        date = row.created_date or date or row.updated_date
        if row.creator.user_type.lower() == "bot":
            tally.dropped[BOTS] += 1
        elif row.message_state == "DELETED":
            tally.dropped[DELETED] += 1
        elif reason := untyped.reason(row.text) if row.text else MEDIA:
            tally.dropped[reason] += 1
        else:
            speaker = row.creator.email or row.creator.name
            if speaker not in names:
                names[tidy(speaker)] = (tidy(row.creator.name) or speaker,)
            yield "", speaker, row.text, date, ""
