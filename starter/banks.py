"""The files that finding needs: each language's pairs as vectors, and the words that they use."""

import json
from collections.abc import Sequence
from itertools import pairwise

import safetensors.numpy

from replique import folder
from replique.pool.encoder import LANGUAGES, SentenceEncoder
from replique.pool.sources import STOCK
from replique.pool.storing import bank_of
from replique.text.unfit import UNFIT
from replique.text.wordpieces import plain_words

from .corpora import Corpora

LONGEST_REPLY = 120  # characters


def stored_pairs(corpora: Corpora, language: str) -> list[tuple[str, str]]:
    pairs = dict.fromkeys(pair for chat in corpora.answered(language) for pair in pairwise(chat))
    return [(m, r) for m, r in pairs if len(r) <= LONGEST_REPLY and not UNFIT.search(f"{m}\n{r}")]


def bank(encoder: SentenceEncoder, pairs: Sequence[tuple[str, str]]) -> bytes:
    stored = bank_of(encoder, pairs)
    return safetensors.numpy.save({"codes": stored.codes, "text": stored.text})


def banks(corpora: Corpora, encoder: SentenceEncoder) -> dict[str, bytes]:
    pairs = {language: stored_pairs(corpora, language) for language in LANGUAGES}
    lexicons = {
        language: sorted({word for _, reply in some for word in plain_words(reply)})
        for language, some in pairs.items()
    }
    pairs["stock"] = [
        ("", x) for lists in STOCK.values() for texts in lists.values() for x in texts
    ]
    parts = {folder.BANK.format(name): bank(encoder, some) for name, some in pairs.items()}
    return parts | {folder.LEXICONS: json.dumps(lexicons).encode()}
