"""Words and phrases that a model must never say, kept without keeping the words."""

import hashlib
import re
import secrets
import unicodedata

import msgspec

# A word, or one character of a script without spaces, or an emoji.
_PART = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff\u2600-\u27bf\U0001f000-\U0001faff]|[^\W\d_\u0e00-\u9fff]+|\d+|[^\W\d_]"
)


def _parts(text: str) -> list[str]:
    """Case, accents, a held key and a last "s" make no other word."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    parts = _PART.findall(letters) or letters.split()
    held = (re.sub(r"(\D)\1+$|(\D)\2{2,}", r"\1\2", part) for part in parts)
    return [part.removesuffix("s") if len(part) > 3 else part for part in held]


class Forgotten(msgspec.Struct, frozen=True):
    """Salted hashes. They cannot be read, though a guess at one can be confirmed."""

    salt: str = ""
    hashes: dict[str, int] = {}  # each with its number of words

    def adding(self, text: str) -> "Forgotten":
        salted, parts = Forgotten(self.salt or secrets.token_hex(8)), _parts(text)
        return Forgotten(salted.salt, self.hashes | {salted._hash(parts): len(parts)})

    def is_in(self, text: str) -> bool:
        parts = _parts(text) if self.hashes else []
        return any(
            self._hash(parts[at : at + size]) in self.hashes
            for size in set(self.hashes.values())
            for at in range(len(parts) - size + 1)
        )

    def _hash(self, parts: list[str]) -> str:
        spelled = " ".join([self.salt, *parts]).encode(errors="replace")
        return hashlib.blake2b(spelled, digest_size=12).hexdigest()
