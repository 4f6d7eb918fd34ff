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
from replique.corpus.privacy.listed import Values, Words
from replique.corpus.privacy.shapes import Secret, lower, plain
from replique.corpus.records import Message, Tally

_ODD_WORD = re.compile(r"[\d@]|://|\.\w\w|::|\S{20}")
_CUE = re.compile(wording("secrets.cues"))
_SENTENCE_END = re.compile(
    r"(?<=[.!?…])[^\S\n]+(?![\s!?:;»])|\n|(?<=[。！？।؟۔])(?![。！？」』”）])\s*"
)


class Privacy:
    """Removes secrets from threads, and remembers passwords so as to remove them everywhere."""

    def __init__(self, keep_out: Iterable[str], tally: Tally) -> None:
        self.tally, self.known, self.keep_out = tally, Values(), Words(keep_out)
        self._cues: set[str] = set()  # words that may announce a secret
        self._odd_words: set[str] = set()  # those that may be part of one
        self._plain_words: set[str] = set()

    def clean(self, threads: Sequence[Sequence[Message]]) -> None:
        """Edit the messages in place."""
        for messages in threads:
            self._clean_thread(messages)
        self.remove_listed(chain.from_iterable(threads))

    def remove_listed(self, messages: Iterable[Message]) -> None:
        """Remove only the words to keep out, and the passwords that have been announced."""
        seen = self._plain_words | self._odd_words | self._cues if self.known else ()
        spellings = set(filter(self.known.may_begin_in, seen))
        for message in messages if spellings or self.keep_out else ():
            if self.keep_out.are_in(message.text) or (
                not spellings.isdisjoint(message.text.split()) and self.known.are_in(message.text)
            ):
                self._remove_listed(message)

    def _clean_thread(self, messages: Sequence[Message]) -> None:
        """Let most messages through unexamined. Words recur, so each is judged only once."""
        listener = announced.Listener(self.known)
        for at, message in enumerate(messages):
            words = message.text.split()
            if self._plain_words.issuperset(words) and not listener.waiting:
                continue
            self._judge(words)
            secrets = [] if self._plain_words.issuperset(words) else [*shapes.find(message.text)]
            if listener.waiting or not self._cues.isdisjoint(words):
                self._remove(message, secrets + listener.hear(message))
                if at and listener.points_back:
                    self._remove(messages[at - 1], list(listener.values_in(messages[at - 1].text)))
            else:
                self._remove(message, secrets)

    def _judge(self, words: list[str]) -> None:
        for word in set(words) - self._plain_words - self._odd_words - self._cues:
            if _CUE.search(plain(word)):
                self._cues.add(word)
            elif _ODD_WORD.search(f"{lower(word)} {word}"):
                self._odd_words.add(word)
            else:
                self._plain_words.add(word)

    def hides(self, name: str) -> bool:
        """Tell whether a name or a title is itself a secret, as a stranger's phone number is."""
        return any(shapes.find(name)) or self.holds_listed(name)

    def holds_listed(self, text: str) -> bool:
        return bool(self._listed_kind(text))

    def _listed_kind(self, text: str) -> str | None:
        if self.keep_out.are_in(text):
            return "words to keep out"
        return announced.PASSWORDS if self.known.are_in(text) else None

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
