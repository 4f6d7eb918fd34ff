"""Telegram Desktop's result.json: one chat, or a whole account."""

from collections.abc import Iterator

from msgspec import UNSET, Raw, Struct, UnsetType, field

from replique.corpus import dates, json_files
from replique.corpus.files import File
from replique.corpus.merging import in_time_order
from replique.corpus.records import FORWARDED, MEDIA, NOTICES, Message, Tally, Thread, tidy
from replique.corpus.sources.telegram.topics import Topics

APP = "Telegram"
_NOT_CONVERSATIONS = ("saved_messages", "bot_chat", "replies", "verification_codes", "channel")


class _Piece(Struct, gc=False):
    text: str = ""


class _Row(Struct, gc=False):
    id: int = 0
    type: str = "message"
    action: str = ""
    title: str | None = None
    reply_to_message_id: int | None = None
    date: str = ""
    date_unixtime: str | int | None = None
    name: str | None = field(default=None, name="from")
    from_id: str | int | None = None
    forwarded_from: str | UnsetType | None = UNSET
    text: str | list[str | _Piece] | None = None


class _Chat(Struct):
    name: str | None = None
    type: str = ""
    id: int | str | None = None
    messages: list[Raw] = []  # decoded one by one, since there can be millions


class _Chats(Struct):
    chats: list[_Chat] = field(default_factory=list, name="list")


class _Profile(Struct):
    user_id: int | None = None


class _Export(_Chat):
    personal_information: _Profile = field(default_factory=_Profile)
    chats: _Chats = field(default_factory=_Chats)
    left_chats: _Chats = field(default_factory=_Chats)


def recognise(file: File) -> bool:
    signs = [
        ("personal_information", "user_id"),
        ("about", "list"),
        ("chats", "list"),
        ("messages", "from_id"),
        ("messages", "actor_id"),
    ]
    is_empty_chat = (
        json_files.has_keys(file, "type", "id", "messages") and "_chat" in file.head[:400]
    )
    return is_empty_chat or any(json_files.has_keys(file, *keys) for keys in signs)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    threads: dict[object, Thread] = {}
    for file in files:
        export = json_files.load(file, _Export)
        for chat in [export, *export.chats.chats, *export.left_chats.chats]:
            if chat.type.endswith(_NOT_CONVERSATIONS):
                tally.drop("messages in channels, bot chats and notes", len(chat.messages))
                continue
            key = str(chat.id or f"unnumbered {len(threads)}")
            people: dict[str, tuple[str, ...]] = {}
            topics = _topics(chat, people, file, tally)
            chat.messages.clear()
            for topic, title, messages in topics.titled(tidy(chat.name or "Deleted account")):
                thread = threads.setdefault((key, topic), Thread(APP, title, [], room=key))
                thread.messages = in_time_order([thread.messages, messages], tally)
                speakers = {message.speaker for message in messages}
                thread.people |= {who: names for who, names in people.items() if who in speakers}
                thread.owner = thread.owner or _owner(export, chat, thread)
    yield from threads.values()


def _topics(chat: _Chat, people: dict[str, tuple[str, ...]], file: File, tally: Tally) -> Topics:
    topics = Topics()
    speakers: dict[object, str] = {}
    for raw in chat.messages:
        row = json_files.parse(raw, _Row, file)
        if row.action == "topic_created":
            topics.open(row.id, tidy(row.title or ""))
        place = topics.place(row.id, row.reply_to_message_id)
        text = row.text or ""
        if not isinstance(text, str):  # a style can start inside a word
            text = "".join([piece if isinstance(piece, str) else piece.text for piece in text])
        if row.type != "message":
            tally.dropped[NOTICES] += 1
        elif row.forwarded_from is not UNSET:
            tally.dropped[FORWARDED] += 1
        elif not (text := tidy(text)):
            tally.dropped[MEDIA] += 1
        else:
            who = row.from_id or row.name
            if who not in speakers:
                speakers[who] = f"user{who}" if isinstance(who, int) else str(who)
                people[speakers[who]] = (tidy(row.name or "Deleted account"),)
            try:
                time = int(row.date_unixtime) if row.date_unixtime else dates.from_iso(row.date)
            except ValueError:
                raise file.error(f"a message is dated {row.date[:40]!r}; export again") from None
            place.append(Message(speakers[who], text, time))
    return topics


def _owner(export: _Export, chat: _Chat, thread: Thread) -> str | None:
    if (owner := f"user{export.personal_information.user_id}") in thread.people:
        return owner
    others = thread.people.keys() - {f"user{chat.id}"}  # a personal chat's id is the other person's
    is_told = chat.type == "personal_chat" and len(others) == 1 and len(thread.people) == 2
    return others.pop() if is_told else None
