"""The one exception that users see."""


class RepliqueError(Exception):
    """Bad input or a failed run. The message is one line: what, where, and what to do."""
