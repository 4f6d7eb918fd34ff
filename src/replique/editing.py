"""Changing what a finished model stores, at once and without PyTorch."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from . import folder
from .errors import ModelError, OptionError
from .parallel import cores
from .pool.chooser import starters_chooser
from .pool.listed import Listed
from .pool.memory import Memory
from .pool.storing import bank_of
from .text.codec import OTHERS
from .text.words import wording

LONGEST = 10_000  # characters of a text to teach or to forget
PATIENCE = 10  # seconds to wait for another change to end


class Stored:
    """The texts of a model's folder."""

    def __init__(self, path: Path) -> None:
        self.manifest = folder.read_manifest(path, "seq2seq")
        self.parts = folder.Parts(path, self.manifest)
        self.memory, self.phrases = Memory.of(self.parts), folder.read_phrases(path, self.manifest)

    def texts(self) -> Iterator[dict[str, Any]]:
        for question, reply in self.memory.taught_pairs():
            yield {"reply": reply, "source": "taught", "prompt": question}
        own = Counter(self.memory.own.texts())
        for reply in own:
            yield {"reply": reply, "source": "own"}
        for voice, replies in self.phrases.by_voice.items():
            speaker = {"speaker": voice} if voice else {}
            yield from (
                {"reply": x, "source": "phrase"} | speaker for x in replies if voice or x not in own
            )
        if self.parts.is_starter:
            for name in ("en", "fr", "stock"):
                source = "stock" if name == "stock" else "found"
                texts = dict.fromkeys(starters_chooser().bank(name).texts())
                yield from ({"reply": reply, "source": source} for reply in texts)

    def facts(self, with_texts: bool) -> dict[str, Any]:
        manifest, texts, notes = self.manifest, list(self.texts()), self.memory.notes
        size = sum((self.parts.folder / name).stat().st_size for name in manifest.checksums)
        return {
            "format": manifest.format,
            "megabytes": round(size / 1e6, 1),
            "learned_from": manifest.training.get("sources", []),
            "pairs": manifest.training.get("pairs"),
            "started_from": manifest.training.get("origin"),
            "owners": self.phrases.owners,
            "speakers": [voice for voice in manifest.voices if voice != OTHERS],
            "strategy": manifest.config.decoding.strategy,
            "borrows": notes.borrows,
            "stores": dict(Counter(row["source"] for row in texts)),
            "forgotten": len(notes.forgotten.hashes),
        } | ({"replies": texts} if with_texts else {})

    def remove(self, goes: Callable[[str], bool]) -> None:
        memory = self.memory.without_taught(
            [goes(x) or goes(y) for x, y in self.memory.taught_pairs()]
        )
        own = memory.own[np.flatnonzero([not goes(text) for text in memory.own.texts()])]
        self.memory = replace(memory, own=own)
        self.phrases = folder.Phrases(
            [name for name in self.phrases.owners if not goes(name)],
            {k: [x for x in texts if not goes(x)] for k, texts in self.phrases.by_voice.items()},
        )

    def files(self) -> dict[str, bytes]:
        if self.manifest.config.decoding.strategy == "listed":
            self.memory = self.memory.noting(threshold=Listed(self.memory, cores()).threshold())
        phrases = msgspec.json.encode(self.phrases)
        return {folder.MEMORY: self.memory.serialised(), folder.PHRASES: phrases}


def teach(path: Path, prompt: str, reply: str) -> None:
    prompt, reply = _checked("prompt", prompt), _checked("reply", reply)
    with _changing(path) as stored:
        memory = stored.memory
        if memory.notes.forgotten.is_in(f"{prompt}\n{reply}"):
            raise OptionError(f"{path} was told to forget a word of that. Put it another way.")
        same = [wording(question) == wording(prompt) for question in memory.notes.questions]
        taught = bank_of(starters_chooser().encoder, [(prompt, reply)], memory.notes.foreign)
        stored.memory = memory.without_taught(same).with_taught([prompt], taught)


def forget(path: Path, text: str) -> int:
    """Return the number of stored texts that held it."""
    text = _checked("text", text)
    with _changing(path) as stored:
        before = sum(1 for _ in stored.texts())
        forgotten = stored.memory.notes.forgotten.adding(text)
        stored.memory = stored.memory.noting(forgotten=forgotten)
        stored.remove(forgotten.is_in)
        (path / folder.REPORT).unlink(missing_ok=True)  # it quotes the chats, in pieces too
        return before - sum(1 for _ in stored.texts())


def share(path: Path, output: Path, one_offs: bool) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise OptionError(f"{output} is in use. Name a new folder for the copy.")
    stored = Stored(path)
    if stored.parts.is_starter:
        raise ModelError("Everyone has the starter. Name your own model with -m.")
    own, counts = stored.memory.own, Counter(stored.memory.own.texts())
    own = own[np.flatnonzero([one_offs or counts[text] > 1 for text in own.texts()])]
    # A message's vector tells its gist, so each reply is found only by what it says itself.
    stored.memory = replace(stored.memory, own=own.without_messages())
    stored.phrases.owners = []
    stored.manifest.training.pop("options", None)  # they may name a folder
    parts = {name: stored.parts[name] for name in stored.parts.names()} | stored.files()
    output.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=output.parent, prefix=f".{output.name}."))
    try:
        folder.write_model(draft, stored.manifest, parts)
        draft.replace(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checked(name: str, text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise OptionError(f"The {name} is empty, or is not a string. Give some words.")
    if len(text) > LONGEST:
        raise OptionError(f"The {name} has {len(text):,} characters. Give at most {LONGEST:,}.")
    return text.encode(errors="replace").decode()


@contextmanager
def _changing(path: Path) -> Iterator[Stored]:
    if folder.Parts(path, folder.read_manifest(path, "seq2seq")).is_starter:
        raise ModelError("The starter cannot be changed. Train a model, and name it with -m.")
    try:
        with FileLock(path / folder.LOCK, PATIENCE, mode=0o600):
            if (path / folder.CHECKPOINT).exists():
                raise ModelError(
                    f"{path} holds an unfinished run, which would undo this. Finish it with "
                    f"--resume, or delete its {folder.CHECKPOINT}."
                )
            stored = Stored(path)
            yield stored
            folder.revise(path, stored.manifest, stored.files())
    except Timeout:
        raise ModelError(f"A run is training into {path}. Wait for it to end.") from None
