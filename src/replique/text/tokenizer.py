"""Word, character and subword tokenizers, behind one interface.

At every level a token carries the space before it, so decoding is plain concatenation.
"""

import io
import json
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import import_module
from itertools import chain, count
from typing import ClassVar

import numpy as np
import sentencepiece

from .ragged import Ragged

# A prompt ends in END, in REVERSE to ask what came before it, or is UNPROMPTED alone.
END, UNKNOWN, REVERSE, UNPROMPTED = range(4)
SPECIALS = ["<end>", "<unknown>", "<reverse>", "<unprompted>"]
LEARNING_CHARACTERS = 2_000_000  # more text than this hardly changes a vocabulary
FEWEST_USES = 12  # for a token that is added to a trained model

# No subword joins a word to the marks after it, though "don't" may be one.
_JOINT, _BREAK = re.compile(r"(?<=\w)(?=[^\w\s'’])|(?<=[^\w\s'’])(?=\w)"), "\x1f"


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: 1 + sum(map(len, texts)) // LEARNING_CHARACTERS]


class Tokenizer(ABC):
    """Is made from its `serialised` bytes, which `learn` finds."""

    lossless: ClassVar[bool] = False
    # Text is read after a space, so that a first word is the same token as a later one.
    keeps_first_space: ClassVar[bool] = True
    tokens: list[str]

    def __init__(self, serialised: bytes) -> None:
        self.serialised = serialised

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> "Tokenizer":
        """Learn `size` tokens from the texts, or as many as they hold."""
        return cls(cls._learn([" " + text for text in _sample(texts)], size))

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        return self.spell(" " + text)[not self.keeps_first_space :] if text else []

    def encode_corpus(self, texts: Sequence[str]) -> Ragged:
        """Return `encode` of each text, several times faster: each distinct word is encoded once.

        That is exact because no token reaches across a space.
        """
        numbers: dict[str, int] = defaultdict(count().__next__)
        parts = []
        for start in range(0, len(texts), 100_000):  # in parts, to keep the peak of memory low
            part = texts[start : start + 100_000]
            words = chain.from_iterable(text.split(" ") for text in part if text)
            numbered = np.fromiter(map(numbers.__getitem__, words), np.int32)
            parts.append((numbered, [text.count(" ") + 1 if text else 0 for text in part]))
        spellings = Ragged.of([self.spell(" " + word) for word in numbers])
        encoded = [spellings[numbered].grouped(counts) for numbered, counts in parts]
        return Ragged.joined([part.without_first(not self.keeps_first_space) for part in encoded])

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text, without special tokens."""
        return self._decode([token for token in tokens if token >= len(SPECIALS)]).removeprefix(" ")

    def extended(self, texts: Sequence[str], most: int) -> "Tokenizer":
        """Return this tokenizer with tokens added for new texts. Old ones keep their numbers."""
        return self

    @classmethod
    @abstractmethod
    def _learn(cls, texts: list[str], size: int) -> bytes: ...

    @abstractmethod
    def spell(self, text: str) -> list[int]:
        """Return the tokens of the text as it is, with no space before it."""

    def _decode(self, tokens: list[int]) -> str:
        return "".join(self.tokens[token] for token in tokens)


class Words(Tokenizer):
    """The commonest lower-cased words and marks. Any other is unknown."""

    pattern = re.compile(r" ?(?:\w+(?:['’]\w+)*|\S)|\s")

    def __init__(self, serialised: bytes) -> None:
        super().__init__(serialised)
        self.tokens = SPECIALS + json.loads(serialised)
        self._numbers = dict(zip(self.tokens, count()))

    @classmethod
    def _learn(cls, texts: list[str], size: int) -> bytes:
        counts = Counter(chain.from_iterable(cls.pattern.findall(text.lower()) for text in texts))
        return json.dumps([token for token, _ in counts.most_common(size)]).encode()

    def spell(self, text: str) -> list[int]:
        return [self._numbers.get(token, UNKNOWN) for token in self.pattern.findall(text.lower())]


class Characters(Words):
    """The commonest lower-cased characters."""

    pattern = re.compile(".", re.DOTALL)
    keeps_first_space = False


class Subwords(Tokenizer):
    """SentencePiece's byte-pair encoding. A character that it never saw is spelled in bytes."""

    lossless = True
    SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # how SentencePiece writes a space

    def __init__(self, serialised: bytes) -> None:
        super().__init__(serialised)
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialised)
        pieces = self._pieces.id_to_piece(list(range(len(self._pieces))))
        self.tokens = [piece.replace(self.SPACE, " ") for piece in pieces]
        self._first_byte = len(SPECIALS)

    @classmethod
    def _learn(cls, texts: list[str], size: int) -> bytes:
        # Every character needs a place, and Chinese alone has more than a small vocabulary.
        size = max(size, len(set("".join(texts))) + size // 2 + 256)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(_JOINT.sub(_BREAK, text[:1000]) for text in texts),
            model_writer=model,
            model_type="bpe",
            vocab_size=size + len(SPECIALS),
            hard_vocab_limit=False,
            character_coverage=0.9999,
            byte_fallback=True,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            pretokenization_delimiter=_BREAK,
            split_by_unicode_script=False,
            eos_id=END,
            eos_piece=SPECIALS[END],
            unk_id=UNKNOWN,
            unk_piece=SPECIALS[UNKNOWN],
            bos_id=-1,
            control_symbols=SPECIALS[REVERSE:],
            num_threads=1,
            minloglevel=2,
        )
        return model.getvalue()

    def extended(self, texts: Sequence[str], most: int) -> "Subwords":
        """Add the emoji, slang and words of other languages that come often in the texts."""
        sample, known = _sample(texts), set(self.tokens)
        new = [token for token in self.learn(sample, most).tokens if token not in known]
        uses = np.bincount(self._with(new).encode_corpus(sample).values)[len(self) :]
        common = [token for token, used in zip(new, uses, strict=False) if used >= FEWEST_USES]
        common += [letter for letter, used in Counter("".join(sample)).items() if used > 1]
        # A token is reached by merging smaller ones, so those must come too.
        parts = {t[i:j] for t in common for j in range(len(t) + 1) for i in range(j)}
        return self._with([token for token in new if token in parts])

    def _with(self, tokens: list[str]) -> "Subwords":
        schema = import_module("sentencepiece.sentencepiece_model_pb2")  # slow, and seldom needed
        model = schema.ModelProto.FromString(self.serialised)
        for token in tokens:  # the lowest scores, so these merge after all the old ones
            model.pieces.add(piece=token.replace(" ", self.SPACE), score=-len(model.pieces))
        return Subwords(model.SerializeToString())

    def spell(self, text: str) -> list[int]:
        parts = text.encode(errors="replace").split(self.SPACE.encode())
        first, *rest = map(self._pieces.encode, parts)
        for tokens in rest:  # that block, when someone really typed it
            first += [self._first_byte + byte for byte in self.SPACE.encode()] + tokens
        return first

    def _decode(self, tokens: list[int]) -> str:
        spelled = b"".join(
            bytes([byte])
            if (byte := token - self._first_byte) < 256
            else self.tokens[token].encode()
            for token in tokens
        )
        return spelled.decode(errors="ignore")  # bytes that spell no character show as nothing


TOKENIZERS: dict[str, type[Tokenizer]] = {"word": Words, "char": Characters, "subword": Subwords}
