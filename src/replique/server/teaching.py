"""The endpoints of the Teach page."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from .access import may_teach
from .bodies import Strict
from .guard import UPLOAD_PATH
from .jobs import Job
from .review import Choices

JOB_PATH = "/api/lesson"
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(dependencies=[Depends(may_teach)])


class Plan(Strict):
    name: str | None = Field(default=None, description="For the model. By default, the job's.")
    minutes: float = Field(ge=0.1, le=240)


@router.put(UPLOAD_PATH, openapi_extra={"requestBody": {"content": _BYTES}})
async def upload(request: Request, name: Annotated[str, Query(max_length=255)] = "") -> Job:
    """Add the body to the job, as an export's file called `?name=`."""
    await request.app.state.jobs.add(name, request.stream())
    return request.app.state.jobs.job


@router.delete(UPLOAD_PATH)
async def remove(request: Request, name: str, revision: str) -> Job:
    """Delete the file `?name=` from the job that has `?revision=`."""
    await request.app.state.jobs.remove(name, revision)
    return request.app.state.jobs.job


@router.get(JOB_PATH)
async def job(request: Request) -> Job:
    """How far teaching has come."""
    return request.app.state.jobs.current()


@router.put(JOB_PATH)
async def choose(choices: Choices, request: Request, revision: str) -> Job:
    """Read the exports of `?revision=` again, with these choices."""
    await request.app.state.jobs.choose(choices, revision)
    return request.app.state.jobs.job


@router.post(JOB_PATH)
async def train(plan: Plan, request: Request, revision: str) -> Job:
    """Train on what the job showed at `?revision=`."""
    await request.app.state.jobs.start(plan.name, plan.minutes, revision)
    return request.app.state.jobs.job


@router.delete(JOB_PATH)
async def stop(request: Request, revision: str | None = None) -> Job:
    """Stop training and keep the model so far or, at any other stage, delete the uploads."""
    await request.app.state.jobs.cancel(revision)
    return request.app.state.jobs.job
