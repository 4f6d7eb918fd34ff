"""The models that a server offers, by name. A request never gives a path."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from .. import folder
from ..errors import RepliqueError
from ..model import Model
from .problems import Problem


class Shelf:
    """The first model is the default. `home` holds those that were taught on the page."""

    def __init__(self, paths: Sequence[Path], home: Path | None) -> None:
        self.home = home
        self.paths: dict[str, Path] = {}
        self._loaded: dict[str, Model] = {}
        for path in dict.fromkeys(map(folder.located, paths)) or [folder.STARTER]:
            self.get(self.add(path))  # a bad one should not wait for its first request
        for manifest in sorted(home.glob(f"*/{folder.MANIFEST}")) if home else []:
            if manifest.parent.resolve() not in self.paths.values():
                self.add(manifest.parent)

    def add(self, path: Path) -> str:
        name = fresh_name(path.resolve().name, self.paths)
        self.paths[name] = path.resolve()
        return name

    def get(self, name: str | None) -> Model:
        if name is None or name not in self.paths:
            # Many clients always ask for one of OpenAI's own. Any other unknown name is a slip.
            if name and len(self.paths) > 1 and not name.startswith("gpt-"):
                raise self.missing(name)
            name = next(iter(self.paths))
        if name not in self._loaded:
            self._loaded[name] = Model(self.paths[name], threads=1)
        elif self._loaded[name].is_outdated():
            with suppress(RepliqueError, OSError):  # caught in mid-change: the next request will do
                self._loaded[name] = Model(self.paths[name], threads=1)
        self._loaded[name].name = name
        return self._loaded[name]

    def missing(self, name: str) -> Problem:
        message = f"No model is called {name[:100]!r}. Choose among {', '.join(self.paths)}."
        return Problem(404, message, "model", "model_not_found")


def fresh_name(wanted: str, taken: Container[str]) -> str:
    """Return a name that is safe in a path or a URL, and that nothing has yet."""
    stem = re.sub(r"[^\w.]+", "-", wanted)[:60].strip("-.") or "model"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
