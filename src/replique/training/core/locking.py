"""Guarding a run's folder: one run at a time, and nothing overwritten."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ... import folder
from ...errors import TrainingError
from ...folder import LOCK


def check(output: Path, resume: bool, overwrite: bool) -> None:
    """Refuse an output that holds something, unless told what to do with it."""
    if output.exists() and not output.is_dir():
        raise TrainingError(f"{output} is a file. Name a folder for the model.")
    held = {path.name for path in output.glob("*") if path.name != LOCK and path.suffix != ".draft"}
    if not held or overwrite or (resume and held & {folder.CHECKPOINT, folder.MANIFEST}):
        return
    if folder.CHECKPOINT in held:
        raise TrainingError(f"{output} holds an unfinished run. Add --resume, or --overwrite.")
    what = "holds a model" if folder.MANIFEST in held else "is not empty"
    raise TrainingError(f"{output} {what}. Choose another folder, or add --overwrite.")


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
        raise TrainingError(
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
