"""Every training setting, typed. A TOML file or a dictionary overrides a preset's values."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from .errors import OptionError

Share = Annotated[float, Meta(ge=0, le=0.9)]
Depth = Annotated[int, Meta(ge=1, le=32)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tokens(Settings, frozen=True):
    level: Literal["word", "char", "subword"] = "subword"
    size: Annotated[int, Meta(ge=1, le=200_000)] = 4000
    max_length: Annotated[int, Meta(ge=1, le=4096)] = 64


class Network(Settings, frozen=True):
    cell: Literal["gru", "lstm", "tanh", "relu"] = "gru"
    width: Annotated[int, Meta(ge=8, le=4096, multiple_of=8)] = 256
    encoder_layers: Depth = 3
    decoder_layers: Depth = 3
    two_way: bool = True
    attention: bool = True
    copy: bool = False
    tied: bool = False
    residual: bool = False
    dropout: Share = 0.25
    input_dropout: Share = 0.0


class Context(Settings, frozen=True):
    turns: Annotated[int, Meta(ge=0, le=100)] = 0
    other_side: bool = False
    voices: Annotated[int, Meta(ge=0, le=100_000)] = 256
    dropout: Share = 0.3


class Training(Settings, frozen=True):
    batch_tokens: Annotated[int, Meta(ge=1)] = 1600
    shards: Annotated[int, Meta(ge=1, le=4096)] = 2
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate: Annotated[float, Meta(gt=0)] = 2e-3
    embedding_pace: Annotated[float, Meta(gt=0)] = 1.0
    weight_decay: Annotated[float, Meta(ge=0)] = 0.0
    clip: Annotated[float, Meta(gt=0)] = 1.0
    softmax_words: Annotated[int, Meta(ge=0)] = 0
    reverse: Annotated[float, Meta(ge=0, le=1)] = 0.0
    unprompted: Annotated[float, Meta(ge=0, le=1)] = 0.0
    max_epochs: Annotated[float, Meta(gt=0)] = 30
    validations: Annotated[int, Meta(ge=1, le=1000)] = 20
    patience: Annotated[int, Meta(ge=0)] = 3
    keep: Literal["best", "last"] = "best"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    quantize: bool = True
    added_tokens: Annotated[int, Meta(ge=0, le=200_000)] = 3000
    phrases: Annotated[int, Meta(ge=0)] = 50_000
    stored: Annotated[int, Meta(ge=0)] = 500_000


class Adversary(Settings, frozen=True):
    weight: Annotated[float, Meta(ge=0)] = 0.08
    warm_up: Share = 0.2
    temperature: Annotated[float, Meta(gt=0)] = 0.5
    max_length: Annotated[int, Meta(ge=1, le=4096)] = 24


class Language(Settings, frozen=True):
    kind: Literal["ngram", "window", "rnn"] = "rnn"
    order: Annotated[int, Meta(ge=1, le=100)] = 5
    steps: Annotated[int, Meta(ge=1, le=4096)] = 64


class Decoding(Settings, frozen=True):
    strategy: str = "beam"  # a name in decoding.strategies
    beam: Annotated[int, Meta(ge=1, le=1000)] = 5
    length_penalty: Annotated[float, Meta(ge=0, le=4)] = 0.0
    no_repeat: Annotated[int, Meta(ge=0)] = 3
    max_length: Annotated[int, Meta(ge=1, le=4096)] = 40
    temperature: Annotated[float, Meta(ge=0, le=100)] = 1.0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    seed: Annotated[int, Meta(ge=0)] | None = None
    anti_lm: Annotated[float, Meta(ge=0, le=2)] = 0.35
    anti_lm_decay: Annotated[float, Meta(ge=0, le=1)] = 0.8
    pool: Literal["sample", "beam"] = "sample"
    candidates: Annotated[int, Meta(ge=1, le=1000)] = 4
    pool_temperature: Annotated[float, Meta(gt=0, le=100)] = 0.65
    guidance: Annotated[float, Meta(ge=0, le=10)] = 0.8
    mutual: Annotated[float, Meta(ge=0, le=1)] = 0.88
    length_bonus: Annotated[float, Meta(ge=-100, le=100)] = 0.65
    echo_penalty: Annotated[float, Meta(ge=0, le=100)] = 0.9
    written: Annotated[int, Meta(ge=1, le=1000)] = 3
    style: Annotated[float, Meta(ge=0, le=1)] = 0.05
    decline: Annotated[str, Meta(min_length=1)] = "Sorry, I don't have an answer to that."
    threshold: Annotated[float, Meta(ge=-1, le=1)] | None = None


class Config(Settings, frozen=True):
    prompt: Tokens = Tokens()
    reply: Tokens = Tokens()
    network: Network = Network()
    context: Context = Context()
    training: Training = Training()
    adversary: Adversary = Adversary()
    language: Language = Language()
    decoding: Decoding = Decoding()

    def __post_init__(self) -> None:
        if (self.network.copy or self.network.tied) and not self.shares_tokens:
            raise ValueError(
                "copying and tying need the same level and size in [prompt] and [reply]; "
                "make them equal, or set copy = false and tied = false in [network]"
            )

    @property
    def shares_tokens(self) -> bool:
        return (self.prompt.level, self.prompt.size) == (self.reply.level, self.reply.size)


S = TypeVar("S", bound=Settings)


def changed(settings: S, changes: Mapping[str, Any]) -> S:
    """Return the settings with some values replaced, all of them checked."""
    try:
        return msgspec.convert(_merged(msgspec.to_builtins(settings), changes), type(settings))
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Invalid enum value", "Unknown choice")
        raise OptionError(f"Bad setting: {problem}. See docs/settings.md.") from None


def _merged(
    values: dict[str, Any], changes: Mapping[str, Any], section: str = ""
) -> dict[str, Any]:
    for name, value in changes.items():
        if name not in values:
            close = difflib.get_close_matches(str(name), values, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"Known: {', '.join(values)}."
            raise OptionError(f"Unknown setting `{section}{name}`. {hint}")
        nested = isinstance(values[name], dict) and isinstance(value, Mapping)
        values[name] = _merged(values[name], value, f"{name}.") if nested else value
    return values


def read_changes(source: str | Path | Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Return the settings in a TOML file, or those given as a dictionary."""
    if not isinstance(source, str | Path):
        return source or {}
    try:
        return tomllib.loads(Path(source).read_text("utf-8-sig"))
    except ValueError as error:
        raise OptionError(f"{source} is not TOML in UTF-8: {error}. Mend it and retry.") from None


def with_option(
    changes: Mapping[str, Any], section: str, name: str, value: object
) -> Mapping[str, Any]:
    """Return the changes with one more, which has an option of its own, if that was given."""
    values = changes.get(section, {})
    if value is None or not isinstance(values, Mapping):  # `changed` will say what is wrong
        return changes
    return {**changes, section: {**values, name: value}}
