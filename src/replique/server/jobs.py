"""Teaching on the page: one job at a time, from uploaded exports to a model."""

import asyncio
import json
import secrets
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from .. import folder
from ..errors import TrainingError
from ..extras import need_pytorch
from .models import Models, fresh_name
from .problems import Problem
from .review import App, Choices
from .uploads import Uploads, delete_abandoned

KEPT_SECONDS = 3600  # uploads that nobody touches for so long are deleted
MOST_FILES = 100
UNEXPECTED = "It ended unexpectedly, perhaps short of memory."
# So that Ctrl-C in the terminal reaches only the server, which then stops the job in good order.
_APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class Job(BaseModel):
    stage: Literal["off", "empty", "reading", "found", "training", "done"] = "empty"
    revision: str = Field(
        default_factory=lambda: secrets.token_hex(8),
        description="Changes with the files and the choices. A change must quote it.",
    )
    files: list[str] = []
    choices: Choices = Choices()
    apps: list[App] = []
    summary: list[str] = []
    verdict: str = Field(default="", description="Whether there is enough to learn from.")
    ready: bool = Field(default=False, description="Whether training can start.")
    name: str = Field(default="", description="The model's. Before training, a free one.")
    progress: float = 0
    curve: list[list[float]] = Field(default=[], description="Epoch, training, validation.")
    samples: list[list[str]] = Field(default=[], description="Prompt, reply.")
    stopping: bool = False
    error: str | None = None


