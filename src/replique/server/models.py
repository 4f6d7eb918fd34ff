"""The models that a server offers, by name. A request never gives a path."""

import re
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from fastapi import Request

from .. import folder
from ..errors import RepliqueError
from ..model import Model
from .access import is_owner, locked
from .problems import Problem

LONGEST_NAME = 60
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # on Windows
_NAME = re.compile(r"""(?![. ])[^/\\<>:"|?*]+(?<![. ])""")


class Models:
    """Those named with -m, then those in `home`. The disk is asked, since it may have changed."""

    def __init__(self, paths: Sequence[Path], home: Path | None) -> None:
        self.home = home and home.resolve()
        self._given: dict[str, Path] = {}
        self._loaded: dict[Path, Model] = {}
        for path in dict.fromkeys(map(folder.located, paths)) or [folder.STARTER]:
            # A bad one should not wait for its first request.
            self._loaded[path.resolve()] = Model(path, threads=1)
            self._given[fresh_name(path.resolve().name, self._given)] = path.resolve()
        self._open = {path for path in self._given.values() if path == folder.STARTER.resolve()}

    def paths(self) -> dict[str, Path]:
        """Return each model's folder, the default first."""
        paths = {name: path for name, path in self._given.items() if folder.stamp(path)}
        for manifest in sorted(self.home.glob(f"[!.]*/{folder.MANIFEST}")) if self.home else []:
            if (path := manifest.parent) not in paths.values():
                paths[fresh_name(path.name, paths) if path.name in paths else path.name] = path
        for path in self._loaded.keys() - paths.values():
            del self._loaded[path]
        return paths

    def taught(self) -> dict[str, Path]:
        return {name: path for name, path in self.paths().items() if path.parent == self.home}

    def names(self, request: Request) -> list[str]:
        """Return the names that this request may see."""
        paths = self.paths()
        names = [name for name in paths if paths[name] in self._open or is_owner(request)]
        if paths and not names:
            raise locked()
        return names

    def get(self, request: Request, name: str | None, loosely: bool = False) -> Model:
        paths = self.paths()
        # Many clients always ask for one of OpenAI's own. Any other unknown name is a slip.
        will_do = not name or (loosely and (len(paths) == 1 or name.startswith("gpt-")))
        if will_do and name not in paths:
            name = next(iter(paths), "")
        name = name or ""
        if paths.get(name) not in self._open and not is_owner(request):
            raise locked()  # whether there is such a model or not
        if name not in paths:
            raise missing(name, list(paths))
        model = self.load(paths[name])
        model.name = name
        return model

    def load(self, path: Path) -> Model:
        if path not in self._loaded:
            self._loaded[path] = Model(path, threads=1)
        elif self._loaded[path].is_outdated():
            with suppress(RepliqueError, OSError):  # caught in mid-change: the next request will do
                self._loaded[path] = Model(path, threads=1)
        return self._loaded[path]

    def taken(self) -> set[str]:
        """Return the names that a new model cannot have, without case as on Windows and macOS."""
        assert self.home
        names = [*self.paths(), *(path.name for path in self.home.glob("*"))]
        return set(map(str.casefold, names))

    def place_for(self, name: str, was: str = "") -> Path:
        """Return the folder for a model of this name, which every system must be able to hold."""
        assert self.home
        fits = len(name) <= LONGEST_NAME and name.isprintable() and len(name.encode()) < 256
        if not (fits and _NAME.fullmatch(name)) or DEVICE.fullmatch(name):
            advice = f"Use up to {LONGEST_NAME} letters, digits, spaces and dashes."
            raise Problem(400, f"That cannot be a model's name. {advice}", "name")
        if name.casefold() in self.taken() - {was.casefold()} or (
            name != was and name in self.paths()
        ):
            raise Problem(409, f"The name “{name}” is taken. Choose another.", "name")
        return self.home / name


def missing(name: str, names: list[str]) -> Problem:
    advice = f"Choose among {', '.join(names)}." if names else "Their folders are all gone."
    return Problem(404, f"No model is called {name[:100]!r}. {advice}", "model", "model_not_found")


def fresh_name(wanted: str, taken: Container[str]) -> str:
    """Return a name that is safe in a path or a URL, and that nothing has yet."""
    stem = re.sub(r"[^\w.]+", "-", wanted)[:LONGEST_NAME].strip("-.") or "model"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
