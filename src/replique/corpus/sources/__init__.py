"""One module for each format. A source has three names:

NAME                 what the summary calls it
recognise(file)      whether a file is in this format, judging by `file.head`
read(files, tally)   yields threads, dialogues or lists of ready-made pairs
"""

import re
from collections import defaultdict
from types import ModuleType

from replique.corpus.files import File
from replique.corpus.records import Tally
from replique.corpus.sources import (
    aligned,
    bare_tables,
    cornell,
    dailydialog,
    discord,
    json_pairs,
    messenger,
    slack,
    tables,
    telegram,
    whatsapp,
)
from replique.errors import RepliqueError

EXPORTS = (cornell, messenger, telegram, discord, slack, whatsapp)
DATA_SETS = (json_pairs, dailydialog, tables)
LAST_RESORTS = (bare_tables, aligned)  # much text looks like these

# Files that people bring and that cannot be used, each with what to do instead.
_DEAD_ENDS = {
    r'<div class="page_wrap"': "this is Telegram's HTML export; export again and choose JSON",
    r"\A<!DOCTYPE(?s:.*)chatlog__|\A={20,}\s+Guild: ": "export this Discord channel again "
    "as JSON or CSV",
    r'\AID,Timestamp,Contents|"Timestamp"\s*:[^{}]{0,80}"Contents"\s*:': "Discord's data package "
    "holds only your own messages, so it gives no pairs; use DiscordChatExporter",
}
# A line of any app's log: a time of day near its start, and then a name before the text.
_LOG_LINE = re.compile(
    r".{0,45}?\d\s?[:.h]\s?\d\d(?!\d)[^\t]{0,70}?(?:[^\s\d:]\s?[:：]|\t.*\t)\s?\S"
)


def recognise(places: dict[str, list[File]], tally: Tally) -> dict[ModuleType, list[File]]:
    """Sort the files of each place that the user named by their source."""
    found: dict[ModuleType, list[File]] = defaultdict(list)
    fruitless = []
    for place, files in places.items():
        known = _known(files, EXPORTS + DATA_SETS)
        if any(source in EXPORTS for source, _ in known):
            # Tables and JSON inside an export are attachments and settings.
            known = [(s, file) for s, file in known if s in EXPORTS or file.depth < 2]
        else:
            _refuse_dead_ends(files)
        if not known:
            known = _known(files, LAST_RESORTS[:1]) or _known(files, LAST_RESORTS)
            _refuse_unknown_chats([file for _, file in known])
        if not known and len(files) == 1 and files[0].named:
            problem = "is not text" if files[0].size > 4 and not files[0].head else "is empty"
            raise _unknown(place, "has no known layout" if files[0].head.strip() else problem)
        if not known or (known[0][0] is aligned and len(known) != 2 and not files[0].named):
            fruitless.append(place)
            continue
        for source, file in known:
            found[source].append(file)
        tally.drop("other files", len(files) - len(known))

    if not found:
        raise _unknown(fruitless[0], "holds no conversation in a known layout")
    if len(lone := found.get(aligned, [])) % 2:
        raise _unknown(lone[-1].name, "has no known layout")
    # One zip of a large export may hold only media.
    tally.notes += [f"{place} holds no conversation" for place in fruitless]
    return found


def _unknown(place: str, problem: str) -> RepliqueError:
    return RepliqueError(
        f"{place} {problem}: give a chat export, a CSV or JSON Lines file with prompt and reply, "
        "or two aligned text files"
    )


def _known(files: list[File], sources: tuple[ModuleType, ...]) -> list[tuple[ModuleType, File]]:
    matches = ((next((s for s in sources if s.recognise(file)), None), file) for file in files)
    return [(source, file) for source, file in matches if source]


def _refuse_unknown_chats(files: list[File]) -> None:
    """Read as ready-made pairs, a chat would keep its secrets."""
    for file in files:
        lines = list(filter(str.strip, file.head.split("\n", 200)[:200]))
        if sum(bool(_LOG_LINE.match(line)) for line in lines) > 0.3 * len(lines):
            raise file.error(
                "this looks like a message log in a layout that is not known; export it from a "
                "phone set to English or French, or save it as a CSV of author, date and text"
            )


def _refuse_dead_ends(files: list[File]) -> None:
    for file in files:
        for sign, advice in _DEAD_ENDS.items():
            if re.search(sign, file.head):
                raise file.error(advice)
