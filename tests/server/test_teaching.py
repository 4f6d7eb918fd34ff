"""Uploads, choices and taught models, through the endpoints that the page calls."""

import socket
import time
from pathlib import Path

import pytest

import replique

SAMPLES = sorted((Path(__file__).parents[2] / "examples/sample-export").iterdir())


def chat(other, *texts):
    """Return a WhatsApp export in which Noa and another take turns."""
    lines = [
        f"13/01/2026, 12:{at:02} - {(other, 'Noa')[at % 2]}: {x}" for at, x in enumerate(texts)
    ]
    return "\n".join(lines).encode()


def uploaded(server):
    return sorted(path.name for path in server.home.glob("*/[!.]*"))


def test_uploads_add_up_and_stay_in_their_folder(server):
    for sample in SAMPLES:
        server.upload("../../chat.txt", sample.read_bytes())
    job = server.job()
    assert job["files"] == ["_.._chat.txt", "2 _.._chat.txt"] == uploaded(server)[::-1]
    assert (job["apps"][0]["me"], job["name"]) == ("Noa", "noa")  # the one who is in both
    assert job["verdict"].startswith(f"{len(replique.pairs(SAMPLES))} replies")

    server.upload("NUL.txt", b"not an export")
    failed = server.job()
    assert not failed["ready"] and failed["error"].startswith("2 NUL.txt")
    assert server.change("POST", json={"minutes": 1}).status_code == 409
    server.change("DELETE", "/api/uploads", name="2 NUL.txt")
    assert server.job()["verdict"] == job["verdict"]
    assert server.change("DELETE").json()["stage"] == "empty" and not list(server.home.iterdir())


def test_choices_are_exact_and_secrets_of_unticked_chats_stay_out(server):
    server.upload("a.txt", chat("Ann", "hi", "hello", "key?", "zq7Rtk29x", "bye", "see you"))
    server.upload("b.txt", chat("Ann Marie", "the password is zq7Rtk29x", "ok", "thanks", "sure"))
    server.upload("log.csv", b"author,date,text\nNoa,2026-01-13 10:00,yo\nN,2026-01-13 10:01,hey\n")
    job = server.job()
    assert [app["me"] for app in job["apps"] if app["name"] == "message log"] == [None]
    assert job["verdict"].startswith("Say who you are") and not job["ready"]

    (marie,) = [x["id"] for app in job["apps"] for x in app["chats"] if "Marie" in x["name"]]
    choices = {"me": [{"app": "message log", "person": "N"}], "skipped": [marie]}
    server.change("PUT", json=choices)
    job = server.job()  # "hello", "see you" and "hey": the log's Noa is someone else
    assert job["verdict"].startswith("3 replies to learn. That is too few") and not job["ready"]
    assert "Replies by: N, Noa" in job["summary"]


def test_a_lost_upload_leaves_the_others_as_they_were(server):
    server.upload("one.txt", SAMPLES[0].read_bytes())
    before = server.job()
    head = f"PUT /api/uploads?name=two.txt HTTP/1.1\r\nAuthorization: Bearer {server.key}\r\n"
    with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as lost:
        lost.sendall(f"{head}Host: localhost\r\nContent-Length: 99\r\n\r\nhalf".encode())
        while uploaded(server) != ["one.txt", "two.txt"]:
            time.sleep(0.01)
        assert "still being uploaded" in server.change("POST", json={"minutes": 1}).text
    while uploaded(server) != ["one.txt"]:
        time.sleep(0.01)
    assert server.job() == before


def test_uploads_are_deleted_after_a_kill_an_hour_or_a_stop(serving):
    with serving() as server:
        server.upload("chat.txt", SAMPLES[0].read_bytes())
        server.job()
        server.process.kill()
    assert uploaded(server) == ["chat.txt"]
    hurried = "from replique.server import jobs; jobs.KEPT_SECONDS = 0.1"
    with serving(home=server.home, patch=hurried) as server:
        assert not list(server.home.iterdir())
        server.upload("chat.txt", SAMPLES[0].read_bytes())
        while server.job()["files"]:
            time.sleep(0.05)
        assert not list(server.home.iterdir())
        server.upload("chat.txt", SAMPLES[0].read_bytes())
    assert not list(server.home.iterdir())


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a\\b", ".hidden", "con", "a:b", "a.", "x" * 61, "a\nb", "STARTER"]
)
def test_a_name_must_be_free_and_fit_any_disk(server, pet, name):
    answer = server.client.patch("/api/taught/pet", json={"name": name})
    assert answer.json()["error"]["param"] == "name" and list(server.home.iterdir()) == [pet]


def test_only_taught_models_can_be_renamed_fetched_or_deleted(server, pet):
    for name in ("starter", "animals", "%2E%2E"):
        assert server.client.delete(f"/api/taught/{name}").status_code == 404
        assert server.client.get(f"/api/taught/{name}/zip").status_code == 404
    assert server.client.patch("/api/taught/pet", json={"name": "Pet"}).json()["name"] == "Pet"
    (server.home / "Pet/model.json").write_text("{")
    assert "damaged" in server.client.get("/api/models/Pet").json()["error"]["message"]
    assert [model["name"] for model in server.client.get("/api/taught").json()] == ["Pet"]
    assert server.client.delete("/api/taught/Pet").status_code == 204
    assert not list(server.home.iterdir())
