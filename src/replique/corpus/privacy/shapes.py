"""Secrets that show by their shape: addresses, links and long numbers.

Patterns run on lower-case text and need only touch a secret, since its whole sentence goes.
Every repeat in them is bounded or possessive, so that no message can make them slow.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from replique.corpus.languages import wording


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


SHORTEST_NUMBER = 7  # digits in a local phone number

_DOMAINS = "com|org|net|edu|gov|info|biz|io|app|dev|xyz|fr|eu|uk|ch|nl|ru|nz|ly|gg|tv|fm|example"
_WORDLIKE_DOMAINS = "ca|be|de|es|it|me|co|us|in|au|ai|to|shop|site|online|link|blog|cloud|test"
_MAILBOXES = "g ?mail|hotmail|outlook|yahoo|icloud"
_AT = rf"(?:@|\b{wording('secrets.at')}\b)"
_DOT = rf"(?:\s?\.\s?|\s?[\[(]?\b{wording('secrets.dot')}\b[\])]?\s?)"
_ADDRESSES = {
    "e-mail addresses": re.compile(
        r"\w@[^\W\d][\w-]|\w@[\w-]{1,63}\.[a-z]"
        rf"|(?:@|[\[(]{_AT}[\])])\s?[\w-]{{1,63}}{_DOT}(?:{_DOMAINS}|co|ca)\b"
        rf"|{_AT}\s[\w-]{{1,63}}\s{wording('secrets.dot')}\s(?:{_DOMAINS}|co|ca)\b"
        rf"|\w\s?{_AT}\s?(?:{_MAILBOXES})\b"
    ),
    "links": re.compile(
        rf"\w://|\bwww\.\w|(?<=\w)\.(?:{_DOMAINS})\b(?!['’])|(?<=\w)\.[a-z]{{2,12}}/[\w#?@~]"
        # "yes.it is" is a slip, so these count only after a name that no sentence would end in.
        rf"|(?<=\w{{4}})\.(?:{_WORDLIKE_DOMAINS})\b(?![\s'’]*[\w'’])"
        rf"|(?<=\w)[.-]\w{{2,63}}\.(?:{_WORDLIKE_DOMAINS})\b|\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b(?!\.\d)"
    ),
}
_ADDRESS_HINT = re.compile(rf"[@\[(]|://|\.\w|{wording('secrets.dot')}|{_MAILBOXES}")
_THREE_DIGITS = re.compile(r"\d\D*+\d\D*+\d")

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:19|20)\d\d"
_TIME = (
    r"(?:[01]?\d|2[0-4])(?:[:.][0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?(?:\s?[ap]m)?|\s?h(?:[0-5]\d)?)"
)
_DATE = (
    rf"(?:{_DAY}/{_DAY}(?:/(?:{_YEAR}|\d\d))?|{_DAY}[.-]{_DAY}[.-](?:{_YEAR}|\d\d)"
    rf"|{_DAY}\.[01]\d|{_YEAR}[./-]{_DAY}[./-]{_DAY}(?:t{_TIME}z?)?|{_DAY}/{_YEAR})"
)
_AMOUNT = r"(?:[1-9]\d{0,2}(?:[\s,.']\d{3}){1,3}|[1-9]\d{0,7}|0)(?:[.,]\d\d?)?"
_ORDINARY_NUMBER = re.compile(
    r"(?=[\d$€£¥])(?<![\w+])(?<!\d[./-])(?:"
    rf"[$€£¥]\s?{_AMOUNT}(?:\s?[-–]\s?{_AMOUNT})?k?"
    rf"|(?<!\d\s){_AMOUNT}(?:\s?[-–]\s?{_AMOUNT})?\s?(?:[$€£¥%](?:\d\d)?|{wording('secrets.units')})"
    rf"|{_DATE}(?:\s?[-–]\s?{_DATE})?|{_TIME}(?:\s?[-–]\s?{_TIME})?|\d+(?:st|nd|rd|th|er|[eè]me)"
    r"|\d{1,4}[.,]\d\d(?!\s\d\d\b(?![.,]))|\d-\d(?!\s\d\d)"  # 12.50, and scores
    # These only when they stand alone, since a card number can hold a year or a round number.
    rf"|(?<!\d\s)(?<!\d\)\s)(?:{_YEAR}(?:\s?[-–/\s]\s?{_YEAR}){{1,9}}|{_DAY}\s{_DAY}\s{_YEAR}"
    rf"|{_DAY}[-–]{_DAY}[./]{_DAY}(?:[./]{_YEAR})?|{_YEAR}[01]\d[0-3]\d"
    r"|[1-9]\d{0,2}(?:[\s.]\d{3})?[\s.]000|[1-9]\d{0,4}000|\d{1,4}[05]0\s?[-–]\s?\d{1,4}[05]0"
    r")(?!\s\d{2,}(?![:h]))"
    r")(?!\w|[./-]\d)"
)
_DIGITS = re.compile(r"\d(?:[\s.()/_–‑-]{0,3}+\d)*+")
_SURE_NUMBER = re.compile(
    r"\+\s?\d(?:[\s.()-]{0,2}\d){8}"  # an international phone number
    r"|\b[a-z]{2}\d\d\s?[a-z\d]{4}\s?\d[a-z\d]{3}\s?[a-z\d]{4}"  # an IBAN
    r"|\b(?=[a-z_-]{0,40}\d[a-z_-]{0,40}\d[a-z_-]{1,40}\d)[a-z\d_-]{20}"  # a key or a token
)


def lower(text: str) -> str:
    """Return lower case with every character in its place, which "İ".lower() would not keep."""
    return text.replace("İ", "i").lower()


def without_ordinary_numbers(text: str) -> str:
    """Blank out dates, times, prices and quantities, keeping all else in its place."""
    return _ORDINARY_NUMBER.sub(lambda number: "\0" * len(number[0]), text)


def find(text: str) -> Iterator[Secret]:
    if _ADDRESS_HINT.search(text):
        found = [(kind, m) for kind, pattern in _ADDRESSES.items() for m in pattern.finditer(text)]
        # An address holds a domain name, and is counted once.
        yield from (Secret(*match.span(), found[0][0]) for _, match in found)
    if not _THREE_DIGITS.search(text):
        return
    for match in _SURE_NUMBER.finditer(text):
        yield Secret(*match.span(), "phone, card or bank numbers")
    for match in _DIGITS.finditer(without_ordinary_numbers(text)):
        if sum(map(str.isdigit, match[0])) >= SHORTEST_NUMBER:
            yield Secret(*match.span(), "phone, card or bank numbers")
        elif re.fullmatch(r"\d{6}", match[0]) or re.fullmatch(r"\d{3}[\s-]\d{3}", text):
            yield Secret(*match.span(), "passwords or codes")
