"""The keywords that public calls pass on, typed so that editors can complete them.

Each set has the fields of the settings that it overrides, and a test keeps them alike.
"""

from collections.abc import Iterable
from datetime import date
from typing import Literal, TypedDict


class UnseededOptions(TypedDict, total=False):
    strategy: Literal["pooled", "mmi", "beam", "greedy", "anti-lm", "sample", "listed"] | str | None
    beam: int | None
    length_penalty: float | None
    no_repeat: int | None
    max_length: int | None
    temperature: float | None
    top_p: float | None
    anti_lm: float | None
    anti_lm_decay: float | None
    pool: Literal["sample", "beam"] | None
    candidates: int | None
    pool_temperature: float | None
    guidance: float | None
    mutual: float | None
    length_bonus: float | None
    echo_penalty: float | None
    written: int | None
    style: float | None
    decline: str | None
    threshold: float | None


class DecodingOptions(UnseededOptions, total=False):
    """The [decoding] settings of docs/settings.md. None leaves the model's own."""

    seed: int | None


class ReplyOptions(DecodingOptions, total=False):
    speaker: str | None


class SelectionOptions(TypedDict, total=False):
    """What to read of a source, as in docs/data.md."""

    me: str | Iterable[str] | None
    threads: str | Iterable[str] | None
    since: str | date | None
    until: str | date | None
    keep_out: str | Iterable[str] | None
    pairing: Literal["adjacent", "disjoint"]


class TrainingOptions(TypedDict, total=False):
    """The [training] settings that apply to any network."""

    shards: int
    optimizer: Literal["adam", "soap"]
    learning_rate: float
    embedding_pace: float
    weight_decay: float
    clip: float
    max_epochs: float
    validations: int
    patience: int
    keep: Literal["best", "last"]
    precision: Literal["auto", "float32", "bfloat16"]
    device: Literal["auto", "cpu", "cuda"]
