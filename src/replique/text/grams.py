"""A text as its words and runs of letters, which needs no knowledge of its language."""

import hashlib
import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

LONGEST = 600  # characters, at a text's end


def grams(text: str) -> set[str]:
    """Return each word, and each run of four of its characters, or of two without spaces."""
    letters = unicodedata.normalize("NFKD", text[-LONGEST:].casefold())
    found = set()
    for word in re.findall(r"\w+|[^\w\s!-~]", re.sub("[\u0300-\u036f]", "", letters)):
        size, padded = 2 if "\u0e00" <= word[0] <= "\u9fff" else 4, f" {word} "
        found |= {padded, *(padded[at : at + size] for at in range(len(padded) - size + 1))}
    return found or {text[-LONGEST:]}


def sketch(text: str, size: int) -> NDArray[np.float32]:
    """Return the sum of a random vector for each gram: its cosines are about those of the sets."""
    hashed = (hashlib.shake_128(gram.encode(errors="replace")) for gram in grams(text))
    bits = np.unpackbits(np.frombuffer(b"".join(x.digest(size // 8) for x in hashed), np.uint8))
    vector = bits.reshape(-1, size).mean(0, dtype=np.float32) - 0.5
    return vector / max(np.linalg.norm(vector), 1e-9)
