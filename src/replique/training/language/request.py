"""What `replique.lm.train` is asked."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...config import Config, changed
from ...errors import OptionError
from ...language.texts import LEVELS, Letters, read_text
from ...text.ragged import Integers
from ..core.request import Request, choose

VOCABULARY = {"ngram": 200_000, "window": 30_000, "rnn": 30_000}


@dataclass(frozen=True, kw_only=True)
class TextRequest(Request):
    source: str | Path
    valid: str | Path | None
    level: str

    @cached_property
    def config(self) -> Config:
        """The settings that are known before the text is."""
        choose("level", self.level, *LEVELS)
        plain = {
            "network": {"attention": False},
            "language": {"order": 8 if self.level == "char" else 5},
        }
        language = changed(changed(Config(), plain), self.changes).language
        if language.kind == "window" and language.order < 2:
            raise OptionError("A window of order 1 would see nothing. Give --order 2 or more.")
        side = {"level": self.level, "size": VOCABULARY[language.kind]}
        config = changed(changed(Config(), plain | {"reply": side}), self.changes)
        choose("level", config.reply.level, self.level)
        return changed(config, {"prompt": {"level": self.level, "size": config.reply.size}})

    def read(self) -> tuple[Letters, Integers, Integers | None]:
        """Return the vocabulary, the text's stream, and that of the validation text if any."""
        size, text = self.config.reply.size, read_text(self.source)
        vocabulary = LEVELS[self.level].learn(text, size)
        valid = None if self.valid is None else vocabulary.stream(read_text(self.valid))
        return vocabulary, vocabulary.stream(text), valid
