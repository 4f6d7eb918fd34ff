"""Telling Meta's notices from typed messages, since both are filed the same way."""

import re
from difflib import SequenceMatcher

from replique.corpus.languages import entries, wording
from replique.corpus.records import NOTICES, Message, Tally

EDIT_REACH = 5  # how many messages back an edit's original may be

_YOU = entries("people.you")
_END = r"\s?[.!]?"
_NOTICE = re.compile(wording("messenger.notices") + _END)
_DEED = re.compile(r"\s" + wording("messenger.deeds") + _END)
_DEED_OF_OTHER = re.compile(rf"\s{wording('messenger.deeds_of_others')}\.")
_DEED_OF_ANYONE = re.compile(rf"(?![a-z]|I\s)(?:\S+\s){{1,3}}?{wording('messenger.deeds')}\.")
_EMOJI = re.compile("[\u2600-\u2bff\U0001f000-\U0001faff]")
_REACTION = re.compile(wording("messenger.reactions") + _END)
_NICKNAME = re.compile(rf"{wording('messenger.nicknames')}\.$")
_EDITED = re.compile(rf"\s{wording('messenger.edited')}$")


class _Notices:
    """Recognises one thread's notices, by their wording and by the names in them."""

    def __init__(self, people: set[str]) -> None:
        self.own = {name: {name, *name.split()[:1]} for name in people}
        self.nicknames: set[str] = set()
        self.names = set(_YOU).union(*self.own.values()) - {""}
        self.first_words = {name.split()[0] for name in self.names}

    def match(self, message: Message, beside_media: bool) -> bool:
        text = message.text
        if _NOTICE.fullmatch(text) or (beside_media and _DEED_OF_ANYONE.fullmatch(text)):
            return True
        if not text.isascii() and _EMOJI.search(text, 0, 200) and _REACTION.fullmatch(text):
            return True
        if text[:80].split(None, 1)[0] not in self.first_words:
            return False
        spaces = (space.start() for space in re.finditer(r"\s", text[:80]))
        return any(self._is_deed(message, text[:at]) for at in spaces if text[:at] in self.names)

    def _is_deed(self, message: Message, subject: str) -> bool:
        text = message.text
        is_sender = subject in self.own[message.speaker]
        if not (is_sender or subject in _YOU or subject in self.nicknames):
            return bool(_DEED_OF_OTHER.fullmatch(text, len(subject)))
        # People type "You left the group" too, but seldom with a full stop.
        deed = _DEED.fullmatch(text, len(subject))
        if not deed or not (is_sender or text.endswith((".", "!")) or ": " in text):
            return False
        if not all(name in self.names for name in deed.groups() if name):
            return False  # "You called me."
        if found := _NICKNAME.search(text):  # later notices use it in place of the name
            for nickname in filter(None, (name.strip() for name in found.groups(""))):
                self.nicknames.add(nickname)
                self.names.add(nickname)
                self.first_words.add(nickname.split()[0])
        return True


def _is_about_sender(message: Message) -> bool:
    """Beside media, "Ania wysłała załącznik." is a notice by its shape, whatever its language."""
    name, *rest = message.text.split()
    is_sentence = 2 <= len(rest) <= 6 and message.text.endswith(".")
    return is_sentence and message.speaker.split()[:1] == [name]


def without_notices(
    messages: list[Message], people: set[str], beside_media: set[int], edits: bool, tally: Tally
) -> tuple[list[Message], bool]:
    """Keep what was typed, and say whether any notice was known by its wording.

    `beside_media` holds the `id` of messages that came with media.
    """
    notices = _Notices(people)
    typed: list[Message] = []
    knows_wording = False
    for message in messages:
        if notices.match(message, id(message) in beside_media):
            tally.dropped[NOTICES] += 1
            knows_wording = True
            continue
        if id(message) in beside_media and _is_about_sender(message):
            tally.dropped[NOTICES] += 1
            continue
        if edits and message.text.endswith(")") and (mark := _EDITED.search(message.text)):
            message.text = message.text[: mark.start()]
            if original := _original(message, typed[-EDIT_REACH:]):
                original.text = message.text
                tally.dropped["first versions of edited messages"] += 1
                continue
        typed.append(message)
    return typed, knows_wording


def _original(edit: Message, recent: list[Message]) -> Message | None:
    def likeness(message: Message) -> float:
        return SequenceMatcher(None, message.text[:200].lower(), edit.text[:200].lower()).ratio()

    own = [message for message in reversed(recent) if message.speaker == edit.speaker]
    best = max(own, key=likeness, default=None)
    return best if best and likeness(best) >= 0.6 else None
