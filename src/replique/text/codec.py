"""How a model turns both sides of a pair into tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..config import Config
from .tokenizer import END, TOKENIZERS, Tokenizer


@dataclass(frozen=True)
class Codec:
    prompts: Tokenizer
    replies: Tokenizer
    prompt_length: int
    reply_length: int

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
    def of(config: Config, serialised: Sequence[bytes]) -> "Codec":
        replies = TOKENIZERS[config.reply.level](serialised[1])
        prompts = (
            replies if config.shares_tokens else TOKENIZERS[config.prompt.level](serialised[0])
        )
        return Codec(prompts, replies, config.prompt.max_length, config.reply.max_length)

    @property
    def serialised(self) -> list[bytes]:
        return [self.prompts.serialised, self.replies.serialised]

    def source(self, text: str, marker: int = END) -> list[int]:
        """Return what the encoder reads: the text's end, which a reply answers, then a marker."""
        recent = text[-64 * self.prompt_length :]  # no need to tokenize a whole book
        return [*self.prompts.encode(recent)[-self.prompt_length :], marker]

    def target(self, text: str) -> list[int]:
        """Return what the decoder writes."""
        return [*self.replies.encode(text), END]
