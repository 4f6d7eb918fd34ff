"""The files of an export, for as long as a lesson needs them."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX, LOCK = ".upload-", ".lock"


class Upload:
    """A private folder, locked so that another server can tell if it was left behind."""

    def __init__(self, home: Path) -> None:
        home.mkdir(0o700, parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=home))
        self.files: list[Path] = []
        self._lock = FileLock(self.folder / LOCK)
        self._lock.acquire()

    async def add(self, name: str, pieces: AsyncIterator[bytes]) -> None:
        # Some apps put the chat's title only in the file's name, so what is safe of it stays.
        name = re.sub(r"[^\w .()'&+-]", "_", name)[-60:].strip(". ") or "export"
        while (self.folder / name).exists():
            name = f"{len(self.files)} {name}"
        self.files.append(self.folder / name)
        with self.files[-1].open("wb") as file:
            async for piece in pieces:
                file.write(piece)

    def delete(self) -> None:
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def delete_abandoned(home: Path) -> None:
    """Delete the uploads of servers that were killed."""
    for left in home.glob(f"{PREFIX}*"):
        with suppress(Timeout), FileLock(left / LOCK, blocking=False):
            shutil.rmtree(left, ignore_errors=True)
