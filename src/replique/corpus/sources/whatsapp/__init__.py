"""WhatsApp's text export, from Android, the iPhone and the web, in any language and region."""

from collections.abc import Iterator

from replique.corpus import line_logs
from replique.corpus.files import File
from replique.corpus.line_logs import Log
from replique.corpus.merging import without_copies
from replique.corpus.records import Tally, Thread
from replique.corpus.sources.whatsapp import headers
from replique.corpus.sources.whatsapp.bodies import Bodies

NAME = "WhatsApp"


def recognise(file: File) -> bool:
    is_copy = file.path.suffix == ".md" and not file.named  # the web adds one to its chat.txt
    return not is_copy and headers.first(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    return without_copies((_thread(file, tally) for file in files), tally)


def _thread(file: File, tally: Tally) -> Thread:
    first, lines = headers.first(file), file.lines()
    assert first
    bodies = Bodies(first, lines)
    log = Log(
        NAME,
        "whatsapp",
        headers=lambda lines: headers.of_lines(lines, first, tally),
        typed=bodies.typed,
        marks_notices=bool(bodies.marks),
    )
    thread = line_logs.read(file, log, tally, lines)
    if bodies.knows_wording:
        thread.may_hold_notices = False
    if not bodies.may_be_iphone:
        thread.owner = None  # on Android, "You" is some contact's name
    elif thread.owner:
        thread.app = "WhatsApp Web"  # where the owner has another name than on the phone
    return thread
