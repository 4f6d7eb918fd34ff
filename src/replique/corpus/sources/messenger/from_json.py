"""Meta's JSON: the standard export, and the encrypted-chat export with its camelCase keys."""

from functools import lru_cache
from typing import Any

from msgspec import Raw, Struct

from replique.corpus import dates, json_files
from replique.corpus.files import File
from replique.corpus.merging import oldest_first
from replique.corpus.records import DELETED, MEDIA, NOTICES, Message, Tally, tidy
from replique.corpus.sources.messenger.parts import NUMBERED, Part

# Where settings files name the owner.
_OWNER_NAMES = (
    ("autofill_information_v2", "FULL_NAME", 0),
    ("profile_v2", "name", "full_name"),
    ("profile_user", 0, "string_map_data", "Name", "value"),
    ("profile_user", 0, "string_map_data", "Nom", "value"),
)


class _Participant(Struct):
    name: str = ""


class _Row(Struct, gc=False):
    sender_name: str | None = None
    timestamp_ms: float | None = None
    timestamp: float = 0  # seconds, until mid-2018
    content: str | None = None
    type: str | None = None
    call_duration: float | None = None
    missed: bool | None = None
    is_unsent: bool | None = None
    is_taken_down: bool | None = None
    # Only their presence matters.
    photos: Raw = Raw()
    videos: Raw = Raw()
    gifs: Raw = Raw()
    audio_files: Raw = Raw()
    files: Raw = Raw()
    sticker: Raw = Raw()
    share: Raw = Raw()

    def has_media(self) -> bool:
        pictures = self.photos or self.videos or self.gifs or self.sticker
        return bool(pictures or self.audio_files or self.files or self.share)


class _Thread(Struct):
    messages: list[Raw]  # decoded one by one, which takes less memory
    participants: list[_Participant | str] = []
    title: str | None = None
    thread_path: str = ""


class _EncryptedRow(Struct, rename="camel", gc=False):
    timestamp: float  # milliseconds
    sender_name: str | None = None
    text: str | None = None
    type: str = "text"
    is_unsent: bool | None = None


class _EncryptedThread(Struct, rename="camel"):
    messages: list[_EncryptedRow]
    participants: list[str] = []
    thread_name: str = ""


def recognise(file: File) -> bool:
    signs = [("participants", "messages"), ("messages", "sender_name"), ("messages", "senderName")]
    is_thread = any(json_files.has_keys(file, *keys) for keys in signs)
    # A thread that was cut short or emptied must be reported, not passed over.
    is_damaged = not file.named and file.size < 1000 and file.path.suffix == ".json"
    is_damaged = is_damaged and bool(NUMBERED.fullmatch(file.path.name))
    return is_thread or is_damaged or _is_profile(file)


def read(file: File, owners: set[str], tally: Tally) -> Part | None:
    """Return the file's part of a thread. The owner's name, if it tells, is added to `owners`."""
    if _is_profile(file):
        owners.update(_owner_names(json_files.load(file, Any)))
        return None
    if json_files.has_keys(file, "threadName") or json_files.has_keys(file, "senderName"):
        return _encrypted(file, tally)
    return _standard(file, owners, tally)


def repair(text: str) -> str:
    """Undo Meta's escaping of each UTF-8 byte as if it were a character, then tidy."""
    if not text.isascii():
        try:  # noqa: SIM105 (this runs for most messages, and `suppress` is slow)
            text = text.encode("latin-1").decode("utf-8")
        except UnicodeError:
            pass
    return tidy(text)


_name = lru_cache(maxsize=4096)(repair)


def _is_profile(file: File) -> bool:
    return any(json_files.has_keys(file, path[0]) for path in _OWNER_NAMES)


def _owner_names(profile: Any) -> list[str]:
    names = []
    for path in _OWNER_NAMES:
        value = profile
        try:
            for step in path:
                value = value[step]
        except (LookupError, TypeError):
            continue
        names.append(repair(str(value)))
    return names


def _standard(file: File, owners: set[str], tally: Tally) -> Part:
    thread = json_files.load(file, _Thread)
    part = Part.of(file, repair(thread.title or file.path.parent.name), thread.thread_path)
    listed = {_name(p if isinstance(p, str) else p.name) for p in thread.participants}
    row = None
    for raw in thread.messages:
        row = json_files.parse(raw, _Row, file)
        sender = _name(row.sender_name or "")
        part.people.add(sender)  # people who left are not listed
        is_call = row.call_duration is not None or row.missed
        if row.is_unsent or row.is_taken_down:
            tally.dropped[DELETED] += 1
        elif is_call or row.type in ("Call", "Subscribe", "Unsubscribe"):
            tally.dropped[NOTICES] += 1
        elif text := repair(row.content or ""):
            time = dates.from_count(row.timestamp_ms or row.timestamp)
            part.messages.append(Message(sender, text, time))
            if row.has_media():
                part.beside_media.append(part.messages[-1])
        else:
            tally.dropped[MEDIA] += 1

    # Until mid-2018, a chat between two people listed only the other one.
    if row and row.timestamp_ms is None and len(listed) == 1 and len(part.people) == 2:
        owners.update(part.people - listed if listed < part.people else ())
    part.people |= listed
    part.messages = oldest_first(part.messages, usually_reversed=True)
    return part


def _encrypted(file: File, tally: Tally) -> Part:
    thread = json_files.load(file, _EncryptedThread)
    name, _, number = thread.thread_name.rpartition("_")
    part = Part.of(file, tidy(name if number.isdigit() else thread.thread_name))
    part.app, part.encrypted, part.may_mark_edits = "Messenger", True, False
    part.people.update(map(tidy, thread.participants))
    for row in thread.messages:
        sender = tidy(row.sender_name or "")
        part.people.add(sender)
        if row.is_unsent or row.type == "placeholder":
            tally.dropped[DELETED] += 1
        elif text := tidy(row.text or ""):
            part.messages.append(Message(sender, text, dates.from_count(row.timestamp)))
        else:
            tally.dropped[MEDIA] += 1
    return part
