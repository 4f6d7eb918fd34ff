"""Do two short replies say the same? A judgement by their openings and their spelling."""

import re
from collections.abc import Iterable, Sequence

# What a reply that opens so is doing, in English and French. The first match counts.
INTENTS = {
    "unsure": r"(i )?(don'?t|do not) know|(i have )?no idea|dunno|idk|maybe|perhaps"
    r"|(i'?m )?not sure|peut-être|(je )?(ne )?sais pas|jsp",
    "yes": r"y+e+(s+|a+h*|p+)|yup|ya|ok+(ay|ie)?|k+|sure|of course|al(l )?right|fine|absolutely"
    r"|certainly|definitely|deal|sounds good|no (problem|worries)|why not|uh.huh|right|oui+|ouais"
    r"|d'acc(ord)?|bien sûr|carrément|ça marche|volontiers",
    "no": r"no+|nope|nah+|never|not really|(i )?can'?t|i don'?t think so|non+|nan|pas du tout",
    "thanks": r"thanks?|thx|ty|cheers|merci",
    "sorry": r"(i'?m )?(so )?sorry|my bad|désolée?|pardon",
    "laugh": r"a?(ha|he){2,}h?|lo+l|lmao|mdr+|ptdr+",
    "hello": r"hi+|he+y+|hello+|yo|(good )?(morning|evening)|salut|coucou|bonjour|bonsoir",
    "bye": r"(good.?)?bye+|(good ?)?night|see (you|ya|u)|à plus|au revoir|bonne nuit|bisous",
    "good": r"(that'?s |so )?(good|great|nice|cool|perfect|awesome|amazing|lovely|super|génial)",
    "what": r"(what|huh|what do you mean|what are you talking about|quoi|hein)(?=\W*$)",
}
_OPENING = re.compile(
    r"\W*(?:(?:oh+|ah+|well|um+|uh|hm+|eh|bah|ben)\W+)?(?:"
    + "|".join(f"(?P<{name}>{words})" for name, words in INTENTS.items())
    + r")\b"
)
OPPOSITES = {"yes": "no", "no": "yes"}


def intent(reply: str) -> str | None:
    opening = _OPENING.match(reply.lower().replace("’", "'"))
    return opening.lastgroup if opening else None


def alike(first: str, second: str) -> bool:
    if (kind := intent(first)) and kind == intent(second):
        return True
    return _spelled_alike(first, second)


def _spelled_alike(first: str, second: str) -> bool:
    shorter, longer = sorted(map(_trigrams, (first, second)), key=len)
    return len(shorter & longer) >= 0.6 * len(shorter)


def diverse(ranked: Iterable[str], count: int, chosen: Iterable[str] = ()) -> list[str]:
    """Add the best replies that say something new. After a yes a no goes first, and the reverse."""
    picked, left = list(chosen), list(ranked)
    while len(picked) < count:
        left = [reply for reply in left if not any(alike(reply, other) for other in picked)]
        if not left:
            break
        wanted = {OPPOSITES[kind] for kind in map(intent, picked) if kind in OPPOSITES}
        picked.append(next((reply for reply in left if intent(reply) in wanted), left[0]))
    return picked


def three_of(ranked: Sequence[str]) -> list[str]:
    """Return the best three that differ in meaning or, failing that, in wording."""
    picked = diverse(ranked, 3)
    while len(picked) < 3 and (left := [reply for reply in ranked if reply not in picked]):
        unlike = (x for x in left if not any(_spelled_alike(x, other) for other in picked))
        picked.append(next(unlike, left[0]))
    return picked


def _trigrams(reply: str) -> set[str]:
    """Return the runs of three characters, whatever the case and marks. Emoji alone count too."""
    plain = " {} ".format(" ".join(re.findall(r"\w+", reply.lower())) or reply)
    return {plain[at : at + 3] for at in range(len(plain) - 2)}
