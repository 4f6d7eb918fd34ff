"""Two small classifiers on the sentence encoder: a message's language, and its topic."""

import random
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from replique.blocks import fit
from replique.nn.transformer import Transformer
from replique.pool.encoder import LANGUAGES, TOPICS
from replique.text.wordpieces import WordPieces

from .corpora import Corpora, written
from .rows import WIDTH, encoded

ORDINARY = 5000  # messages of each language that are taken to be on none of the topics


class Classifiers(nn.Module):
    """The encoder was taught to ignore the language, so that one also reads the bare tokens."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.spelling = nn.Embedding(vocabulary, len(LANGUAGES) + 1)
        nn.init.zeros_(self.spelling.weight)
        self.language = nn.Linear(WIDTH, len(LANGUAGES) + 1)
        self.topic = nn.Sequential(
            nn.Linear(WIDTH, 128), nn.GELU(), nn.Linear(128, len(TOPICS) + 1)
        )

    def logits(self, tokens: Tensor, means: Tensor) -> tuple[Tensor, Tensor]:
        """tokens [N, S], with 0 for padding; their mean states [N, H]"""
        real = (tokens > 0).float()[..., None]
        spelling = (self.spelling(tokens) * real).sum(1) / real.sum(1).sqrt()
        return self.language(means * 4) + spelling, self.topic(means * WIDTH**0.5)

    def forward(self, tokens: Tensor, means: Tensor, language: Tensor, topic: Tensor) -> Tensor:
        languages, topics = self.logits(
            tokens, means + 0.02 * self.training * torch.randn_like(means)
        )
        losses = cross_entropy(languages, language, reduction="none")
        return losses + cross_entropy(topics, topic, reduction="none")


def train(
    corpora: Corpora, tokenizer: WordPieces, encoder: Transformer, output: Path
) -> Classifiers:
    shuffler, rows = random.Random(0), [tuple(row) for row in written("topics")]
    for language in LANGUAGES:
        texts = list(chain.from_iterable(corpora.answered(language)))
        texts += [m.text for chat in corpora.messages["chitchat"] for m in chat] * (
            language == "en"
        )
        rows += [
            (text, language, "")
            for text in shuffler.sample(texts, ORDINARY * (1 + (language == "en")))
        ]
    shuffler.shuffle(rows)

    spelled = [tokenizer.encode(text) for text, *_ in rows]
    columns = (
        nn.utils.rnn.pad_sequence(list(map(torch.tensor, spelled)), batch_first=True),
        encoded(encoder, spelled),
        torch.tensor([(*LANGUAGES, "").index(language) for _, language, _ in rows]),
        torch.tensor([(*TOPICS, "").index(topic) for *_, topic in rows]),
    )
    held_out = len(rows) // 20
    return fit(
        Classifiers(len(tokenizer.pieces)),
        len(rows) - held_out,
        lambda numbers, _: tuple(column[held_out + numbers] for column in columns),
        lambda network: network(*(column[:held_out] for column in columns)).mean(),
        output,
        epochs=10,
        batch_size=128,
        shards=1,
        overwrite=True,
        learning_rate=4e-3,
        embedding_pace=8,
        weight_decay=0.03,
    )
