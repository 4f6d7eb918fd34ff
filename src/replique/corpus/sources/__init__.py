"""One module for each format. A source has three names:

NAME                 what the summary calls it
recognise(file)      whether a file is in this format, judging by `file.head`
read(files, tally)   yields threads, dialogues or lists of ready-made pairs
"""

from collections import defaultdict
from types import ModuleType

from replique.corpus import workbooks
from replique.corpus.files import File
from replique.corpus.records import Tally
from replique.corpus.sources import (
    aligned,
    bare_tables,
    cornell,
    dailydialog,
    discord,
    google_chat,
    imazing,
    imessage,
    json_logs,
    json_pairs,
    kakaotalk,
    line,
    messenger,
    signal,
    slack,
    sms,
    tables,
    telegram,
    unread,
    whatsapp,
)
from replique.errors import SourceError

# The first that recognises a file reads it.
EXPORTS = (
    *(cornell, google_chat, messenger, telegram, discord, slack, sms, imazing),
    *(signal, imessage, line, kakaotalk, whatsapp),
)
DATA_SETS = (json_logs, json_pairs, dailydialog, tables)
LAST_RESORTS = (bare_tables, aligned)  # much text looks like these

Known = list[tuple[ModuleType, File]]


def recognise(places: dict[str, list[File]], tally: Tally) -> dict[ModuleType, list[File]]:
    """Sort the files of each place that the user named by their source."""
    found: dict[ModuleType, list[File]] = defaultdict(list)
    fruitless = []
    for place, listed in places.items():
        files, known = _sort(listed)
        if not known and len(files) == 1 and files[0].named:
            if len(places) > 1 and unread.is_media(files[0]):
                tally.drop("other files", 1)
                continue
            raise _unknown(place, unread.problem_of(files[0]))
        if known and known[0][0] is aligned and len(known) != 2 and not files[0].named:
            known = []
        for source, file in known:
            found[source].append(file)
        unread.report(files, [file for _, file in known], tally)
        if not known:
            fruitless.append(place)

    if not found:
        unread.refuse([file for files in places.values() for file in files])
        raise _unknown([*fruitless, *places][0], "holds no conversation in a known layout")
    if len(lone := found.get(aligned, [])) % 2:
        raise _unknown(lone[-1].name, "has no known layout")
    # One zip of a large export may hold only media.
    tally.notes += [f"{place} holds no conversation" for place in fruitless]
    return found


def _sort(files: list[File]) -> tuple[list[File], Known]:
    """Return one place's files, with workbooks opened, and the source of those that have one."""
    known = _known(files, EXPORTS + DATA_SETS)
    if any(source in EXPORTS for source, _ in known):
        # Tables and JSON inside an export are attachments and settings.
        return files, [(s, file) for s, file in known if s in EXPORTS or file.depth < 2]

    saved_as_text = {file.path.with_suffix("") for _, file in known}
    for book in [file for file in files if workbooks.is_workbook(file)]:
        if book.path.with_suffix("") not in saved_as_text:
            sheets = list(workbooks.sheets(book))
            files = [file for file in files if file is not book] + sheets
            known += _known(sheets, EXPORTS + DATA_SETS)
    if any(file.named for file in files):
        unread.refuse_dead_ends(files)
    if known:
        return files, [(s, file) for s, file in known if not unread.dead_end(file)]

    plain = [file for file in files if not unread.is_media(file) and not unread.dead_end(file)]
    known = _known(plain, LAST_RESORTS[:1]) or _known(plain, LAST_RESORTS)
    unread.refuse([file for _, file in known])  # read as pairs, a chat would keep its secrets
    return files, known


def _known(files: list[File], sources: tuple[ModuleType, ...]) -> Known:
    known = []
    for file in files:
        if source := next((source for source in sources if source.recognise(file)), None):
            known.append((source, file))
    return known


def _unknown(place: str, problem: str) -> SourceError:
    return SourceError(
        f"{place} {problem}: give a chat export, a table or a JSON Lines file with prompt and "
        "reply, or two aligned text files"
    )
