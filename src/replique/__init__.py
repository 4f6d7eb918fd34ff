"""Learn short replies from conversations.

model = replique.train("export.zip", output="me", minutes=5)
replique.load("me").reply("Dinner tonight?")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ModelError, OptionError, RepliqueError, SourceError, TrainingError

if TYPE_CHECKING:
    from . import lm
    from .api import load, pairs, train
    from .evaluation import evaluate
    from .model import Model
    from .rating import tally_sheets, write_sheets
    from .style import compare_styles
    from .text.codec import Prompt

__all__ = [
    "Model", "ModelError", "OptionError", "Prompt", "RepliqueError", "SourceError", "TrainingError",
    "compare_styles", "evaluate", "lm", "load", "pairs", "tally_sheets", "train", "write_sheets",
]  # fmt: skip
_HOMES = {"Model": "model", "Prompt": "text.codec", "evaluate": "evaluation"}
_HOMES |= {"compare_styles": "style", "load": "api", "pairs": "api", "train": "api"}
_HOMES |= {"write_sheets": "rating", "tally_sheets": "rating"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `replique --help` does not wait for NumPy."""
    if name == "lm":
        return import_module(".lm", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'replique' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
