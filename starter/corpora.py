"""What the starter learns from: public chat, and the model-written text in `model-written/`.

Outside text is not copied into this project. A written reply names its message by a hash.
"""

import gzip
import hashlib
import json
import lzma
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from replique.corpus import Message, read
from replique.corpus.pairing import join_turns

WRITTEN = Path(__file__).parent / "model-written"
CHATS = "chitchat", "self_dialogue", "synthetic_persona_chat", "xpersona_en", "xpersona_fr"


def reference(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def written(name: str) -> Iterator[Any]:
    with lzma.open(WRITTEN / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


class Rated(NamedTuple):
    message: str
    history: list[str]
    labels: dict[str, int]  # by reply: 0 is nonsense, 1 sensible, 2 sensible and specific


class Corpora:
    """`folder` holds chat/NAME.jsonl.gz and tatoeba-fra/fra.txt: see docs/starter.md."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def messages(self) -> dict[str, list[list[Message]]]:
        """Each corpus's conversations, message by message."""

        def conversations(name: str) -> list[list[Message]]:
            with gzip.open(self.folder / "chat" / f"{name}.jsonl.gz") as lines:
                return [[Message(**turn) for turn in json.loads(line)["turns"]] for line in lines]

        return {name: conversations(name) for name in CHATS}

    @cached_property
    def chats(self) -> dict[str, list[list[str]]]:
        """The same, turn by turn."""
        return {
            name: [[turn.text for turn in join_turns(messages)] for messages in conversations]
            for name, conversations in self.messages.items()
        }

    @cached_property
    def translations(self) -> list[tuple[str, str]]:
        """(English, French). People type a plain space before a mark, and Tatoeba a narrow one."""
        pairs = read(self.folder / "tatoeba-fra" / "fra.txt").pairs
        return [(pair.prompt, " ".join(pair.reply.split())) for pair in pairs]

    @cached_property
    def referred(self) -> dict[str, str]:
        """Every outside text, by its reference."""
        texts = [turn for chats in self.chats.values() for chat in chats for turn in chat]
        texts += [message.text for chat in self.messages["chitchat"] for message in chat]
        texts += [sentence for pair in self.translations for sentence in pair]
        return {reference(text): text for text in texts}

    def rated(self) -> list[Rated]:
        """Return the model-labelled replies. Any text may be a reference."""

        def text(given: str) -> str:
            return self.referred.get(given, given)

        return [
            Rated(text(message), list(map(text, history)), {text(x): n for x, n in labels.items()})
            for *history, message, labels in written("ratings")
        ]

    def answered(self, language: str) -> list[list[str]]:
        """Return the written conversations, and each outside message with its written reply."""
        answers = [[self.referred[to], reply] for to, reply in written(f"answers-{language}")]
        return answers + list(written(f"conversations-{language}"))
