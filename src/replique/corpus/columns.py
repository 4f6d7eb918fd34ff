"""The names that people give to columns and JSON keys."""

import re
from collections.abc import Sequence
from functools import lru_cache

from replique.corpus.records import fold

# Each role's names, the surest first, as `plain` writes them.
_NAMES = {
    "prompt": "prompt question instruction input source src query request message context text "
    "user human entree demande q",
    "reply": "reply replies response answer output target tgt completion reponse replique "
    "translation traduction sortie cible assistant bot a",
    "author": "author sender sendername speaker from username user name character authorname "
    "auteur expediteur de nom locuteur personnage fromname displayname nickname",
    "text": "text content message body dialogue utterance msg texte contenu replique line",
    "date": "timestamp datetime date sentat createdat sent timestampms horodatage dateheure "
    "messagedate createddate senddate datesent ts "
    "dateetheure day jour time heure",
    "clock": "time heure",
    "conversation": "conversation conversationid dialogueid dialogid thread threadid chat chatid "
    "channel scene discussion",
    "language": "en eng english anglais fr fra french francais de deu german allemand es spa "
    "spanish espagnol it ita italian italien pt por portuguese portugais",
}


def find(role: str, header: Sequence[str]) -> int | None:
    """Return the position in the header of the column that has this role."""
    names = [plain(name) for name in header]
    for name in _NAMES[role].split():
        for spelling in (name, f"{name}s", f"{name}text"):
            if spelling in names:
                return names.index(spelling)
    return None


def input_of(prompt: int, header: Sequence[str]) -> int | None:
    """Return the column that completes an instruction: Alpaca's `input`, or Dolly's `context`."""
    names = [plain(name) for name in header]
    given = [at for at, name in enumerate(names) if name in ("input", "context")]
    return given[0] if given and names[prompt] == "instruction" else None


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Turn "Sent_At (UTC)" into "sentat". A sentence keeps its ending, so it is no name."""
    return re.sub(r"\(.*\)|[^\w.!?]|_", "", fold(name[:60]))
