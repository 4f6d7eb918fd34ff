"""The Teach view in headless Chromium."""

import zipfile
from pathlib import Path

from playwright.sync_api import expect

import replique

ROOT = Path(__file__).parents[2]
ILSE, TOMAS = sorted((ROOT / "examples/sample-export").iterdir())
TELEGRAM = ROOT / "tests/corpus/cases/telegram-single/input.json"
MARKUP = "<img src=x onerror=alert(1)>"
ENDLESS = """
import functools
from replique import api
training = {"patience": 0, "max_epochs": 100_000, "validations": 1000}
api.train = functools.partial(api.train, config={"training": training})
"""


def visit(page, server):
    page.goto(server.link)
    page.get_by_role("link", name="Teach it").click()
    expect(page.locator("#drop")).to_be_visible()


def drop(page, *paths):
    """Drag files in from outside the browser, as the system would."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})


def button(page, name):
    return page.get_by_role("button", name=name)


def test_from_exports_of_two_apps_to_a_chat_across_a_reload_and_a_stop(serving, page, tmp_path):
    export = tmp_path / "chat.txt"
    export.write_text(ILSE.read_text("utf-8").replace("Noa:", f"{MARKUP}:"), "utf-8")
    choices = {"me": [MARKUP, "Ilya"], "keep_out": ["Miso", "rain"]}
    replies = [reply for _, reply in replique.pairs([export, TELEGRAM], **choices)]
    with serving(patch=ENDLESS) as server:
        visit(page, server)
        page.set_input_files("#file", export)
        expect(page.locator("#verdict")).to_contain_text("Say who you are")
        expect(button(page, "Start")).to_be_disabled()
        page.get_by_label("Who are you in WhatsApp").select_option(MARKUP)
        drop(page, TELEGRAM, TOMAS)
        page.get_by_label("Who are you in Telegram").select_option(
            label="Ilya Verhoeven (3 messages)"
        )
        page.get_by_label("Chat with Tomas").uncheck()
        page.get_by_label("Words to keep out").fill("Miso, rain")
        expect(page.locator("#verdict")).to_contain_text(f"{len(replies)} replies to learn")
        page.reload()
        expect(page.get_by_label("Chat with Tomas")).not_to_be_checked()
        expect(page.get_by_label("Words to keep out")).to_have_value("Miso, rain")
        expect(page.get_by_text("A model learns by heart")).to_be_visible()

        page.get_by_label("Name of the model").fill("Noa’s double")
        page.get_by_label("10 minutes").check()
        button(page, "Start").dblclick()
        expect(page.locator("#curve circle").first).to_be_attached()
        assert not list(server.home.rglob("*.txt"))
        assert "still learning" in server.upload("late.txt", b"").text
        page.reload()
        expect(page.locator("#samples .bubble").first).to_be_visible()
        button(page, "Stop").click()
        expect(page.locator("#taught li")).to_contain_text("WhatsApp")
        button(page, "Chat with it").click()
        expect(page.locator("#model")).to_have_value("Noa’s double")
        expect(page.locator("#suggestions button")).to_have_count(3)
        assert page.locator("main img").count() == 0
    (taught,) = server.home.iterdir()
    facts = replique.load(taught).info(replies=True)
    assert facts["owners"] == [MARKUP, "Ilya Verhoeven"]
    stored = {line for row in facts["replies"] for line in row["reply"].split("\n")}
    assert stored and stored <= set("\n".join(replies).split("\n"))
    assert not (taught / "checkpoint.safetensors").exists()


def test_a_tab_cannot_start_on_anothers_upload_and_a_failure_is_told(server, page):
    visit(page, server)
    page.set_input_files("#file", [ILSE, TOMAS])
    expect(button(page, "Start")).to_be_enabled()
    server.upload("pairs.csv", b"prompt,reply\nhi,hello\n")  # as another tab would
    button(page, "Start").click()
    expect(page.locator("#problem")).to_contain_text("changed elsewhere")
    expect(page.locator("#files li")).to_have_count(3)

    button(page, "Start").click()
    expect(page.locator("#failure")).to_have_text("The disk is full.")
    assert [path.name[:7] for path in server.home.iterdir()] == [".upload"]
    button(page, "Delete the uploads").click()
    expect(page.locator("#files li")).to_have_count(0)
    assert not list(server.home.iterdir())


def test_a_large_upload_that_is_lost_cancelled_and_then_read(server, page, tmp_path):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as archive:
        archive.write(ILSE, ILSE.name)
        archive.writestr("video.mp4", bytes(120 << 20))
    visit(page, server)
    page.route("**/api/uploads*", lambda route: route.abort("connectionreset"), times=1)
    page.set_input_files("#file", ILSE)
    expect(page.locator("#problem")).to_contain_text(f"{ILSE.name} did not arrive")

    page.route("**/api/uploads*", lambda route: None, times=1)  # it hangs
    with page.expect_request("**/api/uploads*"):
        page.set_input_files("#file", ILSE)
    expect(page.locator("#sending")).to_contain_text(f"Uploading {ILSE.name}")
    button(page, "Cancel").click()
    expect(page.locator("#sending")).to_be_hidden()

    page.unroute_all()
    drop(page, tmp_path)
    expect(page.locator("#problem")).to_contain_text("That is a folder")
    drop(page, tmp_path / "large.zip")
    page.get_by_label("Who are you").select_option("Noa")
    pairs = len(replique.pairs(ILSE, me="Noa"))
    expect(page.locator("#verdict")).to_contain_text(f"{pairs} replies to learn")
    button(page, "None").click()
    expect(page.locator("#verdict")).to_contain_text("nothing to learn from")
    (tmp_path / "large.zip").unlink()


def test_a_taught_model_is_renamed_downloaded_and_deleted(server, pet, page, tmp_path):
    visit(page, server)
    expect(page.locator("#taught li")).to_contain_text("JSON")
    button(page, "Rename").click()
    for name in ("animals", "Café #1"):
        page.get_by_role("dialog").get_by_role("textbox").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_text("is taken" if name == "animals" else name)).to_be_visible()
    with page.expect_download() as download:
        page.locator("#taught").get_by_text("Download", exact=True).click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert replique.load(tmp_path / "Café #1").reply("and the cow?") == "it says moo!"

    page.locator("#taught").get_by_role("button", name="Chat").click()
    expect(page.get_by_text("Talk with Café #1")).to_be_visible()
    page.get_by_role("link", name="Teach it").click()
    page.locator("#taught").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#taught")).to_be_hidden()
    assert not list(server.home.iterdir())
