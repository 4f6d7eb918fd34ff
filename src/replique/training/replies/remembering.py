"""Which of the owner's replies a model stores. Others' messages are stored only as vectors."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...corpus import Corpus, Pair
from ...corpus.privacy.listed import Words
from ...corpus.privacy.shapes import lower, without_ordinary_numbers
from ...pool.chooser import starters_chooser
from ...pool.memory import Memory
from ...pool.storing import bank_of, is_foreign
from ...text.manner import Manner
from ..core.checkpoint import Run

LONGEST = 120  # characters
FIRST = 3  # messages of a turn: later ones have moved on from the prompt
A_CORE_MINUTE = 10_000  # pairs that take a quarter of it to encode

_STREETS = (
    "street|st|road|rd|avenue|ave|av|lane|ln|drive|dr|boulevard|blvd|bd|way|court|ct|place|square"
    "|close|crescent|terrace|rue|chemin|allée|impasse|quai|route|calle|avenida|plaza|via|rua"
)
_ADDRESS = re.compile(
    rf"\b\d+\w?,? (?:[^\W\d]+ ){{0,3}}(?:{_STREETS})\b(?! (?:home|to|too|more|of|in)\b)"
    rf"|(?:\b(?:{_STREETS})|stra(?:ss|ß)e|str\.|weg|platz|gasse) (?:[^\W\d]+,? ){{0,3}}\d"
    r"|\b(?:apt|apartment|flat|room|suite|unit|appartement)\.? #?\d|\b[a-z]{1,2}\d\w? \d[a-z]{2}\b"
)
_NUMBER = re.compile(r"(?<!\d)(?!(?:19|20)\d\d(?!\d)|\d{1,2}0+(?!\d))\d{3}")
# Parts of a contact's name that name nobody.
_NOT_NAMES = {"someone", "the", "and", "you", "user", "deleted", "account", "work", "home", "new"}


def storable(corpus: Corpus) -> Callable[[str], bool]:
    """Return a test that a reply names nobody in the chats, and no address or rare number."""
    parts = (part for name in corpus.people for part in re.findall(r"[^\W\d_]+", name))
    short = {"me", "my", "to", "of", "de", "la", "le", "mr", "dr"}
    names = Words(x for x in set(parts) if len(x) > 1 and x.lower() not in _NOT_NAMES | short)

    def test(reply: str) -> bool:
        text = lower(reply)
        numbers = without_ordinary_numbers(text) if _NUMBER.search(text) else ""
        return not (names.are_in(reply) or _ADDRESS.search(text) or _NUMBER.search(numbers))

    return test if corpus.private else lambda reply: True


def remember(corpus: Corpus, run: Run, older: Memory, cores: int) -> Memory:
    """Return the memory of a new model. That of the model that it carries on from is `older`."""
    training, fit = run.config.training, storable(corpus)
    most = training.stored if training.phrases else 0

    def may_stay(text: str) -> bool:
        return fit(text) and not (corpus.holds_listed(text) or older.notes.forgotten.is_in(text))

    same_owner = run.inherited.owners == corpus.owners or not corpus.private
    kept = np.flatnonzero([same_owner and may_stay(text) for text in older.own.texts()])
    memory = older.without_taught([corpus.holds_listed("\n".join(x)) for x in older.taught_pairs()])
    memory = replace(memory, own=older.own[kept[:most]])
    owned = list(filter(corpus.is_owners, corpus.pairs))
    if not owned or run.config.decoding.strategy != "pooled":
        return memory

    messages = [text for pair in owned[-20_000:] for text in pair.reply.split("\n") if text]
    if not (len(memory.own) or memory.notes.questions):  # whose vectors must stay comparable
        memory = memory.noting(foreign=is_foreign(starters_chooser().encoder, messages))
    pairs = [pair for pair in _latest_first(owned) if may_stay(pair[1])]
    affordable = round(run.minutes * min(cores, 8) * A_CORE_MINUTE) if run.minutes else most
    new = bank_of(starters_chooser().encoder, pairs[: min(most, affordable)], memory.notes.foreign)
    own = new.followed_by_new(memory.own)
    borrows = not memory.notes.foreign and (run.origin == "starter" or older.notes.borrows)
    memory = memory.noting(manner=Manner.of(messages), borrows=borrows)
    return replace(memory, own=own[np.arange(min(len(own), most))])


def _latest_first(owned: list[Pair]) -> list[tuple[str, str]]:
    """Return whole turns and single messages. Two copies show that a reply is no one-off."""
    counts = Counter(
        (pair.prompt, text)
        for pair in reversed(owned)
        for text in dict.fromkeys([pair.reply, *pair.reply.split("\n")[:FIRST]])
        if text.strip() and len(text) <= LONGEST
    )
    return [pair for pair, count in counts.items() for _ in range(min(count, 2))]
