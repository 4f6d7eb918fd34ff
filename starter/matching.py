"""Training the sentence encoder: on written replies and on real chat."""

import json
import random
from collections.abc import Sequence
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from replique import folder
from replique.blocks import fit, restore
from replique.nn.transformer import Transformer
from replique.pool.encoder import LANGUAGES
from replique.text.wordpieces import WordPieces

from .bilingual import VOCABULARY
from .bilingual import load as load_bilingual
from .corpora import Corpora
from .matcher import Matcher
from .rows import Rows, encoded, mean_states

NEIGHBOURS, WINDOW = 12, 12  # pairs in a group of written ones; turns in a group of real ones
GROUPS = 48  # an update, half on each core


class Example(NamedTuple):
    before: str
    previous: str
    message: str
    reply: str
    kind: int


WRITTEN, REAL, RATED = range(3)  # a rated reply's kind is the last, plus its rating
Group = list[Example]


class Contrast(nn.Module):
    """Each message must pick its own reply among the batch's, and each reply its own message."""

    def __init__(self, matcher: Matcher) -> None:
        super().__init__()
        self.matcher = matcher
        self.sharpness = nn.Parameter(torch.tensor([20.0, 12.0]).log())  # written, real

    def forward(self, rows: Rows, texts: Tensor, kinds: Tensor) -> Tensor:
        """texts [N, 4] numbers each example's texts, with -1 for a turn that is not there."""
        vectors = self.matcher(mean_states(self.matcher.transformer, rows))
        with torch.autocast("cpu", enabled=False):
            message, reply = vectors.message[texts[:, 2]], vectors.reply[texts[:, 3]]
            earlier = vectors.before[texts[:, 0]] * (texts[:, :1] >= 0)
            earlier = earlier + vectors.previous[texts[:, 1]] * (texts[:, 1:2] >= 0)
            return torch.cat(self.losses(message, earlier, reply, kinds)) / NEIGHBOURS

    def losses(
        self, message: Tensor, earlier: Tensor, reply: Tensor, kinds: Tensor
    ) -> list[Tensor]:
        losses = []
        for kind, sharpness in zip((WRITTEN, REAL), self.sharpness.exp(), strict=True):
            logits = sharpness * (message + earlier)[kinds == kind] @ reply[kinds == kind].T
            own = torch.arange(len(logits))
            both = [cross_entropy(x, own, reduction="none") for x in (logits, logits.T)]
            losses.append(sum(both) / (2 if kind == WRITTEN else 4))
        return losses


def load(output: Path) -> tuple[WordPieces, Contrast]:
    tokenizer = WordPieces(json.loads((output / VOCABULARY).read_bytes()))
    return tokenizer, restore(Contrast(Matcher(Transformer(len(tokenizer.pieces)))), output)


def windows(chats: Sequence[Sequence[str]]) -> list[Group]:
    """Cut real conversations into runs of turns, whose replies are each other's hard negatives."""
    examples = [
        Example(*["", "", *chat[max(at - 3, 0) : at + 1]][-4:], REAL)
        for chat in chats
        for at in range(1, len(chat))
    ]
    return [examples[at : at + WINDOW] for at in range(0, len(examples), WINDOW)]


