"""A client's connection, which is closed if the client stalls. Uvicorn would wait for ever."""

import asyncio
from functools import cached_property
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from . import access

STALL_SECONDS = 15.0  # for which a client may neither send its request nor read the answer
GRACE_SECONDS = 30.0  # after SIGTERM


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.app_state = {**self.app_state, "connection": self}  # each request's `state`
        self._moved, self._unsent = self.loop.time(), 0
        self._timer: asyncio.TimerHandle = self.loop.call_later(STALL_SECONDS, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self.app_state = {}
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._moved = self.loop.time()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._moved, self._unsent = self.loop.time(), self.transport.get_write_buffer_size()
        super().on_response_complete()

    def shutdown(self) -> None:
        self.loop.call_later(GRACE_SECONDS, self.transport.abort)
        super().shutdown()

    @cached_property
    def is_own_account(self) -> bool:
        ends: Any = self.client, self.server
        return all(ends) and access.is_own_account(*ends)

    def _check(self) -> None:
        cycle, now = self.cycle, self.loop.time()
        is_ours = cycle and not cycle.response_complete and not self.flow.write_paused
        unsent = self.transport.get_write_buffer_size()
        if (is_ours and (not cycle.more_body or self.flow.read_paused)) or unsent < self._unsent:
            self._moved = now  # it is waiting for us, or reading
        self._unsent, left = unsent, self._moved + STALL_SECONDS - now
        if left > 0:
            self._timer = self.loop.call_later(left, self._check)
        else:
            self.transport.abort()


class Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: Any) -> None:
        """A second Ctrl-C hangs up on everyone, where uvicorn would skip all cleaning up."""
        super().handle_exit(sig, frame)
        if self.force_exit:
            self.force_exit = False
            for connection in list(self.server_state.connections):
                connection.loop.call_soon_threadsafe(connection.transport.abort)
