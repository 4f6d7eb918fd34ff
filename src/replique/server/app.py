"""The application, and the process that serves it."""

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

from ..errors import RepliqueError
from ..terminal import tell
from . import lessons, openai, problems, replies
from .batcher import Batcher
from .guard import Guard, is_loopback
from .shelf import Shelf

PAGE = Path(__file__).parent / "page"
SHORTEST_KEY = 16
GRACE_SECONDS = 30  # after SIGTERM, for a client that stalls


def application(shelf: Shelf, key: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await app.state.teacher.stop()

    app = FastAPI(
        title="replique",
        version=version("replique"),
        lifespan=lifespan,
        responses=problems.RESPONSES,
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.shelf, app.state.batcher = shelf, Batcher()
    app.state.teacher, app.state.started = lessons.Teacher(shelf), int(time.time())
    for router in (openai.router, replies.router, lessons.router):
        app.include_router(router)
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))
    app.get("/docs", include_in_schema=False)(lambda: FileResponse(PAGE / "docs.html"))
    app.mount("/page", StaticFiles(directory=PAGE))
    problems.handle_all(app)
    app.add_middleware(Guard, key=key)
    return app


def serve(models: Sequence[Path], host: str, port: int, key: str | None, home: Path | None) -> None:
    if is_loopback(host):
        home = home or platformdirs.user_data_path("replique") / "models"
    elif len(key or "") < SHORTEST_KEY:
        raise RepliqueError(
            f"Listening on {host!r} lets other computers in. Set REPLIQUE_KEY or --key to a secret "
            f"of at least {SHORTEST_KEY} characters."
        )
    if key and not (key.isascii() and key.isprintable() and key == key.strip()):
        raise RepliqueError("The key must fit in an HTTP header. Use letters and digits.")
    shelf = Shelf(models, home and home.expanduser())
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise RepliqueError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    config = uvicorn.Config(
        application(shelf, key),
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(address, flush=True)
    tell(f"Serving {', '.join(shelf.paths)}. Open {address} in a browser. Ctrl-C stops it.")
    tell(f"For OpenAI clients, the base URL is {address}/v1")
    uvicorn.Server(config).run([listener])
