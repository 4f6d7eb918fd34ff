"""What `replique.train` is asked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from ...corpus import Corpus
from ...errors import OptionError
from ..core.request import Request, choose


@dataclass(frozen=True, kw_only=True)
class PairsRequest(Request):
    # `from` is "scratch", "starter" or a folder; with None, `train` chooses.
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "seed": 0, "preset": "default", "task": "chat", "objective": "likelihood", "from": None,
    }  # fmt: skip

    read: Callable[[], tuple[Corpus, Corpus | None]]  # the source, and the validation pairs if any

    @property
    def preset(self) -> str:
        return self.options["preset"]

    @property
    def task(self) -> str:
        return self.options["task"]

    @property
    def objective(self) -> str:
        return self.options["objective"]

    @property
    def start_from(self) -> str | None:
        return self.options["from"]

    def __post_init__(self) -> None:
        super().__post_init__()
        choose("preset", self.preset, "default", "word2word", "word2char", "char2char")
        choose("task", self.task, "chat", "translate", "faq")
        choose("objective", self.objective, "likelihood", "adversarial")
        if self.objective == "adversarial" and self.start_from in (None, "scratch"):
            raise OptionError("Adversarial training needs a trained model. Name one with --from.")
