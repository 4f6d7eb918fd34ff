"""Our own API, and how the server stands up to crowds, bad bodies and stalled clients."""

import asyncio
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from replique.decoding.candidate import Candidate
from replique.server import batcher, changes, completions, reasons, replies, responses, review
from replique.server.problems import Problem

HEAD = b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def connected(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60)


def test_our_own_endpoints(server, animals):
    def post(path, **body):
        return server.client.post(f"/api/{path}", json={"model": "animals", **body}).json()

    answer = post("reply", text="and the owl?", n=3, strategy="beam", attention=True)
    found = animals.candidates("and the owl?", 3, strategy="beam")
    assert [(x["reply"], x["score"]) for x in answer["candidates"]] == [
        (x.reply, x.score) for x in found
    ]
    assert (
        answer["attention"]["weights"]
        == animals.attention("and the owl?", found[0].reply)[2].tolist()
    )
    assert post("suggest", text="and the cow?")["suggestions"] == animals.suggest("and the cow?")
    assert post("score", pairs=[{"text": "a", "reply": "b"}])["log_probs"] == animals.score(
        [("a", "b")]
    )
    assert "no voice" in post("reply", text="a", speaker="Cy")["error"]["message"]
    assert post("reply", text="a", beam=33)["error"]["param"] == "beam"
    assert "/v1/chat/completions" in server.client.get("/openapi.json").json()["paths"]


def test_concurrent_requests_get_what_they_would_alone(server, starter, animal_pairs):
    asked = [{"text": p * (1 + i % 5), "seed": i % 2} for i, (p, _) in enumerate(animal_pairs[:30])]
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(lambda body: server.client.post("/api/reply", json=body).json(), asked)
        assert [x["reply"] for x in answers] == [
            starter.reply(x["text"], seed=x["seed"]) for x in asked
        ]


@pytest.mark.parametrize(
    ("found", "strategy", "words"),
    [
        ([("taught", None)], "pooled", "was taught"),
        ([("found", 0.3)], "pooled", "30%, so nothing fitted well"),
        ([("own", 0.6), ("found", 0.9)], "pooled", "more like its owner"),
        ([("own", None)], "pooled", "spelled much like"),
        ([("generated", None)], "sample", "at random"),
        ([("generated", None)], "mmi", "points back"),
        ([("stock", 0.8)], "sample", "rated best"),  # the starter's guard fell back on its pool
    ],
)
def test_the_reason_is_that_of_the_way_it_was_chosen(found, strategy, words):
    candidates = [Candidate("hi", 0, None, source, confidence) for source, confidence in found]
    assert words in reasons.why(candidates, strategy).reason


def test_bad_and_large_bodies(server):
    def status(content):
        headers = {"Content-Type": "application/json"}
        return server.client.post("/api/reply", content=content, headers=headers).status_code

    assert [status(x) for x in (b"{", b"\xff", b"[" * 100_000, b'{"text": "a", "top_p": NaN}')] == [
        400
    ] * 4
    assert status(b'{"text": "\\ud83d", "model": "\\ud83d"}') < 500
    assert status(b" " * (2**20 + 1)) == status(iter([b" " * 2**19] * 3)) == 413


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (replies.ReplyQuestion, {"text": "a", "history": [0] * 1000}),
        (replies.ScoreQuestion, {"pairs": [{"text": "a", "reply": "b", "history": [0] * 1000}]}),
        (changes.Renaming, {"name": "a"} | dict.fromkeys(map(str, range(1000)))),
        (completions.ChatRequest, {"messages": [0] * 1000, "stop": [0] * 1000}),
        (completions.ChatRequest, {"messages": [{"role": "user", "content": [0] * 1000}]}),
        (responses.ResponseRequest, {"input": [0] * 1000}),
        (responses.ResponseRequest, {"input": [{}] * 10_001}),
        (review.Choices, dict.fromkeys(["me", "skipped", "keep_out"], (0,) * 1000)),
    ],
)
def test_a_long_invalid_body_is_refused_at_its_first_fault(kind, body):
    with pytest.raises(ValidationError) as caught:
        kind(**body)
    assert caught.value.error_count() <= 3


def test_a_long_score_lets_replies_and_short_scores_pass(server, starter):
    pairs = [{"text": "a", "reply": "😀" * 2000}] * 64
    body = json.dumps({"pairs": pairs}, ensure_ascii=False).encode()
    with connected(server) as long:
        long.sendall(HEAD % b"/api/score" + b"Content-Length: %d\r\n\r\n" % len(body) + body)
        for _ in range(3):
            assert server.client.post("/api/reply", json={"text": "Hi"}).status_code == 200
        short = server.client.post("/api/score", json={"pairs": [{"text": "a", "reply": "b"}]})
        assert short.json()["log_probs"] == starter.score([("a", "b")])
        long.setblocking(False)
        with pytest.raises(BlockingIOError):  # it is still being worked on
            long.recv(1)


def test_stalled_connections_are_closed(closed):
    request = HEAD % b"/api/reply" + b"Content-Length: 9\r\n\r\n{"
    connections = [connected(closed) for _ in range(3)]
    for connection, sent in zip(connections, [b"", request[:30], request], strict=True):
        connection.sendall(sent)
    for connection in connections:
        with connection:
            assert connection.recv(1) == b""


def test_sigterm_finishes_a_request_and_nothing_is_logged(serving):
    body = json.dumps({"text": "a private word"}).encode()
    head = HEAD % b"/api/reply" + b"Content-Length: %d\r\n\r\n" % len(body)
    with serving() as server, connected(server) as slow, connected(server) as stalled:
        with connected(server) as gone:
            for connection in (gone, slow, stalled):
                connection.sendall(head + body[:-1])
        server.client.post("/api/reply", json={"text": "a private word", "strategy": "greedy"})
        server.process.terminate()
        slow.sendall(body[-1:])
        assert slow.recv(99).startswith(b"HTTP/1.1 200")
        server.process.send_signal(signal.SIGINT)  # rather than wait for the stalled one
        output = "".join(server.process.communicate())
    assert "private" not in output and "Traceback" not in output


def test_the_queue_batches_refuses_when_full_and_skips_those_who_left(monkeypatch):
    monkeypatch.setattr(batcher, "LONGEST_QUEUE", 4)
    monkeypatch.setattr(batcher, "PATIENCE", -1)
    calls = []

    class Client(int):
        async def is_disconnected(self):
            return self == 1

    def double(items):
        calls.append(items)
        return [2 * item for item in items]

    async def crowd():
        queue = batcher.Batcher()
        asked = (queue.submit(Client(n), n, double) for n in range(5))
        return await asyncio.gather(*asked, return_exceptions=True)

    first, left, *others, last = asyncio.run(crowd())
    assert (calls, first, others) == ([[0, 2, 3]], 0, [4, 6])
    assert (
        isinstance(left, ClientDisconnect) and isinstance(last, Problem) and last.status_code == 503
    )
