"""A command's standard streams, and one line for whatever goes wrong."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from ..errors import RepliqueError
from ..extras import ADVICE
from ..terminal import tell


class Closed(io.RawIOBase):
    """Stands for a stream that the command was started without. Only using it is an error."""

    def __init__(self, name: str) -> None:
        self.problem = f"Standard {name} is closed. Connect it to a file, a pipe or a terminal."

    def readable(self) -> bool:
        return True

    writable = readable

    def readinto(self, data: Any) -> NoReturn:
        raise RepliqueError(self.problem)

    write = readinto


def run_command(command: Callable[[], object]) -> None:
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(Closed("input")))
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BufferedWriter(Closed("output")))
    sys.stderr = sys.stderr or io.StringIO()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        try:
            command()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # its reader has seen enough
        _fail()
    except RepliqueError as error:
        _fail(error.for_command)
    except ModuleNotFoundError as error:
        _fail(f"This needs {error.name}, which the reply-and-serve install leaves out. {ADVICE}")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(problem: str = "") -> NoReturn:
    if problem:
        tell(f"error: {problem}")
    with suppress(OSError, RepliqueError):  # or Python would flush it again, and fail aloud
        sys.stdout.close()
    sys.exit(1)
