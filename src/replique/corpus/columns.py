"""The names that people give to columns and JSON keys."""

import re
from collections.abc import Sequence

from replique.corpus.records import fold

# Each role's names, the surest first, as `_plain` writes them.
_NAMES = {
    "prompt": "prompt question input source src query context instruction request message user "
    "human entree demande q",
    "reply": "reply response answer output target tgt completion reponse replique translation "
    "traduction sortie cible assistant bot a",
    "author": "author sender sendername speaker from username user name character authorname "
    "auteur expediteur de nom locuteur personnage",
    "text": "text content message body line dialogue utterance msg messagetext texte contenu "
    "replique",
    "date": "timestamp datetime date sentat createdat sent timestampms horodatage dateheure "
    "dateetheure day jour time heure",
    "clock": "time heure",
    "conversation": "conversation conversationid dialogueid dialogid thread threadid chat chatid "
    "channel scene discussion",
}


def find(role: str, header: Sequence[str]) -> int | None:
    """Return the position in the header of the column that has this role."""
    plain = [_plain(name) for name in header]
    for name in _NAMES[role].split():
        for spelling in (name, f"{name}s"):
            if spelling in plain:
                return plain.index(spelling)
    return None


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", fold(name[:60]))
