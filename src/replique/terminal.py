"""Writing users' text to a terminal, where it must stay text."""

import json
import re
import sys

# Everything that a terminal would obey instead of showing, apart from tabs and line feeds.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    """Return the text on one line, without control characters."""
    return _CONTROLS.sub(" ", text).replace("\n", " ")


def json_line(value: object) -> str:
    """Return JSON with readable accents and with every control character escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def tell(message: str) -> None:
    """Write a line for the user to standard error, which keeps standard output for results."""
    print(one_line(message), file=sys.stderr)
