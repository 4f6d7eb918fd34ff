"""How a model turns both sides of a pair into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..config import Config
from .tokenizer import END, TOKENIZERS, Tokenizer

# The voice of everyone but the owner of a chat export. It is learned, and never offered.
OTHERS = "<others>"


class Prompt(NamedTuple):
    """A text to answer, the turns before it (oldest first), and who is to answer."""

    text: str
    history: Sequence[str] = ()
    speaker: str | None = None


@dataclass(frozen=True)
class Codec:
    prompts: Tokenizer
    replies: Tokenizer
    prompt_length: int
    reply_length: int
    turns: int = 0  # of history
    voices: tuple[str, ...] = ()

    @staticmethod
    def learn(config: Config, prompts: list[str], replies: list[str]) -> list[bytes]:
        """Return the serialised tokenizers of both sides."""
        sides = [(config.prompt, prompts), (config.reply, replies)]
        if config.shares_tokens:
            sides = [(config.reply, prompts + replies)]
        learned = [
            TOKENIZERS[side.level].learn(texts, side.size).serialised for side, texts in sides
        ]
        return [learned[0], learned[-1]]

    @staticmethod
    def of(config: Config, serialised: Sequence[bytes], voices: Sequence[str] = ()) -> "Codec":
        replies = TOKENIZERS[config.reply.level](serialised[1])
        prompts = (
            replies if config.shares_tokens else TOKENIZERS[config.prompt.level](serialised[0])
        )
        lengths = config.prompt.max_length, config.reply.max_length
        return Codec(prompts, replies, *lengths, config.context.turns, tuple(voices))

    @cached_property
    def markers(self) -> dict[str | None, int]:
        """The marker that asks for each named voice. They are numbered after the tokens."""
        return {name: len(self.prompts) + number for number, name in enumerate(self.voices)}

    def recent(self, history: Sequence[str]) -> list[str]:
        """Return the earlier turns that the model reads."""
        return [turn for turn in history if turn][-self.turns :] if self.turns else []

    def source(self, prompt: Prompt, marker: int = END) -> list[int]:
        """Return what the encoder reads: the last tokens of the conversation, then a marker.

        END closes each earlier turn. As a marker, it asks for the model's own voice.
        """
        tokens = []
        for turn in (*self.recent(prompt.history), prompt.text):
            # No need to tokenize a whole book.
            tokens += [*self.prompts.encode(turn[-64 * self.prompt_length :]), END]
        return [*tokens[-self.prompt_length - 1 : -1], self.markers.get(prompt.speaker, marker)]

    def spelled(self, source: Sequence[int]) -> list[str]:
        """Return the text of each token of a source."""
        names = [*self.prompts.tokens, *(f"<{name}>" for name in self.voices)]
        return [names[token] for token in source]

    def target(self, text: str) -> list[int]:
        """Return what the decoder writes."""
        return [*self.replies.encode(text), END]
