"""Texts as plain words, for comparing them whatever their tokenizer."""

import re


def words(text: str) -> tuple[str, ...]:
    """Return the lower-cased words and marks."""
    return tuple(re.findall(r"\w+|[^\w\s]", text.lower()))


def echo(prompt: str, reply: str) -> float:
    """Return the share of the reply's words that the prompt has too."""
    said, asked = re.findall(r"\w+", reply.lower()), set(words(prompt))
    return sum(word in asked for word in said) / max(len(said), 1)
