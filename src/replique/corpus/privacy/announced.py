"""Passwords and codes, which show by what is said around them, often in another message."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from replique.corpus.languages import wording
from replique.corpus.pairing import LONGEST_SILENCE
from replique.corpus.privacy.listed import START, Values
from replique.corpus.privacy.shapes import Secret, lower, plain, without_ordinary_numbers
from replique.corpus.records import Message

PASSWORDS = "passwords or codes"
PATIENCE = 4  # messages after "what's the password?" in which the answer is expected
PUNCTUATION = "\"'“”‘’«»`*_~()[]<>.,;:!?…"


def _unspaced(key: str) -> str:
    return wording(f"secrets.unspaced_{key}").replace("ー", "-")  # as `plain` writes it


_IS = rf"(?:(?<![\w'’])|(?=['’])){wording('secrets.is')}(?![\w'’])"
_MENTION = re.compile(
    rf"\b(?=\w)(?:(?P<harmless>{wording('secrets.harmless')})"
    rf"|(?P<password>{wording('secrets.password')})|{wording('secrets.code')})\b"
)
# "password for the wifi is X", "mdp : X", or a line that reads "wifi password X".
_STATED = re.compile(
    rf"[^\n.!?,]{{0,50}}?(?:(?P<colon>\s?(?::(?![()/dp]\B|[()])|=>?|->|→)|\s[-–—]\s)|,?\s?{_IS}\s?:?)"
    r"\s*(?P<value>[^\s.।][^\n]{0,200}|\.\S{1,200})"
    rf"|[\s,]+(?P<bare>\S+)(?:\s{wording('secrets.is_after')}[.!।]?)?(?:[^\S\n]*(?:\n|$)|(?<=[.!।])\s)"
    r"|\??[^\S\n]*\n(?P<below>.{1,200})"
)
# In Chinese, Japanese, Korean and Thai, a value is the run of ASCII that soon follows: 密码是X.
_UNSPACED_MENTION = re.compile(rf"(?P<password>{_unspaced('password')})|{_unspaced('code')}")
_UNSPACED_STATED = re.compile(
    rf"(?:[^\n。!?,]{{0,12}}?(?:{_unspaced('is')}|[:=]))?[\s:,、「『“\"]{{0,3}}(?P<value>[!-~]{{4,60}})"
)
_UNSPACED_ASKS = re.compile(_unspaced("asks"))
_STATED_BEFORE = re.compile(rf"(\S+),?\s{wording('secrets.is_the')}\s(?:\w+\s)?$")
_LEAD_IN = re.compile(rf"(?:\w{{1,8}},?\s)??{_IS}[\s:]*")
_ASKS = re.compile(rf"\b{wording('secrets.asks')}\b|[?؟]|(?::|{_IS})\s*$")
_ORDINARY = re.compile(rf"{wording('secrets.ordinary')}(?![\w@#$%&*+-])|\W*$")
_TOKEN = re.compile(r"\d{3}[\s-]\d{3}\b|\d(?:\s\d){3,}+\b|\d\d(?:[\s-]\d\d)++\b|[^\s\0:=]+")
_CLAUSE_END = re.compile(r"[.!?…,;]\s")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Listener:
    """Follows one thread, adding to `known` the values that are secret wherever they recur."""

    def __init__(self, known: Values) -> None:
        self.known = known
        self.waiting = 0  # messages for which a mention still counts
        self.points_back = False  # the last message may be "that's the password"
        self._is_password = self._asked = False
        self._since: float | None = None

    def hear(self, message: Message) -> list[Secret]:
        """Return the secrets in the next message."""
        text = lower(message.text)
        if self._since and message.time and message.time - self._since > LONGEST_SILENCE:
            self._asked, self.waiting = False, min(self.waiting, 1)
        mentions = [m for m in _MENTION.finditer(text) if not m["harmless"]]
        whole = "" if message.text.isascii() else plain(message.text)
        unspaced = list(_UNSPACED_MENTION.finditer(whole))
        secrets = list(self._answer(message.text, text)) if self.waiting else []
        self.waiting = max(0, self.waiting - 1)
        self.points_back = False
        if mentions or unspaced:
            self._is_password = any(mention["password"] for mention in mentions + unspaced)
            stated = [*self.values_in(message.text)]
            for mention in mentions:
                stated += self._stated(mention, text)
            if whole and whole != text:
                for mention in mentions + unspaced:
                    stated += self._stated_unspaced(mention, whole)
            secrets += stated
            self._asked = not stated and bool(_ASKS.search(text) or _UNSPACED_ASKS.search(whole))
            self.points_back = not stated and "?" not in text and "؟" not in text
            self.waiting, self._since = PATIENCE, message.time
        return secrets

    def values_in(self, original: str) -> Iterator[Secret]:
        """Find what looks like a code or a password in a message that is about one."""
        for token in _TOKEN.finditer(without_ordinary_numbers(lower(original))):
            value = original[token.start() : token.end()].strip(PUNCTUATION)
            if _looks_secret(value, self._is_password):
                self._remember(lower(value))
                yield Secret(*token.span(), PASSWORDS)

    def _stated(self, mention: re.Match[str], text: str) -> Iterator[Secret]:
        if after := _STATED.match(text, mention.end()):
            value = after["value"] or after["bare"] or after["below"]
            if not mention["password"]:  # "code: 1984" and "cvv 123", but not "the code is a mess"
                is_secret = bool(re.match(r"\W?\d{3}", without_ordinary_numbers(value)))
            elif after["bare"]:  # not "I changed the password yesterday"
                before_it = text[max(0, mention.start() - 40) : mention.start()]
                opening = re.split(r"\n|[.!?।]\s", before_it)[-1]
                is_secret = len(opening.split()) <= 2 and not _ORDINARY.match(
                    value.strip(PUNCTUATION)
                )
            else:
                is_secret = bool(after["colon"]) or not _ORDINARY.match(value)
            if is_secret:
                self._remember(value)
                # The sentence in which a value starts is the one that holds it.
                start = after.start(after.lastgroup or 0)
                yield Secret(mention.start(), start + len(value.split()[0]), PASSWORDS)
        before = _STATED_BEFORE.search(text[max(0, mention.start() - 80) : mention.start()])
        if before and mention["password"] and not _ORDINARY.match(before[1].strip(PUNCTUATION)):
            self._remember(before[1])
            yield Secret(*mention.span(), PASSWORDS)

    def _stated_unspaced(self, mention: re.Match[str], text: str) -> Iterator[Secret]:
        after = _UNSPACED_STATED.match(text, mention.end())
        if after and (mention["password"] or re.match(r"\W?\d{3}", after["value"])):
            self._remember(after["value"])
            yield Secret(mention.start(), after.end(), PASSWORDS)

    def _answer(self, original: str, text: str) -> Iterator[Secret]:
        yield from self.values_in(original)
        if not self._asked:
            return
        lead_in = _LEAD_IN.match(text)
        value = text[lead_in.end() :] if lead_in else text
        if self._is_password:
            is_secret = len(value.split()) <= 6 and not _ORDINARY.match(value)
        else:
            is_secret = bool(re.fullmatch(r"\W*+(?:\d\W{0,2}){3,}+\W*", value))
        if is_secret:
            self._asked = False
            self._remember(value)
            yield Secret(0, len(text), PASSWORDS)

    def _remember(self, said: str) -> None:
        """Remember the value that a text begins with, and each telling part of it."""
        clause = _CLAUSE_END.split(said[:200].strip(), 1)[0]
        words = [_core(word) for word in clause.split() if _core(word)]
        parts = [part for word in words[:3] for part in (word, *re.findall(r"[^\W_]+", word))]
        if not any(map(str.isalpha, clause)):  # 48 21
            parts.append("".join(filter(str.isdigit, clause)))
        for part in filter(_is_rare, parts):
            self.known.add(part)
        phrase = _core(" ".join(dropwhile(lambda word: len(word) < START, clause.split())))
        if len(words) >= 3 and len(phrase) >= 16:
            self.known.add(phrase)


def _core(word: str) -> str:
    """Return the word without the marks and emoji around it."""
    return re.sub(r"^[\W_]+|(?<![\W_])[\W_]+$", "", word)


def _is_rare(value: str) -> bool:
    """Say whether a value is unlikely to be an innocent word or number elsewhere."""
    if value.isdigit():
        return len(value) >= START and not _YEAR.fullmatch(value) and not value.endswith("00")
    return len(value) >= (11 if re.sub("['’-]", "", value).isalpha() else 5)


def _looks_secret(value: str, is_password: bool) -> bool:
    digits = sum(map(str.isdigit, value))
    if not any(map(str.isalpha, value)):
        return digits >= 4 and not _YEAR.fullmatch(value)
    if not is_password:  # 45B12 or X7K-9PQ, but not python3
        return len(value) >= 4 and (digits >= 3 or (digits >= 1 and value.isupper()))
    has_odd_spelling = re.search(r"\w[!#$%&*+_]\w|[a-z]{3}[A-Z][a-z]|\w-\w+-\w+-\w", value[:100])
    return len(value) >= 5 and bool(digits or has_odd_spelling)
