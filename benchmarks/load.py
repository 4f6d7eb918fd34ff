"""The server under load from loopback, with the starter, beside the Python calls."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import replique

from .command import header, show
from .yardstick import yardstick

REQUESTS = 2000


async def _ask(port: int, prompts: list[str], clients: int) -> list[float]:
    """Return each request's seconds. Plain sockets keep the clients' own cost out of them."""
    waiting, seconds = iter(prompts), []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for prompt in waiting:
            body = json.dumps(
                {"model": "starter", "messages": [{"role": "user", "content": prompt}]}
            )
            began = time.perf_counter()
            writer.write(
                "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
                f"application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            seconds.append(time.perf_counter() - began)
            if not head.startswith(b"HTTP/1.1 200"):
                sys.exit(answer.decode())
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return seconds


def load(cornell: Path, work: Path, requests: int = REQUESTS) -> None:
    prompts, model = (
        [prompt for prompt, _ in yardstick(cornell)["test"][::4]],
        replique.load(threads=1),
    )
    line = [sys.executable, "-m", "replique", "serve", "--port", "0", "--models", work / "taught"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        port = int(server.stdout.readline().rpartition(":")[2])

        def timed(some: list[str], clients: int) -> tuple[list[float], float]:
            began = time.perf_counter()
            return asyncio.run(_ask(port, some, clients)), time.perf_counter() - began

        def megabytes() -> str:
            return f"{int(subprocess.check_output(['ps', '-orss=', str(server.pid)])) / 1024:.0f}"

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
            sizes = []
            for _ in range(5):
                timed(list(islice(cycle(prompts), requests // 5)), 64)
                sizes.append(megabytes())
            yield [f"MB after each fifth of {requests:,} requests, none failed", ", ".join(sizes)]

        try:
            show(header("", "Measured"), rows())
        finally:
            server.terminate()