class Jobs:
    def __init__(self, models: Models) -> None:
        self.models, self.job = models, Job()
        self._uploads: Uploads | None = None
        self._arriving = 0  # files
        self._turn = asyncio.Lock()  # a change waits for the last one's process to end
        self._task: asyncio.Task | None = None
        self._lock: FileLock | None = None  # the process works while this is held
        self._expiry: asyncio.TimerHandle | None = None
        if models.home:
            delete_abandoned(models.home)

    def current(self) -> Job:
        try:
            need_pytorch()
        except TrainingError as error:
            return Job(stage="off", error=error.for_command)
        if self.job.stage == "done" and self.job.name not in self.models.paths():
            self.job = Job()  # its model has since been renamed or deleted
        return self.job

    async def add(self, name: str, pieces: AsyncIterator[bytes]) -> None:
        need_pytorch()
        self._expect_no_training()
        if len(self.job.files) + self._arriving >= MOST_FILES:
            raise Problem(413, f"That is over {MOST_FILES} files. Zip them first.")
        assert self.models.home
        self._uploads = self._uploads or Uploads(self.models.home)
        self._arriving += 1
        try:
            await self._uploads.add(name, pieces)
            async with self._turn:
                await self._look_again(self.job.choices)
        except OSError as error:
            raise Problem(413, f"The upload cannot be stored: {error.strerror}.") from None
        finally:
            self._arriving -= 1
            if not self.job.files:
                self._discard()

    async def remove(self, name: str, revision: str) -> None:
        async with self._turn:
            self._expect(revision)
            await self._interrupt()  # Windows cannot delete a file that is being read
            if self._uploads:
                self._uploads.remove(name)
            await self._look_again(self.job.choices)

    async def choose(self, choices: Choices, revision: str) -> None:
        async with self._turn:
            self._expect(revision)
            await self._look_again(choices)

    async def start(self, name: str | None, minutes: float, revision: str) -> None:
        async with self._turn:
            self._expect(revision)
            self._expect_no_upload()
            job = self.job
            if not job.ready or job.stage != "found":
                raise Problem(409, job.verdict or "Add an export, and wait until it has been read.")
            output = self.models.place_for((name or job.name).strip())
            output.mkdir(0o700)  # which takes the name
            job.stage, job.name, job.error = "training", output.name, None
            self._begin(self._learn(job, output, minutes))

    async def cancel(self, revision: str | None) -> None:
        """Stop the training or, if there is none, delete the uploads."""
        async with self._turn:
            if revision and revision != self.job.revision:
                raise _outdated()
            if self.job.stage == "training":
                self.job.stopping = True
                self._let_go()
            else:
                self._expect_no_upload()
                await self.close()

    async def close(self) -> None:
        """End whatever is going on. A model that was being trained is saved first."""
        await self._interrupt()
        self._discard()
        self.job = Job()

    def _expect(self, revision: str) -> None:
        if revision != self.job.revision:
            raise _outdated()
        self._expect_no_training()

    def _expect_no_training(self) -> None:
        if self.job.stage == "training":
            raise Problem(409, f"“{self.job.name}” is still learning. Stop it, or wait for it.")

    def _expect_no_upload(self) -> None:
        if self._arriving:
            raise Problem(409, "A file is still being uploaded. Cancel it, or wait for it.")

    async def _look_again(self, choices: Choices) -> None:
        await self._interrupt()
        if not (self._uploads and self._uploads.files):
            self._discard()
            self.job = Job()
            return
        files, apps = [file.name for file in self._uploads.files], self.job.apps
        self.job = Job(stage="reading", files=files, choices=choices, apps=apps, name=self.job.name)
        self._begin(self._look(self.job))

    async def _look(self, job: Job) -> None:
        await self._run(job)
        if not job.verdict:
            job.error = job.error or UNEXPECTED
        owners = (one.name for app in job.apps for one in app.people if one.id == app.me)
        wanted = next(owners, Path(job.files[0]).stem)[:50].lower()
        job.stage, job.name = "found", fresh_name(wanted, self.models.taken())

    async def _learn(self, job: Job, output: Path, minutes: float) -> None:
        await self._run(job, output=str(output), minutes=minutes)
        if (output / folder.MANIFEST).exists():
            self._discard()
            self.job = Job(stage="done", name=job.name, curve=job.curve, samples=job.samples)
            self.job.error = job.error
            return
        shutil.rmtree(output, ignore_errors=True)
        error = job.error or (
            "It was stopped before it had learned." if job.stopping else UNEXPECTED
        )
        if self._uploads and all(file.exists() for file in self._uploads.files):
            job.stage, job.stopping, job.error = "found", False, error
        else:
            self._discard()
            self.job = Job(error=error)

    def _begin(self, work: Coroutine[Any, Any, None]) -> None:
        assert self._uploads
        self._lock = FileLock(self._uploads.folder / ".working")
        self._lock.acquire()
        self._task = asyncio.create_task(work)
        self._expire_in(KEPT_SECONDS)

    def _let_go(self) -> None:
        if self._lock:
            self._lock.release()

    async def _interrupt(self) -> None:
        if self._task and self.job.stage == "reading":
            self._task.cancel()
        self._let_go()
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self, job: Job, **training: object) -> None:
        assert self._uploads and self._lock
        files = list(map(str, self._uploads.files))
        task = {"files": files, "choices": job.choices.model_dump(), "lock": self._lock.lock_file}
        line, pipe = ("-P", "-m", "replique.server.worker"), subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable, *line, stdin=pipe, stdout=pipe, limit=1 << 26, **_APART
            )
        except OSError as error:
            job.error = f"The server cannot start a process: {error.strerror}."
            return self._let_go()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps(task | training).encode())
            process.stdin.close()
            async for changes in process.stdout:
                checked = Job(**json.loads(changes))
                for name in checked.model_fields_set:
                    setattr(job, name, getattr(checked, name))
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.kill()
            raise
        finally:
            await process.wait()
            self._let_go()

    def _expire_in(self, seconds: float) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(seconds, self._expire)

    def _expire(self) -> None:
        if self._arriving or self.job.stage in ("reading", "training"):
            self._expire_in(KEPT_SECONDS / 60)
        elif self._uploads:
            self._discard()
            self.job = Job()

    def _discard(self) -> None:
        if self._uploads and not self._arriving:
            self._uploads.delete()
            self._uploads = None


def _outdated() -> Problem:
    advice = "The exports or the choices were changed elsewhere. Look at them again."
    return Problem(409, advice, code="job_changed")
