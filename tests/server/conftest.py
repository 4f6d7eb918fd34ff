import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import replique

FAILING = """
from replique import api, errors
def train(*given, **options):
    raise errors.TrainingError("The disk is full.")
api.train = train
"""
# As on an Intel Mac: there is no PyTorch, and only the key shows who the owner is.
BY_KEY_ALONE = """
import sys; sys.modules.update(torch=None, numba=None, onnx=None)
from replique.server import access, connection
access.is_own_account = lambda *ends: False
connection.STALL_SECONDS = 3
"""


class Server(NamedTuple):
    url: str
    link: str
    key: str
    process: subprocess.Popen
    client: httpx.Client
    home: Path

    def job(self):
        """Return the job, once it is no longer being worked on."""
        while (job := self.client.get("/api/lesson").json())["stage"] in ("reading", "training"):
            time.sleep(0.05)
        return job

    def upload(self, name, content):
        return self.client.put("/api/uploads", params={"name": name}, content=content)

    def change(self, method, path="/api/lesson", json=None, **query):
        query.setdefault("revision", self.job()["revision"])
        return self.client.request(method, path, params=query, json=json)


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Start a server. `patch` is run first in it, and in the processes that it starts."""
    data = tmp_path_factory.mktemp("data")

    @contextmanager
    def start(*options, home=None, patch=""):
        home = tmp_path_factory.mktemp("taught") if home is None else home
        site, options = (
            tmp_path_factory.mktemp("site"),
            [*options, *["--models", home] * bool(home)],
        )
        (site / "sitecustomize.py").write_text(patch)
        path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        env = os.environ | {"PYTHONPATH": path, "XDG_DATA_HOME": str(data), "REPLIQUE_KEY": ""}
        line = [sys.executable, "-m", "replique", "serve", "--port", "0"]
        with ExitStack() as stack:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([*line, *options], env=env, **pipes))
            stack.callback(process.terminate)
            url = process.stdout.readline().strip()
            link = re.search(r"http\S+", process.stderr.readline() + process.stderr.readline())[0]
            client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
            yield Server(url, link, link.partition("#key=")[2], process, client, home)

    return start


@pytest.fixture(scope="session")
def animals(animal_pairs, tmp_path_factory):
    """A tiny model with two speakers."""
    place = tmp_path_factory.mktemp("models")
    rows = [{"prompt": p, "reply": r, "speaker": "Ann"} for p, r in animal_pairs]
    rows += [{"prompt": p, "reply": "no idea.", "speaker": "Bo"} for p, _ in animal_pairs[:20]]
    (place / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"start_from": "scratch", "epochs": 20, "quiet": True}
    return replique.train(place / "pairs.jsonl", place / "animals", **options)


@pytest.fixture(scope="session")
def starter():
    return replique.load()


@pytest.fixture(scope="session")
def shared(serving, animals):
    with serving("-m", "starter", "-m", animals.path, patch=FAILING) as running:
        running.client.headers["Authorization"] = f"Bearer {running.key}"
        yield running


@pytest.fixture
def server(shared):
    """A server whose training fails, with no job and no taught model."""
    yield shared
    shared.client.delete("/api/lesson")
    for left in shared.home.iterdir():
        shutil.rmtree(left)


@pytest.fixture
def pet(server, animals):
    """The folder of a taught model, which a test may change."""
    return shutil.copytree(animals.path, server.home / "pet")


@pytest.fixture(scope="session")
def closed(serving, animals):
    options = "-m", "starter", "-m", animals.path, "--allow-origin", "HTTP://localhost:3000/"
    with serving(*options, patch=BY_KEY_ALONE) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no other event loop can."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        errors = []
        context.set_default_timeout(90_000)
        context.on("weberror", lambda failure: errors.append(failure.error))
        yield context.new_page()
    assert not errors
