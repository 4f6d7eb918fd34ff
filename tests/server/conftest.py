import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import httpx
import pytest


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    client: httpx.Client
    home: object


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    @contextmanager
    def start(*options, home=None):
        home = home or tmp_path_factory.mktemp("taught")
        line = [
            sys.executable,
            "-m",
            "replique",
            "serve",
            "--port",
            "0",
            "--models",
            home,
            *options,
        ]
        with ExitStack() as stack:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(line, text=True, **pipes))
            stack.callback(process.terminate)
            url = process.stdout.readline().strip()
            client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
            yield Server(url, process, client, home)

    return start


@pytest.fixture(scope="session")
def server(serving, model):
    with serving("-m", "starter", "-m", model.path) as running:
        yield running
