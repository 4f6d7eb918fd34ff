"""A part of a thread, and what its file's path says about it."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from replique.corpus.files import File
from replique.corpus.records import Message

NUMBERED = re.compile(r"message(?:_(\d{1,9}))?\.(?:json|html)")


@dataclass
class Part:
    app: str
    title: str
    folder: str  # the same for all parts of a thread, even in different zips
    number: int
    cutover: bool  # the chat went on as an encrypted one
    may_mark_edits: bool  # Instagram does
    encrypted: bool = False
    zoneless: bool = False  # its times are local
    people: set[str] = field(default_factory=set)
    messages: list[Message] = field(default_factory=list)  # oldest first, notices included
    beside_media: list[Message] = field(default_factory=list)  # captions, or generated sentences

    @classmethod
    def of(cls, file: File, title: str, thread_path: str = "") -> "Part":
        numbered = NUMBERED.fullmatch(file.path.name)
        # The export's own folders are the two above "messages", and the nearer one knows best.
        above = PurePosixPath(str(file.path).rpartition("messages/")[0]).parts[-2:]
        apps = re.findall("instagram|facebook", " ".join(above).lower())
        app = apps[-1] if apps else None
        in_its_folder = numbered and re.search(r"_\w+$", file.path.parent.name)
        if in_its_folder:
            folder = file.path.parent.name
        elif thread_path:
            folder = thread_path.rpartition("/")[2]
        else:
            folder = f"{file.path.parent if numbered else file.path}/{title}"
        return cls(
            app="Instagram" if app == "instagram" else "Messenger",
            title=title,
            folder=folder,
            number=int(numbered[1] or 0) if numbered else 0,
            cutover="e2ee_cutover" in f"{file.path}{thread_path}",
            may_mark_edits=app != "facebook",
        )
