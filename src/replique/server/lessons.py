"""Teaching on the page: one lesson at a time, from an uploaded export to a model on the shelf."""

import asyncio
import json
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from .. import folder
from .guard import UPLOAD_PATH
from .problems import Problem
from .replies import Strict
from .shelf import Shelf, fresh_name
from .uploads import Upload, delete_abandoned

KEPT_SECONDS = 3600  # an upload that nobody trains on is then deleted
Part = Annotated[int, Query(ge=1, le=100)]

router = APIRouter()


class Lesson(BaseModel):
    stage: Literal["off", "empty", "reading", "found", "training", "done", "failed"] = "empty"
    summary: list[str] = []
    people: dict[str, int] = Field(default={}, description="Each one's number of messages.")
    owner: str | None = Field(default=None, description="Where the export tells.")
    progress: float = 0
    curve: list[list[float]] = Field(default=[], description="Epoch, training, validation.")
    samples: list[list[str]] = Field(default=[], description="Prompt, reply.")
    stopping: bool = False
    model: str | None = None
    error: str | None = None


class Plan(Strict):
    me: str | None = Field(default=None, description="One of the lesson's people.")
    minutes: float = Field(ge=0.1, le=240)


class Teacher:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.lesson = shelf, Lesson(stage="empty" if shelf.home else "off")
        self._upload: Upload | None = None
        self._task: asyncio.Task | None = None
        self._stop = asyncio.Event()
        if shelf.home:
            delete_abandoned(shelf.home)

    async def receive(self, request: Request, name: str, part: int, parts: int) -> None:
        self._expect("empty", "found", "done", "failed")
        if part > parts or (
            part > 1 and len(self._upload.files if self._upload else []) != part - 1
        ):
            raise Problem(409, f"Part {part} of {parts} is out of turn. Begin again with part 1.")
        self.lesson = Lesson(stage="reading")
        try:
            if part == 1:
                await self.stop()
                assert self.shelf.home
                self._upload = Upload(self.shelf.home)
                asyncio.get_running_loop().call_later(KEPT_SECONDS, self._expire, self._upload)
            assert self._upload
            await self._upload.add(name, request.stream())
        except BaseException as error:
            self._discard()
            self.lesson = Lesson()
            if isinstance(error, OSError):
                raise Problem(413, f"The upload cannot be stored: {error.strerror}.") from None
            raise
        if part == parts:
            self._begin(self._look())
        else:
            self.lesson = Lesson()

    def start(self, plan: Plan) -> None:
        self._expect("found")
        lesson, home = self.lesson, self.shelf.home
        assert home and self._upload
        # An owner whom the export itself names may go by several names, and is best left to it.
        me = plan.me if lesson.people and plan.me != lesson.owner else None
        if lesson.people and me not in lesson.people and (me or not lesson.owner):
            raise Problem(400, "Say which of the people you are.", "me")
        wanted = me or lesson.owner or self._upload.files[0].stem
        name = fresh_name(wanted.lower(), {*self.shelf.paths, *(p.name for p in home.iterdir())})
        lesson.stage = "training"
        self._begin(self._learn(home / name, {"me": me, "minutes": plan.minutes}))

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

    def _expire(self, upload: Upload) -> None:
        if self._upload is upload and self.lesson.stage in ("empty", "found"):
            self._discard()
            self.lesson = Lesson()
        elif self._upload is upload:  # in use
            asyncio.get_running_loop().call_later(60, self._expire, upload)

    async def _look(self) -> None:
        lesson = self.lesson
        await self._run(lesson, {})
        if lesson.stage == "reading":
            self._discard()
            self._fail(lesson)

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
        assert self._upload
        files = list(map(str, self._upload.files))
        line = "-P", "-m", "replique.server.pupil", json.dumps({"files": files, **job})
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
        if self._upload:
            self._upload.delete()
            self._upload = None


@router.get("/api/lesson")
async def lesson(request: Request) -> Lesson:
    """How far teaching has come."""
    return request.app.state.teacher.lesson


_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.put(UPLOAD_PATH, openapi_extra={"requestBody": {"content": _BYTES}})
async def upload(
    request: Request,
    name: Annotated[str, Query(max_length=255)] = "",
    part: Part = 1,
    parts: Part = 1,
) -> Lesson:
    """Begin a lesson. The body is the export's file `name`, which is `part` of its `parts`."""
    await request.app.state.teacher.receive(request, name, part, parts)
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
