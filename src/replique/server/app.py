"""The application, and the process that serves it."""

import mimetypes
import re
import socket
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import platformdirs
import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from ..errors import OptionError
from ..terminal import tell
from . import changes, completions, openai, problems, replies, responses, teaching
from .access import saved_key
from .batcher import Batcher
from .connection import Connection, Server
from .guard import Guard, Policy, is_loopback
from .jobs import Jobs
from .models import Models

PAGE = Path(__file__).parent / "page"
SHORTEST_KEY = 16
TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".html": "text/html",
}


def application(models: Models, policy: Policy) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await app.state.jobs.close()

    app = FastAPI(
        title="replique",
        version=version("replique"),
        lifespan=lifespan,
        responses=problems.RESPONSES,
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    state = app.state
    state.models, state.jobs, state.started = models, Jobs(models), int(time.time())
    state.batcher, state.scorer, state.conversations = Batcher(), Batcher(), {}
    for part in (completions, responses, openai, replies, changes, teaching):
        app.include_router(part.router)
    for suffix, kind in TYPES.items():  # Windows' registry may say text/plain, which is not run
        mimetypes.add_type(kind, suffix)
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))
    app.get("/docs", include_in_schema=False)(lambda: FileResponse(PAGE / "docs.html"))
    app.mount("/page", StaticFiles(directory=PAGE))
    problems.handle_all(app)
    app.add_middleware(Guard, policy=policy)
    return app


def serve(
    paths: Sequence[Path],
    host: str,
    port: int,
    key: str | None,
    origins: Sequence[str],
    home: Path | None,
) -> None:
    data, sites = platformdirs.user_data_path("replique"), frozenset(map(_origin, origins))
    if is_loopback(host):
        home = home or data / "models"
    elif len(key or "") < SHORTEST_KEY:
        raise OptionError(
            f"Listening on {host!r} lets other computers in. Set REPLIQUE_KEY or --key to a secret "
            f"of at least {SHORTEST_KEY} characters."
        )
    if key and not (key.isascii() and key.isprintable() and key == key.strip()):
        raise OptionError("The key must fit in an HTTP header. Use letters and digits.")
    models = Models(paths, home and home.expanduser())
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise OptionError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    policy = Policy(key or saved_key(data), bool(key), sites)
    config = uvicorn.Config(
        application(models, policy),
        http=Connection,
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        ws="none",
    )
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    link, secret = (address, "yours") if key else (f"{address}/#key={policy.key}", policy.key)
    print(address, flush=True)
    tell(f"Serving {', '.join(models.paths())}. Ctrl-C stops it.")
    tell(f"Open {link} in a browser.")
    tell(f"For OpenAI clients, the base URL is {address}/v1 and the API key is {secret}")
    Server(config).run([listener])


def _origin(given: str) -> str:
    """Return a site as a browser names it."""
    origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", given.lower().rstrip("/"))
    if not re.fullmatch(r"[a-z][\w+.-]*://[^/\s*]+", origin):
        raise OptionError(
            f"--allow-origin is {given!r}. Name one site without a path, as http://localhost:3000."
        )
    return origin
