"""Who gets in: by account, by key and by site."""

import os
import socket
import stat
import subprocess
import sys

import httpx
import pytest

from replique.server.access import is_own_account, saved_key

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a socket's account")
PRIVATE = [
    ("POST", "/api/reply", {"model": "animals", "text": "hi"}),
    ("POST", "/api/reply", {"model": "unheard-of", "text": "hi"}),
    ("POST", "/api/suggest", {"model": "animals", "text": "hi"}),
    ("POST", "/api/score", {"model": "animals", "pairs": []}),
    ("POST", "/v1/responses", {"model": "animals", "input": "hi"}),
    ("POST", "/v1/chat/completions", {"model": "animals", "messages": [{"role": "user"}]}),
    ("GET", "/api/models/animals", None),
]


def test_without_the_key_there_is_only_the_starter(closed):
    client, key = closed.client, {"Authorization": f"Bearer {closed.key}"}
    assert client.get("/api/models").json() == ["starter"]
    assert [model["id"] for model in client.get("/v1/models").json()["data"]] == ["starter"]
    assert client.get("/v1/models/animals").status_code == 404
    assert client.post("/api/reply", json={"text": "hi"}).json()["model"] == "starter"
    for method, path, body in PRIVATE:
        assert client.request(method, path, json=body).status_code == 401, path
    assert client.get("/api/models", headers=key).json() == ["starter", "animals"]
    assert client.get("/api/models/animals", headers=key).status_code == 200

    known = ("/v1", "/api/models", "/api/health", *(path for _, path, _ in PRIVATE))
    paths = client.get("/openapi.json").json()["paths"]
    others = [(x, path) for path in paths if not path.startswith(known) for x in paths[path]]
    assert {client.request(*request).status_code for request in others} == {401}


@linux
def test_the_owners_own_programs_need_no_key_but_another_account_does(server):
    assert httpx.get(f"{server.url}/api/models", trust_env=False).json() == ["starter", "animals"]
    if os.geteuid():
        pytest.skip("only root can be another account")
    request = r"GET /api/models/animals HTTP/1.0\r\nHost: localhost\r\n\r\n"
    script = f"exec 3<>/dev/tcp/127.0.0.1/{server.client.base_url.port}; printf '{request}' >&3"
    line = ["bash", "-c", f"{script}; cat <&3"]
    assert b" 200 OK" in subprocess.check_output(line)
    assert b" 401 Unauthorized" in subprocess.check_output(line, user=65534, cwd="/")


@linux
@pytest.mark.parametrize(
    ("host", "asked"), [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")]
)
def test_a_connection_is_ours_only_while_it_is_open(host, asked):
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, 0), family=family)
        client = socket.create_connection((asked, listener.getsockname()[1]))
    except OSError:
        pytest.skip("needs IPv6")
    accepted, peer = listener.accept()
    with listener, accepted:
        ends = peer[:2], accepted.getsockname()[:2]
        assert is_own_account(*ends)
        client.close()
        assert not is_own_account(*ends)


def test_the_key_is_made_once_and_is_private(tmp_path, server, closed):
    assert server.key == closed.key  # of one account
    key = saved_key(tmp_path / "data")
    assert key == saved_key(tmp_path / "data") != server.key and len(key) == 32
    assert stat.S_IMODE((tmp_path / "data/key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost.example.org"}, 403),
        ({"Host": "host.docker.internal:8000"}, 403),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "app://desktop"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_need_the_key(server, headers, status):
    def get(**more):
        request = server.client.build_request("GET", "/api/models")
        del request.headers["Authorization"]
        request.headers.update(headers | more)
        return server.client.send(request)

    assert get().status_code == status and "access-control-allow-origin" not in get().headers
    assert (get(Authorization="Bearer unused").status_code == 200) == (status == 200)
    assert get(Authorization=f"Bearer {server.key}").json() == ["starter", "animals"]


@linux
def test_an_allowed_site_may_chat_but_not_teach(serving, animals, command):
    refused = command("serve", "--allow-origin", "*")
    assert refused.returncode == 1 and "Name one site" in refused.stderr
    with serving("-m", animals.path, "--allow-origin", "app://desktop") as server:
        server.client.headers["Origin"] = "app://desktop"
        assert server.client.get("/api/models/animals").status_code == 200
        assert server.client.get("/api/taught").status_code == 401


def test_a_given_key_guards_everything_and_is_needed_beyond_loopback(serving, command, tmp_path):
    refused = command("serve", "--host", "0.0.0.0")
    assert refused.returncode == 1 and "REPLIQUE_KEY" in refused.stderr
    patch = """
import mimetypes; mimetypes.add_type("text/plain", ".js")  # as some Windows registries say
from replique.server import app; app.is_loopback = lambda host: False  # as if it were open to all
"""
    key = "sesame" * 3
    with serving("--key", key, home=False, patch=patch) as server:
        get, port = server.client.get, server.client.base_url.port
        assert server.link == server.url
        assert get("/page/main.js").headers["Content-Type"].startswith("text/javascript")
        assert {get(path).status_code for path in ("/", "/api/health")} == {200}
        assert {get(path).status_code for path in ("/v1/models", "/api/lesson")} == {401}
        assert get("/v1/models", headers={"Authorization": f"Bearer {key[:-1]}"}).status_code == 401
        server.client.headers["Authorization"] = f"Bearer {key}"
        assert get("/v1/models").status_code == 200
        assert "Teaching is off" in get("/api/lesson").text
        assert server.client.post("/api/forget", json={}).status_code == 403
        assert "Cannot listen" in command("serve", "--port", port, "--models", tmp_path).stderr
