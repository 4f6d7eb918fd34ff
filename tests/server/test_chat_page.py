"""The Chat and API views in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

import replique

MARKUP = "<img src=x onerror=alert(1)>"


def visit(page, address, model=None):
    page.goto(address)
    expect(page.locator("#suggestions button")).to_have_count(3)
    if model:
        page.locator("#model").select_option(model)
        expect(page.locator("#suggestions")).to_contain_text("it says")


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def bubbles(page):
    return page.locator("#log .bubble")


def test_a_reply_with_its_reasons_survives_a_reload_and_the_api_page(server, page, starter):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, server.link)
    page.keyboard.type(MARKUP + "\n")
    said = [MARKUP, starter.reply(MARKUP)]
    expect(bubbles(page)).to_have_text(said)
    page.reload()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /v1/responses")).to_be_visible()
    page.get_by_role("link", name="Chat", exact=True).click()
    expect(bubbles(page)).to_have_text(said)

    page.get_by_text("Why this reply?").press("Enter")
    expect(page.locator(".why dl")).to_contain_text("rated best for making sense")
    expect(page.locator(".scores")).to_be_hidden()
    page.get_by_text("Show the numbers").click()
    expect(page.locator(".heat td").last).to_be_visible()
    say(page, "Why?")
    expect(bubbles(page).last).to_have_text(starter.reply("Why?", said))
    assert page.locator("#log img").count() == 0
    assert all(url.startswith(server.url) and server.key not in url for url in asked)

    page.get_by_role("button", name="Correct").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("“starter” cannot be changed")


def test_speakers_and_who_answered(server, page):
    visit(page, server.link, "animals")
    page.get_by_label("Speaker").select_option("Bo")
    say(page, "and the cat?")
    expect(bubbles(page).last).to_have_text("no idea.")
    page.get_by_label("Speaker").select_option("Ann")
    say(page, "and the cat?")
    expect(bubbles(page).last).to_have_text("it says meow!")
    expect(page.locator(".author")).to_have_text(["animals, as Bo", "animals, as Ann"])


def test_correcting_blocking_and_a_folder_deleted_by_hand(server, pet, page):
    visit(page, server.link, "pet")
    say(page, "and the cat?")
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("it purrs")
    page.keyboard.press("Enter")
    expect(bubbles(page).last).to_have_text("it purrs")
    assert replique.load(pet).reply("and the cat?") == "it purrs"

    page.get_by_role("button", name="Block").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("purrs")
    page.keyboard.press("Enter")
    expect(bubbles(page).last).to_have_text("it says meow!")
    assert replique.load(pet).info()["forgotten"] == 1

    shutil.rmtree(pet)
    say(page, "and the dog?")
    expect(page.locator(".failed")).to_contain_text("No model is called 'pet'")
    page.reload()
    expect(page.get_by_role("alert")).to_have_text("“pet” is no longer there.")
    expect(page.locator("#model option")).to_have_text(["starter", "animals"])


def test_a_slow_server(server, page):
    visit(page, server.link, "animals")
    held = []
    page.route("**/api/reply", lambda route: held.append(route), times=1)
    page.locator("#suggestions button").first.dblclick()
    expect(page.get_by_label("Waiting for the reply")).to_be_visible()
    expect(page.locator("#log .mine")).to_have_count(1)

    page.get_by_role("button", name="New chat").click()
    say(page, "and the owl?")
    expect(bubbles(page)).to_have_text(["and the owl?", "it says hoot!"])
    with page.expect_event("requestfinished", lambda request: request == held[0].request):
        held[0].continue_()
    say(page, "and the cow?")
    expect(bubbles(page)).to_have_text(
        ["and the owl?", "it says hoot!", "and the cow?", "it says moo!"]
    )

    page.unroute("**/api/reply")
    page.locator("#suggestions button").first.dblclick(delay=100)  # now it is quick
    expect(page.locator(".answered")).to_have_count(3)
    expect(page.locator("#log .mine")).to_have_count(3)

    page.route("**/api/reply", lambda route: None)
    with page.expect_request("**/api/reply"):
        say(page, "and the dog?")
    page.get_by_role("link", name="API").click()
    expect(page.locator("pre")).to_have_count(2)
    page.unroute_all()
    page.get_by_role("link", name="Chat", exact=True).click()
    expect(bubbles(page).last).to_have_text("it says woof!")  # it is asked again


def test_an_absent_server(serving, page, starter):
    with serving() as server:
        visit(page, server.link)
    say(page, "Dinner?")
    expect(page.locator(".failed")).to_contain_text("Not delivered. The server does not answer.")
    with serving("--port", str(server.client.base_url.port)):
        page.get_by_role("button", name="Send again").dblclick()
        expect(bubbles(page)).to_have_text(["Dinner?", starter.reply("Dinner?")])


def test_on_a_phone_a_long_paste_keeps_its_end_and_the_reply_stays_in_view(server, page):
    page.set_viewport_size({"width": 390, "height": 720})
    visit(page, server.link)
    with page.expect_request("**/api/reply") as sent:
        say(page, "and so on " * 5000 + "\nAre you coming?")
    assert sent.value.post_data_json["text"].endswith("so on \nAre you coming?")
    expect(page.get_by_text("Only the end was sent")).to_be_visible()
    for count in (1, 2):
        expect(page.locator(".answered")).to_have_count(count)
        expect(page.locator("#suggestions button")).to_have_count(3)
        expect(page.locator(".remark").last).to_be_in_viewport(ratio=0.9)
        page.locator("#suggestions button").last.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_printed_link_needs_no_step_and_a_wrong_key_is_told(closed, page):
    visit(page, closed.url)
    expect(page.locator("#model option")).to_have_text(["starter"])
    page.get_by_role("link", name="Teach it").click()
    for wrong in ("sesame", "clé 🔑"):
        page.get_by_label("key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("That is not the key")
        page.keyboard.press("Escape")
        expect(page.locator("#problem")).to_contain_text("needs the server’s key")
        page.reload()
    page.get_by_label("key").fill(closed.key)
    page.keyboard.press("Enter")
    expect(page.locator("#failure")).to_contain_text("PyTorch")  # which this server lacks
    expect(page.locator("#drop")).to_be_hidden()

    page.evaluate("localStorage.clear()")
    visit(page, closed.link)
    expect(page.locator("#model option")).to_have_text(["starter", "animals"])
    assert closed.key not in page.url


def test_the_snippets_run_as_they_are_copied(closed, page, starter):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, closed.link)
    page.get_by_role("link", name="API").click()
    outputs = []
    for line in (["sh", "-c"], [sys.executable, "-c"]):
        page.get_by_role("button", name="Copy", exact=True).first.click()
        expect(page.get_by_text("Copied")).to_have_count(len(outputs) + 1)
        code = page.evaluate("navigator.clipboard.readText()")
        assert closed.key in code
        outputs.append(subprocess.check_output([*line, code], env=os.environ | {"no_proxy": "*"}))
    expected = starter.reply("Dinner tonight?")
    assert json.loads(outputs[0])["reply"] == outputs[1].decode().strip() == expected


def test_a_client_on_another_site_needs_the_key_or_to_be_allowed(closed, page):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    def status(model, **headers):
        script = """([url, headers, body]) => fetch(url, {method: "POST", headers, body})
            .then((response) => response.status, () => "blocked")"""
        headers |= {"Content-Type": "application/json", "X-Stainless-Lang": "js"}
        body = json.dumps({"model": model, "input": "Hi"})
        return page.evaluate(script, [f"{closed.url}/v1/responses", headers, body])

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}")
        site.shutdown()
    assert status("starter") == "blocked"
    assert status("starter", Authorization="Bearer unused") == 401
    assert status("animals", Authorization=f"Bearer {closed.key}") == 200

    preflight = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "POST"}
    assert closed.client.options("/v1/responses", headers=preflight).status_code == 200
