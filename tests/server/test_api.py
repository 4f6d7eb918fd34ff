"""The API as the official client and other programs meet it, on a real server."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from starlette.requests import ClientDisconnect

import replique
from replique.server import batcher
from replique.server.problems import Problem

HELLO = [{"role": "user", "content": "Where were you last night?"}]


@pytest.fixture(scope="module")
def starter():
    return replique.load()


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as made:
        yield made


def test_history_and_parts_give_the_python_reply(client, starter):
    messages = [
        {"role": "system", "content": "You are a pirate."},
        {"role": "user", "content": [{"type": "text", "text": "Hi, Tom."}]},
        {"role": "assistant", "content": "Hello."},
        *HELLO,
    ]
    done = client.chat.completions.create(model="gpt-4o", messages=messages, user="x")
    ChatCompletion.model_validate(done.to_dict(), strict=True)
    expected = starter.reply(HELLO[0]["content"], history=["Hi, Tom.", "Hello."])
    assert (done.model, done.choices[0].message.content) == ("starter", expected)
    assert done.usage.completion_tokens == len(starter.codec.replies.encode(expected))
    assert [model.id for model in client.models.list()] == ["starter", "animals"]


def test_sampling_limits_and_stops(client, starter):
    def ask(**options):
        return client.chat.completions.create(model="starter", messages=HELLO, **options).choices

    options = {"seed": 5, "temperature": 1.2, "top_p": 0.9}
    assert ask(**options)[0].message.content == starter.reply(HELLO[0]["content"], **options)
    assert [choice.index for choice in ask(n=3, temperature=0, seed=-1)] == [0, 1, 2]
    assert len({choice.message.content for choice in ask(n=3, **options)}) == 3

    animal = {"model": "animals", "messages": [{"role": "user", "content": "and the cat?"}]}
    for options, expected in [
        ({"max_tokens": 2}, ("it says", "length")),
        ({"max_completion_tokens": 9999}, ("it says meow!", "stop")),
        ({"stop": ["!", "ays"]}, ("it s", "stop")),
    ]:
        (choice,) = client.chat.completions.create(**animal, **options).choices
        assert (choice.message.content, choice.finish_reason) == expected


def test_a_stream_adds_up_to_the_whole_answer(client):
    asked = {"model": "starter", "messages": HELLO, "n": 2}
    whole = client.chat.completions.create(**asked)
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        for event in stream:
            if event.type == "chunk":
                ChatCompletionChunk.model_validate(event.chunk.to_dict(), strict=True)
        joined = stream.get_final_completion()
    assert [c.message.content for c in joined.choices] == [c.message.content for c in whole.choices]
    assert joined.usage == whole.usage


@pytest.mark.parametrize(
    ("options", "error", "param"),
    [
        ({"n": 17}, openai.BadRequestError, "n"),
        ({"messages": []}, openai.BadRequestError, "messages"),
        ({"messages": [{"role": "system", "content": "x"}]}, openai.BadRequestError, "messages"),
        ({"model": "../animals"}, openai.NotFoundError, "model"),
    ],
)
def test_errors_have_openais_shape(client, options, error, param):
    with pytest.raises(error) as caught:
        client.chat.completions.create(**{"model": "starter", "messages": HELLO, **options})
    assert (caught.value.param, caught.value.type) == (param, "invalid_request_error")


def test_our_own_endpoints(server, model):
    def post(path, **body):
        return server.client.post(f"/api/{path}", json={"model": "animals", **body}).json()

    answer = post("reply", text="and the owl?", n=3, strategy="beam", attention=True)
    found = model.candidates("and the owl?", 3, strategy="beam")
    assert [(x["reply"], x["score"]) for x in answer["candidates"]] == [
        (x.reply, x.score) for x in found
    ]
    assert (
        answer["attention"]["weights"]
        == model.attention("and the owl?", found[0].reply)[2].tolist()
    )
    assert post("suggest", text="and the cow?")["suggestions"] == model.suggest("and the cow?")
    assert post("score", pairs=[{"text": "a", "reply": "b"}])["log_probs"] == model.score(
        [("a", "b")]
    )
    assert "no voice" in post("reply", text="a", speaker="Bo")["error"]["message"]
    assert post("reply", text="a", beam=33)["error"]["param"] == "beam"
    assert "/v1/chat/completions" in server.client.get("/openapi.json").json()["paths"]


def test_concurrent_requests_get_what_they_would_alone(server, starter, animal_pairs):
    asked = [{"text": p * (1 + i % 5), "seed": i % 2} for i, (p, _) in enumerate(animal_pairs[:60])]
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(lambda body: server.client.post("/api/reply", json=body).json(), asked)
        assert [x["reply"] for x in answers] == [
            starter.reply(x["text"], seed=x["seed"]) for x in asked
        ]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost.example.org"}, 403),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused(server, headers, status):
    assert (
        server.client.post("/api/reply", json={"text": "hi"}, headers=headers).status_code == status
    )
    assert server.client.get("/api/lesson", headers=headers).status_code == status


def test_bad_and_large_bodies(server):
    def status(content):
        headers = {"Content-Type": "application/json"}
        return server.client.post("/api/reply", content=content, headers=headers).status_code

    assert [status(x) for x in (b"{", b"\xff", b"[" * 100_000, b'{"text": "a", "top_p": NaN}')] == [
        400
    ] * 4
    assert status(b'{"text": "\\ud83d", "model": "\\ud83d"}') < 500
    assert status(b" " * (2**20 + 1)) == status(iter([b" " * 2**19] * 3)) == 413


def test_a_key_guards_everything_private_and_is_needed_beyond_loopback(serving, command):
    refused = command("serve", "--host", "0.0.0.0")
    assert refused.returncode == 1 and "REPLIQUE_KEY" in refused.stderr
    with serving("--key", "sesame") as server:
        get = server.client.get
        assert [get(x).status_code for x in ("/", "/api/health", "/v1/models", "/api/lesson")] == [
            200,
            200,
            401,
            401,
        ]
        assert get("/v1/models", headers={"Authorization": "Bearer sesam"}).status_code == 401
        assert get("/v1/models", headers={"Authorization": "Bearer sesame"}).status_code == 200
        assert (
            "Cannot listen"
            in command(
                "serve", "--port", server.client.base_url.port, "--models", server.home
            ).stderr
        )


def test_sigterm_finishes_a_request_and_nothing_is_logged(serving):
    body = json.dumps({"text": "a private word"}).encode()
    head = b"POST /api/reply HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with serving() as server:
        address = "127.0.0.1", server.client.base_url.port
        with socket.create_connection(address) as gone, socket.create_connection(address) as slow:
            for connection in (gone, slow):
                connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body) + body[:-1])
            gone.close()
            server.client.post("/api/reply", json={"text": "a private word", "n": 0})
            server.process.terminate()
            slow.sendall(body[-1:])
            assert slow.recv(99).startswith(b"HTTP/1.1 200")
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
