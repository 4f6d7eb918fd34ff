"""Who is asking. Only the server's owner may teach, or reach any model but the starter."""

import os
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

from fastapi import Request
from filelock import FileLock

from .. import folder
from ..errors import RepliqueError
from .problems import Problem

ESTABLISHED = "01"


def saved_key(place: Path) -> str:
    """Return this account's key, which is made once so that its programs need it only once."""
    key = secrets.token_hex(16)
    with suppress(OSError, RepliqueError):  # where nothing can be saved, it lasts for one run
        place.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(place / folder.LOCK):
            if not (place / "key").exists():
                folder.write(place, {"key": key.encode()})
            key = (place / "key").read_text("utf-8").strip() or key
    return key


def is_own_account(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Say whether our own account made a connection from this computer. Only Linux tells."""
    if sys.platform != "linux":
        return False
    family, table = (socket.AF_INET6, "tcp6") if ":" in client[0] else (socket.AF_INET, "tcp")

    def spelled(host: str, port: int, prefix: bytes) -> str:
        words = memoryview(prefix + socket.inet_pton(family, host)).cast("I")
        return "".join(f"{word:08X}" for word in words) + f":{port:04X}"

    # A closed socket is listed as root's. Java's sockets are IPv6 even for an IPv4 address.
    mapped = [("tcp6", bytes(10) + b"\xff\xff")] if table == "tcp" else []
    for name, prefix in [(table, b""), *mapped] * 2:  # a table that is changing may skip a row
        wanted = f" {spelled(*client, prefix)} {spelled(*server, prefix)} {ESTABLISHED} "
        with suppress(OSError), Path("/proc/net", name).open(encoding="ascii") as sockets:
            if row := next((row for row in sockets if wanted in row), None):
                return int(row.split()[7]) == os.geteuid()
    return False


def is_owner(request: Request) -> bool:
    return request.state.has_key or request.state.connection.is_own_account


def locked() -> Problem:
    advice = (
        "This needs the server's key, sent as `Authorization: Bearer KEY`. "
        "`replique serve` prints it, unless it was given one."
    )
    return Problem(401, advice, code="invalid_api_key")


async def may_teach(request: Request) -> None:
    """A site that `--allow-origin` lets in may chat, and no more."""
    if not is_owner(request) or (request.state.is_foreign and not request.state.has_key):
        raise locked()
    if not request.app.state.models.home:
        advice = "Teaching is off beyond this computer. To allow it, serve with --models FOLDER."
        raise Problem(403, advice, code="teaching_is_off")
