"""The exceptions that users see. `RepliqueError` catches them all."""

import re

_SWITCHES = "overwrite|resume"
_KEYWORDS = {"from": "start_from", "as": "speaker", "thread": "threads", "keep-out": "keep_out"}
_SAME = "minutes|epochs|seed|config|preset|task|objective|valid|me|since|until"
_SAME += "|kind|order|level|decline|device"
_OPTION = re.compile(rf"(?<![\w'\"/-])--(?:({_SWITCHES})|({_SAME}|{'|'.join(_KEYWORDS)}))(?![\w-])")


class RepliqueError(Exception):
    """Bad input or a failed run. The message is one line: what, where, and what to do.

    It is written with the command's options, and shown to Python's callers with their keywords.
    """

    @property
    def for_command(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        def keyword(option: re.Match[str]) -> str:
            return f"{option[1]}=True" if option[1] else f"`{_KEYWORDS.get(option[2], option[2])}`"

        return _OPTION.sub(keyword, self.for_command)


class SourceError(RepliqueError):
    """An export, a list of pairs or a text cannot be read, or holds too little to use."""


class ModelError(RepliqueError):
    """A model's folder is missing, damaged, of another kind, or cannot be changed now."""


class OptionError(RepliqueError):
    """An argument or a setting is unknown, out of range, or does not suit the model."""


class TrainingError(RepliqueError):
    """A run cannot start, go on or be resumed."""
