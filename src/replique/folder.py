"""A model's folder: what is in it, and how it is written and read safely."""

import os
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .config import Config
from .errors import ModelError, RepliqueError

FORMAT = 3  # what each version added has a default, so older ones are read as they are
MANIFEST, CHECKPOINT, REPORT = "model.json", "checkpoint.safetensors", "report.html"
WEIGHTS, ENCODER, DECODER = "weights.safetensors", "encoder.onnx", "decoder.onnx"
TOKENIZERS = "prompt.tokenizer", "reply.tokenizer"
PHRASES, MEMORY, LOCK = "phrases.json", "memory.safetensors", ".lock"
# The starter alone has these, and every model's pool uses them.
SENTENCES, PIECES, CHOOSER = "sentences.onnx", "pieces.json", "chooser.onnx"
BANK, LEXICONS = "bank-{}.safetensors", "lexicons.json"
STARTER = Path(__file__).parent / "starter"
KINDS = {
    "seq2seq": ("a reply model", "it with `replique reply` or `replique chat`"),
    "language": ("a language model", "it with `replique lm eval` or `replique lm sample`"),
    "custom": ("a network built from the blocks", "the program that trained it"),
}
RETRY_SECONDS = 0.05, 0.1, 0.25, 0.5, 1, 3

T = TypeVar("T")


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    kind: str = "seq2seq"
    config: Config
    voices: list[str] = []
    training: dict[str, Any]  # how it went, for people and benchmarks to read
    checksums: dict[str, int] = {}  # CRC-32 of each other file

    def file(self, name: str) -> str:
        """Return a part's file. One that has been revised has a number before its name."""
        return next((file for file in self.checksums if file.lstrip("0123456789-") == name), name)


class Phrases(msgspec.Struct):
    """The replies that were written more than once."""

    owners: list[str] = []
    by_voice: dict[str, list[str]] = {}  # the model's own voice is ""


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(text: bytes | str, kind: type[T], path: Path) -> T:
    """Parse stored JSON, looking first at its format version, which decides what follows."""
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise ModelError(
                f"{path} has format {version}, and this replique reads up to {FORMAT}. "
                "Upgrade replique to open it."
            )
        return msgspec.json.decode(text, type=kind)
    except ValueError as error:
        raise damaged(path, str(error)) from None


def damaged(path: Path, cause: str) -> RepliqueError:
    return ModelError(f"{path} is damaged ({cause}). Restore it from a copy, or train again.")


def located(model: str | Path | None) -> Path:
    """Return a model's folder. With no name, or as "starter" where no folder is called so, ours."""
    if model is None or (str(model) == "starter" and not Path("starter", MANIFEST).exists()):
        return STARTER
    return Path(model).expanduser()


def read_manifest(folder: Path, kind: str | None = None) -> Manifest:
    if (folder / MANIFEST).is_file():
        manifest = decode_versioned((folder / MANIFEST).read_bytes(), Manifest, folder / MANIFEST)
        if kind and manifest.kind != kind:
            what, use = KINDS.get(manifest.kind, KINDS["custom"])
            raise ModelError(f"{folder} holds {what}, not {KINDS[kind][0]}. Use {use}.")
        return manifest
    if (folder / CHECKPOINT).is_file():
        raise ModelError(
            f"Training in {folder} has not finished. Wait for it, or run it again with --resume."
        )
    command = {"seq2seq": "replique train", "language": "replique lm train"}.get(
        kind or "", "train"
    )
    raise ModelError(f"No model in {folder}. Train one: {command} SOURCE -o {folder}")


def read_part(folder: Path, manifest: Manifest, name: str) -> bytes:
    name = manifest.file(name)
    if not (folder / name).is_file():
        raise damaged(folder, f"{name} is missing")
    content = (folder / name).read_bytes()
    if zlib.crc32(content) != manifest.checksums.get(name):
        raise damaged(folder / name, "its checksum is wrong")
    return content


class Parts:
    """A model's files by name, each read and checked when it is asked for."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self.is_starter = CHOOSER in manifest.checksums  # or a copy of it

    def names(self) -> list[str]:
        return [file.lstrip("0123456789-") for file in self.manifest.checksums]

    def __contains__(self, name: str) -> bool:
        return self.manifest.file(name) in self.manifest.checksums

    def __getitem__(self, name: str) -> bytes:
        return read_part(self.folder, self.manifest, name)


def read_phrases(folder: Path, manifest: Manifest) -> Phrases:
    if PHRASES not in Parts(folder, manifest):
        return Phrases()
    return msgspec.json.decode(read_part(folder, manifest, PHRASES), type=Phrases)


def write_model(
    folder: Path, manifest: Manifest, parts: Mapping[str, bytes], report: bytes | None = None
) -> None:
    stale = {*TOKENIZERS, ENCODER, DECODER, PHRASES, MEMORY, REPORT}
    with suppress(RepliqueError):
        stale |= read_manifest(folder).checksums.keys()
    manifest.format = FORMAT
    manifest.checksums = {name: zlib.crc32(content) for name, content in parts.items()}
    files = {**parts, **({REPORT: report} if report else {})}
    write(folder, files | {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))})
    for path in folder.iterdir():
        if path.name in stale - files.keys():  # an overwritten model's would still quote its data
            remove(path)


def revise(folder: Path, manifest: Manifest, parts: Mapping[str, bytes]) -> None:
    """Replace some parts all at once. They go under new names, which the manifest then turns to."""
    number, manifest.format = time.time_ns(), FORMAT
    for name, content in parts.items():
        manifest.checksums.pop(manifest.file(name), None)
        manifest.checksums[f"{number}-{name}"] = zlib.crc32(content)
    files = {f"{number}-{name}": content for name, content in parts.items()}
    write(folder, files | {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}, "retry")
    for path in folder.iterdir():
        if path.name.lstrip("0123456789-") in parts and path.name not in files:
            remove(path)


def stamp(folder: Path) -> tuple[int, int] | None:
    """Return something that changes whenever the model does."""
    with suppress(OSError):
        status = (folder / MANIFEST).stat()
        return status.st_ino, status.st_mtime_ns
    return None


def write(
    folder: Path, files: Mapping[str, bytes], advice: str = "run again with --resume"
) -> None:
    """Write files for their owner alone. None replaces an old one until all are on the disk."""
    drafts = {name: folder / f".{name}.draft" for name in files}
    try:
        for name, draft in drafts.items():
            with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(files[name])
                file.flush()
                os.fsync(file.fileno())
        for name, draft in drafts.items():
            _patiently(partial(draft.replace, folder / name))
    except OSError as error:
        raise ModelError(
            f"Cannot write in {folder}: {error.strerror}. Mend that, then {advice}."
        ) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    _patiently(partial(path.unlink, missing_ok=True))


def _patiently(change: Callable[[], object]) -> None:
    """On Windows a virus scanner holds a new file for a moment, and then nothing can change it."""
    for pause in RETRY_SECONDS:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    change()
