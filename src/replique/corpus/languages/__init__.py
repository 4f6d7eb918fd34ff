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


@cache
def _languages() -> list[dict[str, Any]]:
    files = sorted(resources.files(__name__).iterdir(), key=lambda file: file.name)
    return [tomllib.loads(file.read_text("utf-8")) for file in files if file.name.endswith(".toml")]


def entries(key: str) -> list[str]:
    """Return the entries under a key such as "whatsapp.deleted", from every language."""
    table, name = key.split(".")
    return [entry for language in _languages() for entry in language.get(table, {}).get(name, [])]


def wording(key: str) -> str:
    """Return one regular expression that matches any entry under the key."""
    pattern = "|".join(entries(key)).replace(" ", r"\s").replace("'", "['’]")
    pattern = re.sub(r"(?<!\\)\((?!\?)", "(?:", pattern)
    shorthands = {"{any}": "(?s:.{1,300})", "{emoji}": r"[^a-zA-Z\s]{1,16}", "{name}": "(.{1,80}?)"}
    for shorthand, meaning in shorthands.items():
        pattern = pattern.replace(shorthand, meaning)
    return f"(?:{pattern})"
