"""Teaching French to the English sentence encoder (Reimers and Gurevych 2020).

It gets the commonest French words, and learns to give a French sentence the vector that it gave
the English one.
"""

import json
import unicodedata
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from torch import Tensor, nn

from replique import folder
from replique.blocks import fit, restore
from replique.nn.transformer import Transformer
from replique.text.wordpieces import SPECIALS, WordPieces, plain_words

from .corpora import Corpora
from .rows import Rows, encoded, mean_states

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"  # Apache-2.0
FRENCH_WORDS, CHAT_WORDS = 5500, 400
VOCABULARY = "pieces.json"


class Student(nn.Module):
    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, rows: Rows, targets: Tensor) -> Tensor:
        return 1 - (mean_states(self.transformer, rows) * targets).sum(1)


def load(output: Path) -> tuple[WordPieces, Transformer]:
    tokenizer = WordPieces(json.loads((output / VOCABULARY).read_bytes()))
    return tokenizer, restore(Student(Transformer(len(tokenizer.pieces))), output).transformer


def train(corpora: Corpora, output: Path) -> None:
    files = ["config.json", "model.safetensors", "vocab.txt"]
    place = Path(snapshot_download(PRETRAINED, allow_patterns=files))
    pieces, network = (
        (place / "vocab.txt").read_text("utf-8").split("\n")[:-1],
        Transformer.read(place),
    )
    # Its other alphabets are single letters, which teach nothing.
    kept = SPECIALS + [piece for piece in pieces if piece[0] != "[" and _is_latin(piece[-1])]
    table = network.words.weight.data[list(map(WordPieces(pieces).numbers.get, kept))]
    network.words, english = nn.Embedding.from_pretrained(table), WordPieces(kept)

    # English chat is there to keep the English from drifting.
    chat = [turn for turns in corpora.chats["chitchat"] for turn in turns if len(turn) < 100]
    pairs = list({fr: (en, fr) for en, fr in corpora.translations}.values())
    pairs += [(text, text) for text in chat[::3] + [en for en, _ in pairs[::12]]]
    sources = {en: number for number, en in enumerate(dict.fromkeys(en for en, _ in pairs))}
    vectors = encoded(network, list(map(english.encode, sources)))
    targets = vectors[[sources[en] for en, _ in pairs]]

    added = _new_words(corpora, english, table)
    tokenizer = WordPieces([*kept, *added])
    table = torch.cat([table, torch.stack(list(added.values()))])
    network.words = nn.Embedding.from_pretrained(table, freeze=False)
    tokens = [tokenizer.encode(text) for _, text in pairs]
    held_out, learned = np.split(np.random.default_rng(0).permutation(len(pairs)), [500])

    def batch(numbers: np.ndarray) -> tuple[Rows, Tensor]:
        return Rows.of([tokens[number] for number in numbers]), targets[numbers]

    fit(
        Student(network),
        len(learned),
        lambda numbers, _: batch(learned[numbers]),
        lambda student: student(*batch(held_out)).mean(),
        output,
        epochs=1,
        batch_size=256,
        files={VOCABULARY: json.dumps(tokenizer.pieces).encode()},
        resume=(output / folder.CHECKPOINT).exists(),
        optimizer="adam",
        learning_rate=2e-4,
        embedding_pace=8,
        precision="auto",
        validations=5,
    )


def _is_latin(letter: str) -> bool:
    return not letter.isalpha() or unicodedata.name(letter, "").startswith("LATIN")


def _new_words(corpora: Corpora, english: WordPieces, table: Tensor) -> dict[str, Tensor]:
    """Return the words to add, each with its first embedding."""

    def commonest(chats: list, count: int) -> list[str]:
        counts = Counter(word for chat in chats for text in chat for word in plain_words(text))
        return [word for word, _ in counts.most_common() if word not in english.numbers][:count]

    def spelled(text: str) -> Tensor:
        return table[english.encode(text)[1:-1]].mean(0)

    def described(word: str) -> str:
        if word == "\n":
            return "."
        return word if word.isalnum() else unicodedata.name(word, word)  # FACE WITH TEARS OF JOY

    french = [[fr for _, fr in corpora.translations], *corpora.answered("fr") * 3]
    words = commonest(corpora.chats["chitchat"] + corpora.answered("en"), CHAT_WORDS)
    words += commonest(french, FRENCH_WORDS)
    added = {word: spelled(described(word)) for word in words}

    # A French word starts as the English words that come with it most surely (Dice's coefficient).
    counts: Counter[str] = Counter()
    together: Counter[tuple[str, str]] = Counter()
    for en, fr in corpora.translations:
        left, right = set(plain_words(fr)) & added.keys(), {f" {w}" for w in plain_words(en)}
        counts.update(left | right)
        together.update(product(left, right))
    weights: dict[str, dict[str, float]] = {}
    for (word, other), count in together.items():
        if count > 2 and (dice := 2 * count / (counts[word] + counts[other])) > 0.03:
            weights.setdefault(word, {})[other] = dice**2
    for word, shares in weights.items():
        added[word] = sum(spelled(other) * x for other, x in shares.items()) / sum(shares.values())
    return added
