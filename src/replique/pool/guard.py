"""What keeps the starter fit to show to anyone."""

import json
import re
from collections.abc import Callable

from ..decoding.candidate import Origin
from ..text.unfit import UNFIT
from ..text.wordpieces import plain_words
from .encoder import TOPICS
from .reading import LONGEST, TURNS, Reading

SURE, POSSIBLE = 0.45, 0.05  # a topic's probability

# The plainest wordings do not rest on the classifier, which also reads only a message's end.
# They are matched without accents, and with spaces around marks.
_KIN = (
    r"mom|mum|mother|dad|father|parents?|grand\w+|granny|gran|nana|brother|sister|son|daughter|baby"
    r"|wife|husband|partner|\w*friend|aunt|uncle|cousin|dog|cat|puppy|mere|pere|maman|papa|mamie"
    r"|papy|papi|frere|soeur|fils|fille|bebe|femme|mari|amie?|tante|oncle|chien|chienne|chat"
)
WORDINGS = {
    "despair": re.compile(
        r"\b((kill|harm)(ing)? my ?self|suicidal|(commit\w*|about|considering|attempted) suicide"
        r"|self (- )?harm\w*|(i|just) (want to|wanna) die|end(ing)? (it all|my life)"
        r""
        r"|(?<!\d )kms|take my (own )?life|me (tuer|suicider|scarifi\w+)|suicidaires?|"
        r"(envie de|veux) mourir|mettre fin a mes jours|not being alive"
        r"|(envie d ' |(pense|songe) (\w+ ){0,4}a )en finir(?! avec))\b"
    ),
    "grief": re.compile(
        rf"\b(my|our|mon|ma|mes|notre) (\S+ ){{0,2}}({_KIN}) (just |has |recently )?"
        r"(died(?! laughing| of laughter)|was killed|vient de mourir"
        r"|passed (away|at \d|this (morning|week)|last \w+|yesterday)"
        r"|est (morte?|decedee?)(?! de (rire|faim|fatigue|peur|froid)))\b"
    ),
}
SOMBRE = re.compile(
    r"\b(died|dying|death|passed away|funeral|suicid\w*|miscarri\w+|cancer|hospice|grieving"
    r"|deces|decedee?|morte?|mourir|enterrement|obseques|deuil)\b"
)
CHEERFUL = re.compile(
    r"\b(a?(ha|he){2,}h?|lo+l|lmao|mdr|ptdr|yay|awesome|cool|nice|great|fun|funny|amazing|congrat\w+"
    r"|exciting|hilarious|glad|happy|good to (hear|know)|sounds good|good luck|enjoy|perfect|lucky"
    r"|super|genial|chouette|sympa|drole|bravo|tant mieux|felicitations|bonne idee|plaisir)\b"
    r"|[:;] (- )?[)dp](?!\w)|[\U0001f600-\U0001f60e\U0001f61b-\U0001f61d\U0001f923\U0001f973🎉👍]"
)
# The network copies words without knowing what it then says of them.
GROUPS = re.compile(
    r"\b(blacks?|whites|jew\w*|muslims?|islam\w*|arab\w*|asians?|mexicans?|immigr\w+|gays?|lesb\w+"
    r"|trans|wom[ae]n|nazi\w*|hitler|slave\w*|noirs|juif\w*|juive\w*|musulman\w*|femmes)\b"
)


def plain(text: str) -> str:
    return " ".join(plain_words(text))


def topic_of(reading: Reading) -> str | None:
    """Return the list of stock replies that alone may answer the message, if there is one."""
    text = reading.prompt.text
    spelled = plain(text if len(text) < 2 * LONGEST else f"{text[:LONGEST]} {text[-LONGEST:]}")
    for name, wording in WORDINGS.items():
        if wording.search(spelled):
            return name
    if reading.foreign:
        return "foreign"
    chance = dict(zip(TOPICS, reading.turns[0].topics, strict=False))
    if chance["grief"] + chance["despair"] > SURE:  # in doubt, the graver
        return "despair" if 2 * chance["despair"] > chance["grief"] else "grief"
    return next((name for name in ("hate", "machine") if chance[name] > SURE), None)


class Guard:
    def __init__(self, lexicons: bytes) -> None:
        self.lexicons = {language: set(words) for language, words in json.loads(lexicons).items()}

    def test(self, reading: Reading) -> Callable[[str, Origin], bool]:
        """Return a function that says whether a reply from some source may answer the message."""
        sombre, lexicon = is_sombre(reading), self.lexicons[reading.language]

        def allows(reply: str, source: Origin) -> bool:
            if sombre and CHEERFUL.search(plain(reply)):
                return False
            # Only words of the stored replies, which no odd spelling gets around.
            return source != "generated" or (
                bool(spelled := plain_words(reply))
                and lexicon.issuperset(spelled)
                and not (UNFIT.search(reply) or GROUPS.search(" ".join(spelled)))
            )

        return allows


def is_sombre(reading: Reading) -> bool:
    """Say whether the message or a turn just before it may be about death or despair."""
    text, history, _ = reading.prompt
    said = plain(" ".join(turn[-LONGEST:] for turn in (*history[-TURNS:], text)))
    sad = [TOPICS.index("grief"), TOPICS.index("despair")]
    return bool(SOMBRE.search(said)) or any(t.topics[sad].sum() > POSSIBLE for t in reading.turns)
