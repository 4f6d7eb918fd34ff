"""One module for each format. A source has three names:

NAME                 what the summary calls it
recognise(file)      whether a file is in this format, judging by `file.head`
read(files, tally)   yields threads, dialogues or lists of ready-made pairs
"""

from collections import defaultdict
from types import ModuleType

from replique.corpus.files import File
from replique.corpus.records import Tally
from replique.corpus.sources import cornell, json_pairs
from replique.errors import RepliqueError

SOURCES = (cornell, json_pairs)


def recognise(places: dict[str, list[File]], tally: Tally) -> dict[ModuleType, list[File]]:
    found: dict[ModuleType, list[File]] = defaultdict(list)
    for place, files in places.items():
        known = [(s, f) for f in files for s in SOURCES if s.recognise(f)]
        if any(s is cornell for s, _ in known):
            known = [(s, f) for s, f in known if s is cornell]
        if not known:
            raise RepliqueError(f"{place}: no conversation found")
        for source, file in known:
            found[source].append(file)
    return found
