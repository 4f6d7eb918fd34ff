"""Ways to write the same thing in a chat, and which of them a person uses."""

import re
from collections.abc import Mapping, Sequence
from random import Random

_OPENS = r"(?:^|(?<=\n)|(?<=^oh )|(?<=^haha )){}"
_ENDS = r"{}(?=\W*$)"
_VERB = r"(?= (?:be|do|go|get|have|try|take|make|need|watch|see|eat|say|start|miss|head)\b)"
# The spellings of each, and where any of them can stand for any other.
_GROUPS = [
    ("yeah|yea|ya|yah|yep|yup", _OPENS + r"(?! (?:know|think)\b)"),
    ("okay|ok|alright|okie", _OPENS),
    ("oh|ah|ooh|ohh|ahh", _OPENS + r"(?! (?:my|well|no|dear|boy)\b)"),
    ("hmm|hm|hmmm|um|umm|uh", _OPENS + r"(?![ -](?:oh|huh)\b)"),
    ("hi|hey|hello|heya", _OPENS),
    ("nope|nah|naw", _OPENS),
    ("what about you|how about you|wbu|hbu", _ENDS),
    ("i don't know|i dont know|idk|i dunno", "{}"),
    ("going to|gonna", "{}" + _VERB),
    ("want to|wanna", "{}" + _VERB),
    ("kind of|kinda", r"(?:(?<='s )|(?<='m )|(?<=\bi )|(?<=was )|^){}"),
    ("because|cause|cuz|bc", r"(?<!the )(?<!to )(?<!\ba ){}(?= (?:i|it|you|we|they|he|she)\b)"),
    ("though|tho", _ENDS),
    ("probably|prob|prolly", r"(?<!no ){}"),
    ("really|super|so", r"(?:(?<='s )|(?<=sounds )){}(?= (?:cool|fun|nice|good|sweet|hard)\b)"),
    ("cool|awesome|great|nice|neat", r"(?<=that's ){}(?![ -]\w)"),
    ("you|u", r"{}(?!['’])"),
    ("oui|ouais|ouai|ui", _OPENS),
    ("je sais pas|je ne sais pas|jsp|chais pas", "{}"),
    ("beaucoup|bcp", "{}"),
    ("d'accord|dac|oki", _OPENS),
]
_PATTERNS = [re.compile(where.format(rf"\b(?:{ways})\b"), re.IGNORECASE) for ways, where in _GROUPS]


def count_variants(messages: Sequence[str]) -> dict[str, int]:
    """Return how often the person wrote each variant."""
    counts: dict[str, int] = {}
    for pattern in _PATTERNS:
        for message in messages:
            for found in map(str.lower, pattern.findall(message)):
                counts[found] = counts.get(found, 0) + 1
    return counts


def with_variants(text: str, counts: Mapping[str, int], random: Random) -> str:
    """Return the text with each variant drawn anew, as often as the person wrote it."""
    for (ways, _), pattern in zip(_GROUPS, _PATTERNS, strict=True):
        used = [way for way in ways.split("|") if way in counts]
        if used and pattern.search(text):
            text = pattern.sub(random.choices(used, [counts[way] for way in used])[0], text)
    return text
