"""Can a third party tell whose bot is whose? The judge has read the real people."""

import re
from collections import Counter
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from .config import Network
from .corpus import Source, read
from .errors import OptionError, SourceError
from .keywords import UnseededOptions
from .model import Model
from .nn.classifier import Classifier
from .text.ragged import Integers
from .text.tokenizer import END, Subwords
from .training.custom.fit import fit

SETS, SET_SIZE = 200, 10
FEWEST_LINES, MOST_LINES, MOST_PROMPTS = 50, 20_000, 2000
LONGEST = 48  # tokens
JUDGE = Network(width=64, encoder_layers=1, residual=True, dropout=0.4, input_dropout=0.4)


def compare_styles(
    models: Sequence[Model],
    lines: Sequence[Source],
    prompts: Source,
    seed: int = 0,
    **options: Unpack[UnseededOptions],
) -> dict[str, Any]:
    """Return how often a judge, given ten replies, says which of two models wrote them.

    The judge learns from the replies in `lines`, one source for each model's person, which neither
    model should have seen. Other keywords are those of `Model.reply`.
    """
    if len(models) != 2 or len(lines) != 2:
        raise OptionError("Comparing styles takes two models, and real lines for each of them.")
    asked = list({pair.prompt: pair.reply for pair in read(prompts).pairs}.items())
    if len(asked) < SET_SIZE:
        raise SourceError(f"There are {len(asked)} prompts. Give at least {SET_SIZE}.")
    asked = asked[:: len(asked) // MOST_PROMPTS + 1]
    corpora = [read(source).pairs for source in lines]
    real = [[pair.reply for pair in pairs] for pairs in corpora]
    replies = [m.reply_many([prompt for prompt, _ in asked], seed=seed, **options) for m in models]

    speakers = {pair.speaker for pairs in corpora for pair in pairs}
    speakers |= {name for model in models for name in model.speakers}
    hidden = names([*real[0], *real[1], *(text for pair in asked for text in pair)], speakers)
    # A model's own names may have no capitals, so it may use only the words that the judge read.
    known = {word for side in real for line in side for word in bare(line, hidden).split()}
    judge = Judge([[bare(line, hidden) for line in side] for side in real], seed)
    said = [[bare(reply, set(_words(reply)) - known) for reply in side] for side in replies]
    leanings = [judge.leanings(side) for side in said]

    random = np.random.default_rng(seed)
    sets = np.stack([random.choice(len(asked), SET_SIZE, False) for _ in range(SETS // 2)])
    by_model = [float(np.mean(leanings[0][sets].sum(1) < 0))]
    by_model.append(float(np.mean(leanings[1][sets].sum(1) > 0)))
    return {
        "accuracy": round(sum(by_model) / 2, 4),
        "by_model": by_model,
        "one_reply": float(np.mean([leanings[0] < 0, leanings[1] > 0])),
        "one_real_line": judge.accuracy,
        "sets": SETS,
        "prompts": len(asked),
    }


def names(texts: Sequence[str], speakers: set[str]) -> set[str]:
    """Return the words that mostly have a capital inside a sentence, and the speakers' names."""
    inside = Counter(
        w for text in texts for w in re.findall(r"(?<=[\w,] )\w+|(?<=\w['’-])\w+", text)
    )
    plain = Counter(word for text in texts for word in re.findall(r"\w+", text) if word.islower())
    capitalised = {w.lower() for w, count in inside.items() if count > plain[w.lower()]}
    called = {word for name in speakers for word in _words(name) if plain[word] < 3}
    return (capitalised - {"i"}) | called


def bare(text: str, hidden: set[str]) -> str:
    """Return the text in lower case, without its punctuation and without the hidden words."""
    return " ".join(word for word in _words(text) if word not in hidden)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


class Judge:
    """Learns from equally many lines of two people which of them wrote a line."""

    def __init__(self, sides: list[list[str]], seed: int) -> None:
        random = np.random.default_rng(seed)
        count = min(MOST_LINES, *map(len, sides))
        if count < FEWEST_LINES:
            raise SourceError(
                f"The judge has {count} real lines of one person. It needs {FEWEST_LINES}."
            )
        texts = [side[i] for side in sides for i in random.permutation(len(side))[:count]]
        order = random.permutation(len(texts))
        texts, labels = [texts[i] for i in order], torch.from_numpy(order // count)
        self.tokenizer = Subwords.learn(texts, 2000)
        tokens, lengths = self._tensors(texts)
        held = slice(len(texts) - len(texts) // 10, None)

        def batch(rows: Integers, random: np.random.Generator) -> tuple[Tensor, ...]:
            # Bots say less than people, so the judge also learns from the beginnings of lines.
            cut = lengths[rows].minimum(torch.from_numpy(random.integers(4, LONGEST, len(rows))))
            return tokens[rows, : cut.max()], cut, labels[rows]

        def loss(network: Classifier) -> float:
            return float(network(tokens[held], lengths[held], labels[held]).mean())

        with TemporaryDirectory() as scratch, torch.random.fork_rng([]):
            torch.manual_seed(seed)
            network = Classifier(JUDGE, len(self.tokenizer), 2)
            settings: dict = {"epochs": 8, "learning_rate": 4e-3, "seed": seed, "quiet": True}
            self.network = fit(network, held.start, batch, loss, scratch, **settings)
        self.accuracy = float(np.mean((self.leanings(texts[held]) > 0) == labels[held].numpy()))

    @torch.no_grad()
    def leanings(self, texts: list[str]) -> np.ndarray:
        """Return the log-odds that the second person wrote each text."""
        return self.network.logits(*self._tensors(texts)).diff()[:, 0].numpy()

    def _tensors(self, texts: list[str]) -> tuple[Tensor, Tensor]:
        closed = self.tokenizer.encode_corpus(texts).each_followed_by(END)
        cut = closed.slices(closed.bounds[:-1], np.minimum(closed.lengths, LONGEST))
        return torch.from_numpy(cut.padded(LONGEST)), torch.from_numpy(cut.lengths)
