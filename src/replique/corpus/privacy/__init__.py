"""Keeping secrets out of chats, since a small model learns text by heart.

The whole sentence that holds a secret goes. A placeholder would be learned as a reply, and so
would the stump "my number is". A message that is left empty keeps its place, so that its
neighbours are not paired with each other.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from replique.corpus.languages import wording
from replique.corpus.privacy import announced, shapes
from replique.corpus.privacy.shapes import Secret, lower
from replique.corpus.records import Message, Tally, fold

_CUE = re.compile(rf"[\d@]|://|\.[a-z]{{2}}|{wording('secrets.cues')}")
_SENTENCE_END = re.compile(r"(?<=[.!?…])[^\S\n]+(?![\s!?:;»])|\n")


class Privacy:
    """Removes secrets from threads, and remembers passwords so as to remove them everywhere."""

    def __init__(self, keep_out: Iterable[str], tally: Tally) -> None:
        self.tally = tally
        self.known: set[str] = set()
        self._cues: set[str] = set()
        self._plain_words: set[str] = set()
        words = [_whole_word(word) for word in map(fold, keep_out) if word]
        self.keep_out = re.compile("|".join(words)) if words else None

    def clean(self, threads: Sequence[Sequence[Message]]) -> None:
        """Edit the messages in place."""
        for messages in threads:
            self._clean_thread(messages)
        seen = self._plain_words | self._cues
        spellings = {w for w in seen if w.lower().strip(announced.PUNCTUATION) in self.known}
        if spellings or self.keep_out:
            for message in chain.from_iterable(threads):
                is_suspect = self.keep_out or not spellings.isdisjoint(message.text.split())
                if is_suspect and self._listed_kind(message.text):
                    self._remove_listed(message)

    def _clean_thread(self, messages: Sequence[Message]) -> None:
        listener = announced.Listener(self.known)
        for at, message in enumerate(messages):
            if self._has_cue(message.text.split()) or listener.waiting:
                text = lower(message.text)
                self._remove(message, [*shapes.find(text), *listener.hear(message, text)])
                if at and listener.points_back:
                    self._remove(messages[at - 1], list(listener.values_in(messages[at - 1].text)))

    def _has_cue(self, words: list[str]) -> bool:
        """Let most messages through unexamined. Words recur, so each is judged only once."""
        if self._plain_words.issuperset(words):
            return False
        for word in set(words) - self._plain_words - self._cues:
            (self._cues if _CUE.search(lower(word)) else self._plain_words).add(word)
        return not self._cues.isdisjoint(words)

    def hides(self, name: str) -> bool:
        """Tell whether a name or a title is itself a secret, as a stranger's phone number is."""
        return any(shapes.find(lower(name))) or bool(self._listed_kind(name))

    def _listed_kind(self, text: str) -> str | None:
        if self.keep_out and self.keep_out.search(fold(text)):
            return "words to keep out"
        if self.known and not self.known.isdisjoint(announced.words(text.lower())):
            return announced.PASSWORDS
        return None

    def _remove_listed(self, message: Message) -> None:
        text = message.text
        ends = _sentence_ends(text)
        sentences = zip([0, *ends], ends, strict=False)
        found = [Secret(a, b, kind) for a, b in sentences if (kind := self._listed_kind(text[a:b]))]
        self._remove(message, found)
        if kind := self._listed_kind(message.text):  # a phrase that spans sentences: "St. John"
            self._remove(message, [Secret(0, len(message.text), kind)])

    def _remove(self, message: Message, secrets: Sequence[Secret]) -> None:
        if secrets:
            self.tally.dropped.update({f"sentences with {secret.kind}" for secret in secrets})
            message.text = "".join(_sentences_without(message.text, secrets)).strip()


def _whole_word(word: str) -> str:
    """Match "lea" in "Léa's" but not in "please". Scripts without spaces have no word edges."""
    start = "(?<![a-z])" if word[0].isascii() else ""
    end = "s?(?![a-z])" if word[-1].isascii() else ""
    return start + r"[\s_-]*".join(map(re.escape, re.split("[ -]", word))) + end


def _sentence_ends(text: str) -> list[int]:
    return [*(gap.end() for gap in _SENTENCE_END.finditer(text)), len(text)]


def _sentences_without(text: str, secrets: Sequence[Secret]) -> Iterator[str]:
    ends = _sentence_ends(text)
    struck: set[int] = set()
    for start, end, _ in secrets:
        struck.update(range(bisect_right(ends, start), bisect_left(ends, end) + 1))
    kept = ""
    for at, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if at not in struck:
            yield kept
            kept = text[start:end]
        elif text[start:end].endswith("\n") and not kept.endswith("\n"):
            kept = kept.rstrip() + "\n"
    yield kept
