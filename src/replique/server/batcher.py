"""One thread does all the work, and takes together whatever arrived while it was busy."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from fastapi import Request
from starlette.requests import ClientDisconnect

from .problems import Problem

LONGEST_QUEUE = 256
LARGEST_BATCH = 64
PATIENCE = 0.1  # seconds: a client that has waited longer is first checked to be still there


class _Job(NamedTuple):
    work: tuple[Any, ...]
    item: Any
    request: Request
    arrived: float
    answer: asyncio.Future


class Batcher:
    def __init__(self) -> None:
        self.waiting: list[_Job] = []
        self._thread = ThreadPoolExecutor(1)
        self._runner: asyncio.Task | None = None

    async def submit(
        self, request: Request, item: Any, work: Callable[..., list], *shared: Hashable
    ) -> Any:
        """Return the item's part of `work(items, *shared)`. Like calls are made as one."""
        if len(self.waiting) >= LONGEST_QUEUE:
            raise Problem(503, f"{LONGEST_QUEUE} requests are waiting already. Try again shortly.")
        answer = asyncio.get_running_loop().create_future()
        self.waiting.append(_Job((work, *shared), item, request, time.monotonic(), answer))
        if not self._runner or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        return await answer

    async def _run(self) -> None:
        while self.waiting:
            taken, self.waiting = self.waiting[:LARGEST_BATCH], self.waiting[LARGEST_BATCH:]
            batches = defaultdict(list)
            for job in taken:
                batches[job.work].append(job)
            for batch in batches.values():
                await self._answer([job for job in batch if await _is_wanted(job)])
            if len(taken) + len(self.waiting) > 1:
                await self._linger(len(taken) + len(self.waiting))

    async def _answer(self, jobs: list[_Job]) -> None:
        if not jobs:
            return
        (work, *shared), items = jobs[0].work, [job.item for job in jobs]
        done = asyncio.wrap_future(self._thread.submit(work, items, *shared))
        await asyncio.wait([done])
        for number, job in enumerate(jobs):
            if job.answer.cancelled():
                continue
            if error := done.exception():
                job.answer.set_exception(error)
            else:
                job.answer.set_result(done.result()[number])

    async def _linger(self, expected: int) -> None:
        """Under load, those just answered are about to ask again, and large batches are cheaper."""
        for _ in range(4):
            if len(self.waiting) < min(expected, LARGEST_BATCH):
                await asyncio.sleep(0.001)


async def _is_wanted(job: _Job) -> bool:
    late = time.monotonic() - job.arrived > PATIENCE
    if late and await job.request.is_disconnected() and not job.answer.done():
        job.answer.set_exception(ClientDisconnect())
    return not job.answer.done()
