"""Texts as plain words, for comparing them whatever their tokenizer."""

import re


def words(text: str) -> tuple[str, ...]:
    """Return the lower-cased words and marks."""
    return tuple(re.findall(r"\w+|[^\w\s]", text.lower()))


def wording(text: str) -> str:
    """Return what two texts share if they differ only in case, spaces and marks."""
    return re.sub(r"\W+", "", text.casefold()) or text


def echo(prompt: str, reply: str) -> float:
    """Return the share of the reply's words that the prompt has too."""
    said, asked = re.findall(r"\w+", reply.lower()), set(words(prompt))
    return sum(word in asked for word in said) / max(len(said), 1)


def repetition(prompt: str, reply: str) -> float:
    """Return how much the reply repeats the prompt, in letters.

    Short words come back by chance, so a word counts from its fourth letter. A reply that is
    mostly made of the prompt's words counts six more.
    """
    repeated = set(words(reply)) & set(words(prompt))
    letters = sum(max(len(word) - 3, 0) for word in repeated)
    return letters + 6 if echo(prompt, reply) > 0.5 else letters


def last_sentences(text: str, limit: int) -> str:
    """Return the whole sentences at the text's end that fit the limit, or else its last words."""
    if len(text) <= limit:
        return text
    ending = text[-limit - 2 :]
    start = re.search(r"[.!?…]\s(?=.{15})", ending) or re.search(r"\s(?=\S)", ending)
    return ending[start.end() if start else 2 :]