def neighbourhoods(
    chats: Sequence[Sequence[str]], tokenizer: WordPieces, table: Tensor, passes: int
) -> list[Group]:
    """Group written pairs whose messages have like words: a hard choice, at no cost in encoding."""
    examples = [Example("", "", *pair, WRITTEN) for chat in chats for pair in pairwise(chat)]
    spelled = [tokenizer.encode(example.message) for example in examples]
    tokens = torch.tensor([token for text in spelled for token in text])
    rarity = 1 / (1 + tokens.bincount()[tokens] / len(tokens) * 300)
    starts = torch.tensor([0, *map(len, spelled)]).cumsum(0)[:-1]
    bags = nn.functional.embedding_bag(tokens, table, starts, mode="sum", per_sample_weights=rarity)
    bags = normalize(bags - bags.mean(0))

    groups, shuffler = [], torch.Generator().manual_seed(len(examples))
    for _ in range(passes):
        order = torch.randperm(len(bags), generator=shuffler)
        regions = (bags @ bags[order[: len(bags) // 2000 + 1]].T).argmax(1)
        for region in regions.unique():
            members = order[regions[order] == region]
            likeness, free = (bags[members] @ bags[members].T).numpy(), np.arange(len(members))
            while len(free):
                nearest = np.argsort(-likeness[free[0], free])[:NEIGHBOURS]
                groups.append([examples[number] for number in members[free[nearest]].tolist()])
                free = np.delete(free, nearest)
    return groups


def pretrain(corpora: Corpora, bilingual: Path, output: Path) -> None:
    """Real chat teaches what the earlier turns add, and how people type."""
    tokenizer, transformer = load_bilingual(bilingual)
    held_out, chats = written_chats(corpora)
    matcher, table = Matcher(transformer), transformer.words.weight.data
    some = [tokenizer.encode(text) for chat in chats[:3000] for text in chat]
    matcher.begin_with(encoded(transformer, some))
    groups = neighbourhoods(chats[::2], tokenizer, table, 1) + real_groups(corpora, chats)
    checks = neighbourhoods(held_out, tokenizer, table, 1)
    train(tokenizer, Contrast(matcher), groups, checks, output, 2e-4)


def tune(corpora: Corpora, pretrained: Path, output: Path) -> None:
    tokenizer, network = load(pretrained)
    held_out, chats = written_chats(corpora)
    table = network.matcher.transformer.words.weight.data
    groups = neighbourhoods(chats, tokenizer, table, 2) + real_groups(corpora, chats)[::3]
    checks = neighbourhoods(held_out, tokenizer, table, 1)
    train(tokenizer, network, groups, checks, output, 2e-4)


def written_chats(corpora: Corpora) -> tuple[list[list[str]], list[list[str]]]:
    """Return the written chats to validate on, and those to learn from."""
    chats = [chat for language in LANGUAGES for chat in corpora.answered(language)]
    random.Random(0).shuffle(chats)
    return chats[:800], chats[800:]


def real_groups(corpora: Corpora, written: list[list[str]]) -> list[Group]:
    """The rated messages are left out, so that the chooser meets them as it will meet new ones."""
    rated = {one.message for one in corpora.rated()}
    chats = corpora.chats["chitchat"] + corpora.chats["xpersona_fr"]
    groups = windows(chats + [chat for chat in written if len(chat) > 2][::2])
    return list(filter(None, ([x for x in group if x.message not in rated] for group in groups)))


def train(
    tokenizer: WordPieces,
    network: Contrast,
    groups: list[Group],
    held_out: list[Group],
    output: Path,
    learning_rate: float,
) -> None:
    encode = cache(tokenizer.encode)

    def batch(chosen: Sequence[Group]) -> tuple[Rows, Tensor, Tensor]:
        examples = [example for group in chosen for example in group]
        texts = dict.fromkeys(text for example in examples for text in example[:4] if text)
        numbers = dict(zip(texts, count())) | {"": -1}
        places = [[numbers[text] for text in example[:4]] for example in examples]
        kinds = [example.kind for example in examples]
        return Rows.of(list(map(encode, texts))), torch.tensor(places), torch.tensor(kinds)

    def validate(network: Contrast) -> float:
        parts = [held_out[at : at + GROUPS // 2] for at in range(0, len(held_out), GROUPS // 2)]
        with torch.autocast("cpu"):
            return float(NEIGHBOURS * torch.cat([network(*batch(part)) for part in parts]).mean())

    fit(
        network,
        len(groups),
        lambda numbers, _: batch([groups[number] for number in numbers]),
        validate,
        output,
        epochs=1,
        batch_size=GROUPS,
        files={VOCABULARY: json.dumps(tokenizer.pieces).encode()},
        resume=(output / folder.CHECKPOINT).exists(),
        learning_rate=learning_rate,
        embedding_pace=2,
        precision="auto",
        validations=6,
        keep="last",
    )
