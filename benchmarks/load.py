"""The server under load from loopback: its speed beside the Python calls, and its endurance."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np

import replique

from .command import header, show
from .yardstick import yardstick

REQUESTS = 100_000
A_CONNECTION = 100  # requests, so that connections come and go too

Call = tuple[str, dict]  # a path and a body


def _chat(prompt: str) -> Call:
    return "/v1/chat/completions", {"messages": [{"role": "user", "content": prompt}]}


async def _ask(port: int, calls: Iterable[Call], clients: int) -> list[float]:
    """Return each request's seconds. Plain sockets keep the clients' own cost out of them."""
    waiting, seconds = iter(calls), []

    async def client() -> None:
        while first := next(waiting, None):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            for path, fields in chain([first], islice(waiting, A_CONNECTION - 1)):
                body, began = json.dumps(fields), time.perf_counter()
                writer.write(
                    f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
                    f"application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                head = await reader.readuntil(b"\r\n\r\n")
                answer = await reader.readexactly(
                    int(re.search(rb"content-length: (\d+)", head)[1])
                )
                seconds.append(time.perf_counter() - began)
                if not head.startswith(b"HTTP/1.1 200"):
                    sys.exit(answer.decode())
            writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return seconds


@contextmanager
def _serving(model: Path | str, work: Path) -> Iterator[tuple[int, int]]:
    """Yield a server's port and process id."""
    options = "-m", model, "--port", "0", "--models", work / "taught"
    line = [sys.executable, "-m", "replique", "serve", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().rpartition(":")[2]), server.pid
        finally:
            server.terminate()


def load(cornell: Path, work: Path) -> None:
    prompts = [prompt for prompt, _ in yardstick(cornell)["test"][::4]]
    model = replique.load(threads=1)
    with _serving("starter", work) as (port, _):

        def timed(some: list[str], clients: int) -> tuple[list[float], float]:
            began = time.perf_counter()
            return asyncio.run(_ask(port, map(_chat, some), clients)), time.perf_counter() - began

        def rows() -> Iterator[list[object]]:
            served, called = timed(prompts[::2], 1)[0], []
            for prompt in prompts[::2]:
                began = time.perf_counter()
                model.reply(prompt)
                called.append(time.perf_counter() - began)
            yield [
                "One client, median ms: HTTP, Python",
                "{:.2f}, {:.2f}".format(*np.median([served, called], 1) * 1e3),
            ]
            began = time.perf_counter()
            model.reply_many(prompts)
            rate = len(prompts) / (time.perf_counter() - began)
            seconds, total = timed(prompts * 2, 32)
            ours = len(seconds) / total
            yield [
                "32 clients, replies a second: HTTP, `reply_many` on one thread",
                f"{ours:.0f}, {rate:.0f} ({ours / rate:.0%})",
            ]
            yield [
                "32 clients, ms: median, 99th percentile",
                "{:.0f}, {:.0f}".format(*np.percentile(seconds, [50, 99]) * 1e3),
            ]

        show(header("", "Measured"), rows())


def endurance(_: Path, work: Path) -> None:
    """A tiny model, so that it is the server that works. No prompt comes twice."""
    pairs = [(f"what comes after {n}?", f"it is {n + 1}") for n in range(200)]
    options = {"start_from": "scratch", "epochs": 5, "quiet": True, "overwrite": True}
    tiny = {"network": {"width": 64}, "decoding": {"strategy": "greedy"}}
    model = replique.train(pairs, work / "tiny", config=tiny, **options)

    def call(number: int) -> Call:
        prompt = f"what comes after {number}?"
        streamed = "/v1/responses", {"input": prompt, "stream": True}
        return [_chat(prompt), streamed, ("/api/reply", {"text": prompt})][number % 3]

    def rows() -> Iterator[list[object]]:
        for done in range(0, REQUESTS, REQUESTS // 5):
            began, numbers = time.perf_counter(), range(done, done + REQUESTS // 5)
            asyncio.run(_ask(port, map(call, numbers), 64))
            rate = len(numbers) / (time.perf_counter() - began)
            kilobytes = int(subprocess.check_output(["ps", "-orss=", str(pid)]))
            yield [f"{numbers.stop:,}", f"{rate:,.0f}", f"{kilobytes / 1024:.1f}"]

    with _serving(model.path, work) as (port, pid):
        show(header("Requests, none failed", "A second", "MB"), rows())
