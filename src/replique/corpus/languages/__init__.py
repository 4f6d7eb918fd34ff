"""What apps and people write in each language. To add one, put a TOML file beside en.toml.

Every entry is a list of regular expressions, matched in all languages at once, with shorthands:
a space is any kind of space, ' is either apostrophe, brackets do not capture, {any} is any text,
{emoji} is one emoji, and {name} captures a person's name.
"""

import re
import tomllib
from functools import cache
from importlib import resources
from typing import Any

from replique.corpus.records import DELETED, FORWARDED, MEDIA, NOTICES

_REASONS = {"deleted": DELETED, "forwarded": FORWARDED, "placeholders": MEDIA, "notices": NOTICES}
_SHORTHANDS = {
    "{any}": "(?s:.{1,300})",
    "{emoji}": r"[^a-zA-Z\s]{1,16}",
    "{name}": "(.{1,80}?)",
}


@cache
def _languages() -> list[dict[str, Any]]:
    files = sorted(resources.files(__name__).iterdir(), key=lambda file: file.name)
    return [tomllib.loads(file.read_text("utf-8")) for file in files if file.name.endswith(".toml")]


def entries(key: str) -> list[str]:
    """Return the entries under a key such as "whatsapp.deleted", from every language."""
    table, name = key.split(".")
    return [entry for language in _languages() for entry in language.get(table, {}).get(name, [])]


@cache
def wording(key: str) -> str:
    """Return one regular expression that matches any entry under the key."""
    pattern = "|".join(entries(key) or ["(?!)"]).replace(" ", r"\s").replace("'", "['’]")
    pattern = re.sub(r"(?<!\\)\((?!\?)", "(?:", pattern)
    for shorthand, meaning in _SHORTHANDS.items():
        pattern = pattern.replace(shorthand, meaning)
    return f"(?:{pattern})"


class Untyped:
    """Knows the whole messages that an app writes itself, with or without a full stop."""

    def __init__(self, table: str) -> None:
        kinds = [kind for kind in _REASONS if entries(f"{table}.{kind}")]
        any_kind = "|".join(f"(?P<{kind}>{wording(f'{table}.{kind}')})" for kind in kinds)
        self._match = re.compile(f"(?:{any_kind})[.。।]?").fullmatch

    @staticmethod
    @cache
    def of(table: str) -> "Untyped":
        return Untyped(table)

    def reason(self, text: str) -> str | None:
        """Say why the text is to be dropped, if it is."""
        found = self._match(text)
        return _REASONS[str(found.lastgroup)] if found else None
