"""Teaching on the page: one lesson at a time, from an uploaded export to a model on the shelf."""

import asyncio
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from .. import folder
from .guard import UPLOAD_PATH
from .problems import Problem
from .replies import Strict
from .shelf import Shelf, fresh_name

KEPT_SECONDS = 3600  # an upload that nobody trains on is then deleted
UPLOADS = ".upload-"

router = APIRouter()


class Lesson(BaseModel):
    stage: Literal["off", "empty", "reading", "found", "training", "done", "failed"] = "empty"
    summary: list[str] = []
    people: dict[str, int] = Field(default={}, description="Each one's number of messages.")
    owner: str | None = Field(default=None, description="Where the export tells.")
    progress: float = 0
    curve: list[tuple[float, float, float]] = Field(
        default=[], description="Epoch, training, validation."
    )
    samples: list[tuple[str, str]] = []
    stopping: bool = False
    model: str | None = None
    error: str | None = None


class Plan(Strict):
    me: str | None = Field(default=None, description="One of the lesson's people.")
    minutes: float = Field(ge=0.1, le=240)


class Teacher:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.lesson = shelf, Lesson(stage="empty" if shelf.home else "off")
        self._export: Path | None = None
        self._task: asyncio.Task | None = None
        self._stop = asyncio.Event()
        for left in shelf.home.glob(f"{UPLOADS}*") if shelf.home else []:
            with suppress(Timeout), FileLock(left / ".lock", blocking=False):
                shutil.rmtree(left, ignore_errors=True)  # its server was killed

    async def receive(self, name: str, request: Request) -> None:
        self._expect("empty", "found", "done", "failed")
        self.lesson = Lesson(stage="reading")
        try:
            await self.stop()
            assert self.shelf.home
            self.shelf.home.mkdir(0o700, parents=True, exist_ok=True)
            # Some apps put the chat's title only in the file's name.
            name = re.sub(r"[^\w .()'&+-]", "_", name)[-60:].strip(". ") or "export"
            self._export = Path(tempfile.mkdtemp(prefix=UPLOADS, dir=self.shelf.home), name)
            self._lock = FileLock(self._export.with_name(".lock"))
            self._lock.acquire()
            with self._export.open("wb") as file:
                async for piece in request.stream():
                    file.write(piece)
        except BaseException as error:
            self._discard()
            self.lesson = Lesson()
            if isinstance(error, OSError):
                raise Problem(413, f"The upload cannot be stored: {error.strerror}.") from None
            raise
        self._begin(self._look())

    def start(self, plan: Plan) -> None:
        self._expect("found")
        lesson, home = self.lesson, self.shelf.home
        me = plan.me or lesson.owner
        if lesson.people and me not in lesson.people and (not me or me != lesson.owner):
            raise Problem(400, "Say which of the people you are.", "me")
        assert home and self._export
        taken = {*self.shelf.paths, *(path.name for path in home.iterdir())}
        output = home / fresh_name(
            (me if lesson.people and me else self._export.stem).lower(), taken
        )
        lesson.stage = "training"
        # An owner whom the export itself names may go by several names, and is best left to it.
        job = {
            "me": None if me == lesson.owner or not lesson.people else me,
            "minutes": plan.minutes,
        }
        self._begin(self._learn(output, job))

    async def stop(self) -> None:
        """End whatever is going on. A model that was being trained is saved first."""
        self._stop.set()
        if self._task:
            await asyncio.shield(self._task)
        self._discard()

    async def cancel(self) -> None:
        """Stop the training or, if there is none, forget the lesson."""
        self._expect("empty", "reading", "found", "training", "done", "failed")
        if self.lesson.stage == "training":
            self.lesson.stopping = True
            self._stop.set()
        elif self.lesson.stage == "reading" and (not self._task or self._task.done()):
            raise Problem(409, "An upload is on its way. Close it, or wait for it.")
        else:
            await self.stop()
            self.lesson = Lesson()

    def _expect(self, *stages: str) -> None:
        if self.lesson.stage == "off":
            raise Problem(403, "Teaching is off beyond this computer. Start with --models FOLDER.")
        if self.lesson.stage not in stages:
            raise Problem(409, f"That cannot be done while the lesson is {self.lesson.stage!r}.")

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        self._stop = asyncio.Event()
        self._task = asyncio.create_task(work)

    async def _look(self) -> None:
        lesson, export = self.lesson, self._export
        await self._run(lesson, {})
        if lesson.stage == "reading":
            self._discard()
            self._fail(lesson)

        def expire() -> None:
            if self._export == export and lesson.stage == "found":
                self._discard()
                self.lesson = Lesson()

        asyncio.get_running_loop().call_later(KEPT_SECONDS, expire)

    async def _learn(self, output: Path, job: dict[str, Any]) -> None:
        lesson = self.lesson
        await self._run(lesson, {"output": str(output), **job})
        self._discard()
        if (output / folder.MANIFEST).exists():
            lesson.stage, lesson.model = "done", self.shelf.add(output)
        else:
            self._fail(lesson)

    def _fail(self, lesson: Lesson) -> None:
        cause = "It was stopped before it had learned anything." if self._stop.is_set() else None
        lesson.stage = "failed"
        lesson.error = lesson.error or cause or "It ended unexpectedly, perhaps short of memory."

    async def _run(self, lesson: Lesson, job: dict[str, Any]) -> None:
        line = "-P", "-m", "replique.server.pupil", json.dumps({"export": str(self._export), **job})
        pipe = asyncio.subprocess.PIPE
        pupil = await asyncio.create_subprocess_exec(
            sys.executable, *line, stdin=pipe, stdout=pipe, limit=1 << 24, start_new_session=True
        )
        told = pupil.stdin
        assert told and pupil.stdout
        stopping = asyncio.create_task(self._stop.wait())
        stopping.add_done_callback(lambda _: told.close())
        async for changes in pupil.stdout:
            checked = Lesson(**json.loads(changes))
            for name in checked.model_fields_set:
                setattr(lesson, name, getattr(checked, name))
        await pupil.wait()
        stopping.cancel()

    def _discard(self) -> None:
        if self._export:
            self._lock.release()
            shutil.rmtree(self._export.parent, ignore_errors=True)
            self._export = None


@router.get("/api/lesson")
async def lesson(request: Request) -> Lesson:
    """How far teaching has come."""
    return request.app.state.teacher.lesson


_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.put(UPLOAD_PATH, openapi_extra={"requestBody": {"content": _BYTES}})
async def upload(request: Request, name: Annotated[str, Query(max_length=255)] = "") -> Lesson:
    """Begin a lesson. The body is the export, and `name` what its file was called."""
    await request.app.state.teacher.receive(name, request)
    return request.app.state.teacher.lesson


@router.post("/api/lesson")
async def train(plan: Plan, request: Request) -> Lesson:
    """Train on the export that was found."""
    request.app.state.teacher.start(plan)
    return request.app.state.teacher.lesson


@router.delete("/api/lesson")
async def stop(request: Request) -> Lesson:
    """Stop training and keep the model so far or, at any other stage, forget the lesson."""
    await request.app.state.teacher.cancel()
    return request.app.state.teacher.lesson
