"""Talk of one's own life, which a borrowed reply must not make up for a model's owner.

The patterns are matched on lower-case words without accents, with spaces around marks.
"""

import re

_FACTS = (
    r"wi(fe|ves)|husband|(girl|boy)friend|fiancee?|married|single|dating|kids?|child(ren)?|sons?"
    r"|daughters?|bab(y|ies)|mom|mum|mother|dad|father|parents?|brothers?|sisters?|siblings?"
    r"|grand\w+|aunt|uncle|cousins?|niece|nephew|family|roommates?|dogs?|cats?|pets?|puppy"
    r"|name|age|old|birthday|born|grew up|grow up|raised|from|live[sd]?|living|moved|home ?town"
    r"|work(s|ed|ing)?|job|boss|career|stud(y|ied|ying|ent)|major(ing)?|minor|degree|graduat\w+"
    r"|school|college|university|class(es)?|semester|freshman|sophomore|junior|senior|year"
    r"|church|mission|religio\w+|car|apartment|house"
    r"|femme|mari(ee?)?|copine|copain|enfants?|fils|filles?|mere|pere|freres?|soeurs?|famille"
    r"|chiens?|chats?|appelle[sz]?|nom|ans|habite[sz]?|vis|viens d\w*|travail\w*|metier|boulot"
    r"|etud\w+|ecole|fac|voiture|maison|appart\w*"
)
_FACT = re.compile(rf"\b({_FACTS})\b")
_SELF = re.compile(r"\b(i|im|ive|my|mine|me|we|our|ours|je|j|mon|ma|mes|moi|nous|notre|nos)\b")
_YOU = re.compile(r"\b(you|your|yours|youre|u|ur|tu|t|toi|ton|ta|tes|vous|votre|vos)\b")
_ASKS = re.compile(r"\?|\b(what|whats|where|who|how|which|when|do you|are you|tell me|quel\w*)\b")
_OPEN = re.compile(
    r"\bwhat do (you|u) do\b|\bwho are (you|u)\b|\babout yourself\b|\btu fais quoi dans\b"
    r"|\bwhere (are|r|were|did|do) (you|u)\b"
)
_RETURNED = re.compile(
    r"\b((what|how) about (you|u)|(and )?(you|u|yours) \?|hbu|wbu|et (toi|vous))"
)


def asks_about_life(message: str) -> bool:
    """Any answer to such a question is a fact, even "Ohio" or "no"."""
    if _OPEN.search(message) or (_RETURNED.search(message) and _FACT.search(message)):
        return True
    sentences = re.split(r"(?<=[.!?\n])", message)
    return any(_FACT.search(x) and _YOU.search(x) and _ASKS.search(x) for x in sentences)


def tells_of_life(reply: str) -> bool:
    return bool(_FACT.search(reply) and _SELF.search(reply))
