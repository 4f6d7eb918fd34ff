"""The page in headless Chromium, and the lessons behind it."""

import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import replique

SAMPLE = Path(__file__).parents[2] / "examples/sample-export/WhatsApp Chat with Ilse.txt"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.errors, page.requests = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("request", lambda request: page.requests.append(request.url))
        expect.set_options(timeout=40_000)
        yield page
        assert not page.errors


def stage_after(server, *passing):
    while (lesson := server.client.get("/api/lesson").json())["stage"] in passing:
        time.sleep(0.1)
    return lesson


def test_chat_by_keyboard_with_suggestions_and_reasons(server, page):
    page.goto(server.url)
    expect(page.locator("#suggestions button")).to_have_count(3)
    page.keyboard.type(MARKUP + "\n")
    expect(page.locator("#log .bubble")).to_have_text([MARKUP, replique.load().reply(MARKUP)])
    page.get_by_text("Why this reply?").press("Enter")
    expect(page.locator(".heat td").last).to_be_visible()
    assert page.locator("#log img").count() == 0

    page.get_by_label("Model").select_option("animals")
    expect(page.locator("#suggestions button").first).to_contain_text("it says")
    page.locator("#suggestions button").first.press("Enter")
    expect(page.locator("#log .bubble")).to_have_count(2)
    expect(page.locator("#log .mine")).to_contain_text("it says")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /v1/chat/completions")).to_be_visible()
    assert all(url.startswith(server.url) for url in page.requests)


def test_from_an_export_to_a_chat_across_a_reload_and_a_stop(serving, page, tmp_path):
    export = tmp_path / "chat.txt"
    export.write_text(SAMPLE.read_text("utf-8").replace("Noa:", f"{MARKUP}:"), "utf-8")
    with serving("--key", "sesame") as server:
        page.goto(f"{server.url}/#teach")
        page.get_by_label("needs its key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#drop")).to_be_visible()
        page.set_input_files("#file", export)
        page.get_by_label(MARKUP).check()
        page.get_by_label("30 minutes").check()
        page.get_by_role("button", name="Start learning").click()
        expect(page.locator("#curve circle").first).to_be_visible()
        assert not list(server.home.rglob("*.txt"))
        page.reload()
        expect(page.locator("#samples .bubble").first).to_be_visible()
        page.get_by_role("button", name="Stop").click()
        page.get_by_role("button", name="Chat with it").click()
        expect(page.get_by_label("Model")).to_have_value("img-src-x-onerror-alert-1")
        expect(page.locator("#suggestions button")).to_have_count(3)
    (taught,) = server.home.iterdir()
    assert replique.load(taught).phrases.owners == [MARKUP]
    assert not (taught / "checkpoint.safetensors").exists()


def test_uploads_stay_in_their_folder_and_are_always_deleted(serving):
    def upload(content):
        server.client.put("/api/lesson/export", params={"name": "../../a.txt"}, content=content)
        return stage_after(server, "reading")

    with serving() as server:
        failed = upload(b"not an export")
        assert failed["stage"] == "failed" and str(server.home) not in failed["error"]
        assert not list(server.home.iterdir())
        assert server.client.post("/api/lesson", json={"minutes": 1}).status_code == 409

        assert upload(SAMPLE.read_bytes())["people"].keys() == {"Noa", "Ilse"}
        assert server.client.post("/api/lesson", json={"minutes": 1, "me": "Bo"}).status_code == 400
        assert server.client.delete("/api/lesson").json()["stage"] == "empty"
        assert not list(server.home.iterdir())
        for part, path in enumerate(sorted(SAMPLE.parent.iterdir()), 1):
            place = {"name": "chat.txt", "part": part, "parts": 2}
            server.client.put("/api/lesson/export", params=place, content=path.read_bytes())
        assert stage_after(server, "reading")["owner"] == "Noa"  # the one who is in both
        server.process.kill()
    assert len(list(server.home.glob("*/*.txt"))) == 2
    with serving(home=server.home) as server:
        assert not list(server.home.iterdir())
        upload(SAMPLE.read_bytes())
    assert not list(server.home.iterdir())
