"""Guarding a run's work: one run to a folder, nothing overwritten, and signals that wait."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .. import folder
from ..errors import RepliqueError
from ..folder import LOCK


def check(output: Path, resume: bool, overwrite: bool) -> None:
    """Refuse an output that holds something, unless told what to do with it."""
    if output.exists() and not output.is_dir():
        raise RepliqueError(f"{output} is a file. Name a folder for the model.")
    held = {path.name for path in output.glob("*") if path.name != LOCK and path.suffix != ".draft"}
    if not held or overwrite or (resume and held & {folder.CHECKPOINT, folder.MANIFEST}):
        return
    if folder.CHECKPOINT in held:
        raise RepliqueError(f"{output} holds an unfinished run. Add --resume, or --overwrite.")
    what = "holds a model" if folder.MANIFEST in held else "is not empty"
    raise RepliqueError(f"{output} {what}. Choose another folder, or add --overwrite.")


@contextmanager
def claimed(output: Path, resume: bool, overwrite: bool) -> Iterator[None]:
    """Hold the folder, which only its owner may read: a model gives away what it learned."""
    if output.is_file():
        check(output, resume, overwrite)
    created = not output.exists()
    output.mkdir(0o700, parents=True, exist_ok=True)
    lock = FileLock(output / LOCK, blocking=False, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise RepliqueError(
            f"Another run is training into {output}. Choose another folder."
        ) from None
    try:
        check(output, resume, overwrite)
        output.chmod(0o700)
        for draft in output.glob(".*.draft"):  # of a run that was killed as it wrote
            draft.unlink()
        yield
    finally:
        with suppress(OSError):  # while it is held, so that nobody locks a file about to vanish
            (output / LOCK).unlink()
        lock.release()
        if created and not any(output.iterdir()):
            output.rmdir()


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, and let the first one act only on leaving."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
