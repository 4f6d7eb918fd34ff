"""A Slack workspace export: users.json, and a folder for each channel with a file for each day."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, field

from replique.corpus import json_files
from replique.corpus.files import File
from replique.corpus.records import BOTS, MEDIA, NOTICES, Message, Tally, Thread, tidy

NAME = "Slack"
_TYPED = (None, "thread_broadcast", "me_message", "file_share")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_UPLOAD = re.compile(r"<@[^<>]*> (?:uploaded|shared) a file: <[^<>]*>(?: and commented: )?")


class _Profile(Struct):
    real_name: str | None = None
    display_name: str | None = None


class _User(Struct):
    id: str
    name: str | None = None
    real_name: str | None = None
    profile: _Profile = field(default_factory=_Profile)
    is_bot: bool = False

    def names(self) -> tuple[str, ...]:
        names = self.real_name, self.profile.real_name, self.profile.display_name, self.name
        return tuple(tidy(name) for name in names if name) or (self.id,)


class _Row(Struct):
    ts: float
    user: str | None = None
    text: str | None = None
    subtype: str | None = None
    thread_ts: float | None = None
    bot_id: str | None = None
    user_profile: _Profile | None = None


def recognise(file: File) -> bool:
    return file.head.lstrip().startswith("[") and (_is_day(file) or _is_users(file))


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    users = {"USLACKBOT": _User("USLACKBOT", "Slackbot", is_bot=True)}
    channels: dict[str, dict[tuple[float, str | None], _Row]] = defaultdict(dict)
    for file in files:
        if not _is_day(file):
            users |= {user.id: user for user in json_files.load(file, list[_User])}
            continue
        for row in json_files.load(file, list[_Row]):
            if row.subtype in _TYPED:  # by its id, so that overlapping exports give it once
                channels[file.path.parent.name][row.ts, row.user] = row
            else:
                tally.dropped[BOTS if row.bot_id else NOTICES] += 1
    for channel, rows in channels.items():
        yield from _threads(channel, sorted(rows.values(), key=lambda row: row.ts), users, tally)


def _is_day(file: File) -> bool:
    return json_files.has_keys(file, "ts", "text")


def _is_users(file: File) -> bool:
    return any(json_files.has_keys(file, "id", key) for key in ("profile", "real_name"))


def _threads(channel: str, rows: list[_Row], users: dict[str, _User], tally: Tally) -> list[Thread]:
    """Return the channel itself and each of its threads, which has its parent first."""
    threads: dict[float | None, Thread] = defaultdict(
        lambda: Thread(NAME, channel, [], room=channel)
    )
    for row in rows:
        if row.user and row.user not in users:  # a guest from another workspace
            users[row.user] = _User(row.user, profile=row.user_profile or _Profile())
        if not row.user or row.bot_id or users[row.user].is_bot:
            tally.dropped[BOTS] += 1
        elif text := _plain(row.text or "", users):
            threads[row.thread_ts].messages.append(Message(row.user, text, row.ts))
            threads[row.thread_ts].people[row.user] = users[row.user].names()
        else:
            tally.dropped[MEDIA] += 1
    return list(threads.values())


def _plain(text: str, users: dict[str, _User]) -> str:
    def shown(markup: re.Match[str]) -> str:
        sigil, target, label = markup.groups()
        if sigil == "@":
            return "@" + (users[target].names()[0] if target in users else label or "someone")
        if sigil == "!":
            return label or f"@{target}"
        return sigil + (label or target)

    text = _MARKUP.sub(shown, _UPLOAD.sub("", text))
    return tidy(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
