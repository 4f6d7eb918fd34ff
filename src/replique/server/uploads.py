"""The files of exports, for as long as a job needs them."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from .models import DEVICE

PREFIX, LOCK = ".upload-", ".lock"


class Uploads:
    """A private folder, locked so that another server can tell if it was left behind."""

    def __init__(self, home: Path) -> None:
        home.mkdir(0o700, parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=home))
        self.files: list[Path] = []  # those that arrived whole
        self._lock = FileLock(self.folder / LOCK)
        self._lock.acquire()

    async def add(self, name: str, pieces: AsyncIterator[bytes]) -> None:
        # Some apps put the chat's title only in the file's name, so what is safe of it stays.
        name = re.sub(r"[^\w .()'&+-]", "_", name)[-60:].strip(". ") or "export"
        names = (f"{number} {name}" if number > 1 else name for number in count(1))
        places = (self.folder / name for name in names if not DEVICE.fullmatch(name))
        path = next(place for place in places if not place.exists())
        try:
            with path.open("wb") as file:
                async for piece in pieces:
                    file.write(piece)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        self.files.append(path)

    def remove(self, name: str) -> None:
        for path in [path for path in self.files if path.name == name]:
            path.unlink(missing_ok=True)
            self.files.remove(path)

    def delete(self) -> None:
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def delete_abandoned(home: Path) -> None:
    """Delete the uploads of servers that were killed."""
    for left in home.glob(f"{PREFIX}*"):
        with suppress(Timeout):
            with FileLock(left / LOCK, blocking=False):
                pass  # Windows cannot delete a lock that is held
            shutil.rmtree(left, ignore_errors=True)
