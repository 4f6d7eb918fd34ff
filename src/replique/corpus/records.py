"""What sources yield and what training gets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct, field

# Direction marks and stray byte-order marks. Emoji need U+200D and U+FE0F, so those stay.
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u061c\ufeff]")
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")


# Why a message was dropped.
NOTICES = "notices, calls and reactions"
MEDIA = "media and empty messages"
DELETED = "deleted messages"
FORWARDED = "forwarded messages"
BOTS = "messages from bots"

ME = "Me"  # the owner, in exports that give only a message's direction


class Message(Struct, gc=False):
    """One message, or one turn: a person's consecutive messages, joined."""

    speaker: str
    text: str
    time: float | None = None  # seconds since 1970; a time without a zone is read as UTC


class Pair(Struct, gc=False):
    """A prompt and its reply. `speaker` and `time` are the reply's."""

    prompt: str
    reply: str
    conversation: int = 0
    speaker: str = ""
    time: float | None = None
    # The pairs of a conversation share one list of its turns, so history costs no copies.
    turns: Sequence[Message] = ()
    prompt_at: int = 0

    def history(self, most: int | None = None) -> list[Message]:
        """Return the turns before the prompt, oldest first: all, or the last `most`."""
        start = 0 if most is None else max(0, self.prompt_at - most)
        return [turn for turn in self.turns[start : self.prompt_at] if turn.text]

    def earlier(self, most: int) -> list[str]:
        """Return the texts of the last `most` turns before the prompt that have any."""
        texts = (self.turns[at].text for at in reversed(range(self.prompt_at)))
        return list(islice(filter(None, texts), most))[::-1]

    def __repr__(self) -> str:
        return f"Pair({self.prompt!r}, {self.reply!r}, conversation={self.conversation})"


class Thread(Struct):
    """A private chat, oldest message first. It has an owner and may hold secrets."""

    app: str
    title: str
    messages: list[Message]
    # Everyone in the chat, by the `speaker` of their messages: the names that they go by.
    # A speaker who is not listed goes by that very string.
    people: dict[str, tuple[str, ...]] = field(default_factory=dict)
    owner: str | None = None  # the speaker whose export this is, where the export tells
    room: str = ""  # shared by the threads of one channel, which count as one chat
    skipped: bool = False  # not learned from, though its secrets are still looked for
    # Its notices show only by their wording, and none of the known ones was found in it.
    may_hold_notices: bool = False


class Dialogue(Struct):
    """One conversation of a script or a data set, already cut into turns."""

    turns: list[Message]
    title: str = ""
    unlearned: frozenset[int] = frozenset()  # turns that serve as prompts, never as replies


Found = Thread | Dialogue | list[Pair]


class Tally(Struct):
    """What reading left out, and what else the user should know."""

    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def drop(self, what: str, count: int) -> None:
        if count:
            self.dropped[what] += count


def tidy(text: str) -> str:
    """Return a chat message or name in NFC, without invisible marks or outer white space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.replace("\r\n", "\n").strip()


def fold(text: str) -> str:
    """Return the text without case, accents or odd spacing, for forgiving comparisons."""
    letters = unicodedata.normalize("NFKD", tidy(text).casefold().replace("’", "'"))
    return " ".join(_ACCENTS.sub("", letters).split())
