"""A Slack workspace export: users.json, and a folder for each channel with a file for each day."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct, field

from replique.corpus import json_files
from replique.corpus.files import File
from replique.corpus.records import BOTS, MEDIA, NOTICES, Message, Tally, Thread, tidy

NAME = "Slack"
_TYPED = (None, "thread_broadcast", "me_message", "file_share")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_UPLOAD = re.compile(r"<@[^<>]*> (?:uploaded|shared) a file: <[^<>]*>(?: and commented: )?")
_EMOJI = re.compile(r":(?!(?<=\d:)\d+:)([a-z\d_+'-]{1,60}):(?::skin-tone-([2-6]):)?")
_CHANNEL_ID = re.compile(r'"id"\s*:\s*"[CG][A-Z\d]+"')
_SLACKS_OWN = {"simple_smile": "🙂"}
_LIGHTEST_SKIN, _FLAG_A = 0x1F3FB, 0x1F1E6


class _Channel(Struct):
    id: str
    name: str = ""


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
    return file.head.lstrip().startswith("[") and any(
        test(file) for test in (_is_day, _is_users, _is_channels)
    )


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    users = {"USLACKBOT": _User("USLACKBOT", "Slackbot", is_bot=True)}
    names: dict[str, str] = {}  # of channels, by their ids
    channels: dict[str, dict[tuple[float, str | None], _Row]] = defaultdict(dict)
    for file in files:
        if _is_channels(file):
            names |= {channel.id: channel.name for channel in json_files.load(file, list[_Channel])}
        elif not _is_day(file):
            users |= {user.id: user for user in json_files.load(file, list[_User])}
        else:
            rows = channels[file.path.parent.name]
            for row in json_files.load(file, list[_Row]):
                if row.subtype in _TYPED:  # by its id, so that overlapping exports give it once
                    rows[row.ts, row.user] = row
                else:
                    tally.dropped[BOTS if row.bot_id else NOTICES] += 1
    while channels:
        channel = next(iter(channels))
        in_order = sorted(channels.pop(channel).values(), key=lambda row: row.ts)
        yield from _threads(channel, in_order, users, names, tally)


def _is_channels(file: File) -> bool:
    is_listing = file.path.stem in ("channels", "groups") or json_files.has_keys(file, "purpose")
    return is_listing and bool(_CHANNEL_ID.search(file.head[:400]))


def _is_day(file: File) -> bool:
    return json_files.has_keys(file, "ts", "text")


def _is_users(file: File) -> bool:
    return any(json_files.has_keys(file, "id", key) for key in ("profile", "real_name"))


def _threads(
    channel: str, rows: list[_Row], users: dict[str, _User], channels: dict[str, str], tally: Tally
) -> list[Thread]:
    """Return the channel itself and each of its threads, which has its parent first."""
    threads: dict[float | None, Thread] = defaultdict(
        lambda: Thread(NAME, channel, [], room=channel)
    )
    for row in rows:
        if row.user and row.user not in users:  # a guest from another workspace
            users[row.user] = _User(row.user, profile=row.user_profile or _Profile())
        if not row.user or row.bot_id or users[row.user].is_bot:
            tally.dropped[BOTS] += 1
        elif text := _plain(row.text or "", users, channels):
            thread = threads[row.thread_ts]
            thread.messages.append(Message(row.user, text, row.ts))
            if row.user not in thread.people:
                thread.people[row.user] = users[row.user].names()
        else:
            tally.dropped[MEDIA] += 1
    return list(threads.values())


def _plain(text: str, users: dict[str, _User], channels: dict[str, str]) -> str:
    def shown(markup: re.Match[str]) -> str:
        sigil, target, label = markup.groups()
        if sigil == "@":
            return "@" + (users[target].names()[0] if target in users else label or "someone")
        if sigil == "!":
            return label or f"@{target}"
        if sigil == "#":
            return "#" + (label or channels.get(target) or "channel")
        return label or target

    if "<" in text:
        text = _MARKUP.sub(shown, _UPLOAD.sub("", text))
    if ":" in text:
        text = _EMOJI.sub(lambda code: _emoji(*code.groups()) or code[0], text)
    return tidy(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


@lru_cache(maxsize=4096)
def _emoji(name: str, skin: str | None) -> str | None:
    """Return the emoji of this name, or nothing if it is a workspace's own."""
    from emoji import emojize

    if country := re.fullmatch("flag-([a-z]{2})", name):
        return "".join(chr(_FLAG_A + ord(letter) - ord("a")) for letter in country[1])
    codes = f":{name}:", f":{name.replace('-', '_')}:"
    found = [emoji for code in codes if (emoji := emojize(code, language="alias")) != code]
    if not found:
        return _SLACKS_OWN.get(name)
    if not skin:
        return found[0]
    person, rest = found[0][0], found[0][1:].removeprefix("\ufe0f")
    return person + chr(_LIGHTEST_SKIN + int(skin) - 2) + rest
