"""Changing models: a reply taught or blocked, and the taught ones renamed, fetched or deleted."""

import asyncio
import io
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from .. import editing, folder
from ..errors import RepliqueError
from .access import may_teach
from .bodies import Strict
from .models import missing

router = APIRouter(prefix="/api", dependencies=[Depends(may_teach)])


class Unwanted(Strict):
    model: str
    text: str = Field(description="A word, a name or a whole reply.")


class Correction(Strict):
    model: str
    text: str = Field(description="The prompt.")
    reply: str


class Forgotten(BaseModel):
    removed: int = Field(description="The number of stored texts that held it.")


class Taught(BaseModel):
    name: str
    created: int = Field(description="Seconds since 1970.")
    sources: list[str] = []


class Renaming(Strict):
    name: str


@router.post("/teach", status_code=204)
async def teach(asked: Correction, request: Request) -> None:
    """From now on, give this reply to this prompt and to those that mean the same."""
    path = request.app.state.models.get(request, asked.model).path
    await asyncio.to_thread(editing.teach, path, asked.text, asked.reply)


@router.post("/forget")
async def forget(asked: Unwanted, request: Request) -> Forgotten:
    """Remove each stored text that holds these words, and never say them."""
    path = request.app.state.models.get(request, asked.model).path
    return Forgotten(removed=await asyncio.to_thread(editing.forget, path, asked.text))


@router.get("/taught")
async def taught(request: Request) -> list[Taught]:
    """The models that were taught on the page, the newest first."""
    found = [_described(*named) for named in request.app.state.models.taught().items()]
    return sorted(found, key=lambda one: -one.created)


def _described(name: str, path: Path) -> Taught:
    described = Taught(name=name, created=0)
    with suppress(RepliqueError, OSError):  # a damaged one is listed too, so as to be deleted
        # The manifest is written again at each correction.
        described.created = int(min(file.stat().st_mtime for file in path.iterdir()))
        described.sources = folder.read_manifest(path).training.get("sources", [])
    return described


def _path(request: Request, name: str) -> Path:
    if name not in (paths := request.app.state.models.taught()):
        raise missing(name, list(paths))
    return paths[name]


@router.patch("/taught/{name}")
async def rename(name: str, asked: Renaming, request: Request) -> Taught:
    """Rename a taught model, and its folder."""
    path = _path(request, name)
    place = request.app.state.models.place_for(asked.name.strip(), was=path.name)
    return _described(place.name, path.rename(place))


@router.delete("/taught/{name}", status_code=204)
async def delete(name: str, request: Request) -> None:
    """Delete a taught model's folder."""
    path = _path(request, name)
    if path.is_symlink():
        path.unlink()
    else:
        shutil.rmtree(path)


@router.get("/taught/{name}/zip", response_class=Response)
async def download(name: str, request: Request) -> Response:
    """A taught model's folder, whole, as a zip."""
    content = await asyncio.to_thread(_zipped, _path(request, name))
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.zip"}
    return Response(content, headers=headers, media_type="application/zip")


def _zipped(path: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for file in sorted(path.glob("[!.]*")):
            archive.write(file, f"{path.name}/{file.name}")
    return content.getvalue()
