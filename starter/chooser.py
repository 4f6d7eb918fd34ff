"""The chooser's network: from the evidence to the chance of each rating.

Sentence vectors say whether a reply is on the subject. They miss the one word that speaks of
something that was never said, so each word of the reply is also set against the conversation's
(Parikh et al. 2016).
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad

from replique.nn.dropout import Dropout
from replique.pool.bank import SIZE
from replique.pool.reading import TURNS
from replique.text.wordpieces import LONGEST

WORD, WIDTH, FIGURES = 64, 48, 13


def word_table(embeddings: Tensor, counts: Tensor) -> Tensor:
    """Return [V, WORD + 1]: each token's main directions at unit length, and how rare it is."""
    centred = embeddings - embeddings[counts > 0].mean(0)
    directions = torch.linalg.svd(centred[counts > 0], full_matrices=False).Vh[:WORD]
    rarity = -((counts + 1) / counts.sum()).log() / 15
    return torch.cat([normalize(centred @ directions.T), rarity[:, None]], 1)


class Phrasing(nn.Module):
    """Mixes each token [..., T, H] with its two neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(3 * WIDTH, WIDTH)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        wide = pad(states * real, (0, 0, 1, 1))
        three = torch.cat([wide[..., :-2, :], wide[..., 1:-1, :], wide[..., 2:, :]], -1)
        return (states + gelu(self.mix(three))) * real


class Chooser(nn.Module):
    words: Tensor

    def __init__(self, words: Tensor, dropout: float = 0.15) -> None:
        super().__init__()
        self.register_buffer("words", words)
        self.dropout = Dropout(dropout)
        self.said, self.offered = nn.Linear(WORD + 1, WIDTH), nn.Linear(WORD + 1, WIDTH)
        self.turns, self.places = nn.Embedding(TURNS + 1, WIDTH), nn.Embedding(LONGEST, WIDTH)
        self.matches = nn.Linear(2 * (TURNS + 1), WIDTH)
        self.context_phrasing, self.reply_phrasing = Phrasing(), Phrasing()
        self.query, self.compare = nn.Linear(WIDTH, WIDTH), nn.Linear(3 * WIDTH, WIDTH)
        self.meanings = nn.Linear(3 * SIZE, 16)
        self.figures = nn.Linear(FIGURES + 9, 64)
        self.mix = nn.Linear(3 * WIDTH + 16, 64)
        self.rate = nn.Sequential(nn.GELU(), nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 2))
        for table in (self.turns, self.places):
            nn.init.normal_(table.weight, std=0.1)

    def forward(
        self,
        context: Tensor,
        turns: Tensor,
        places: Tensor,
        asked: Tensor,
        tokens: Tensor,
        vectors: Tensor,
        figures: Tensor,
        likelihoods: Tensor,
    ) -> Tensor:
        """Take the `Evidence` of P prompts. Return the logits [P, K, 2] of sensible, and then of
        specific given sensible."""
        said, offered = (nn.functional.embedding(x, self.words) for x in (context, tokens))
        heard, spoken = (context > 0).float()[..., None], (tokens > 0).float()[..., None]
        lengths = spoken.sum(2).clamp(min=1)  # [P, K, 1]

        # How near does each word of a reply come to some word of each turn?
        alike = offered[..., :WORD] @ said[:, None, :, :WORD].transpose(2, 3)  # [P, K, T, C]
        masks = [((turns == n) & (context > 0)).float()[:, None, None] for n in range(TURNS + 1)]
        nearest = torch.stack([(alike * mask).amax(3) for mask in masks], 3)
        matches = torch.cat([nearest, (1 - nearest) * offered[..., WORD:]], 3)
        # And how much of the message does the reply take up?
        weights = masks[0][:, 0] * said[:, None, :, WORD] ** 3  # [P, 1, C]
        taken = ((alike * spoken).amax(2) ** 3 * weights).sum(2, True) / (
            weights.sum(2, True) + 0.1
        )

        keys = 3 * self.said(self.dropout(said)) + self.turns(turns) + self.places(places)
        keys = self.context_phrasing(keys, heard)[:, None]  # [P, 1, C, H]
        states = 3 * (self.offered(self.dropout(offered)) + self.matches(matches))
        states = self.reply_phrasing(states, spoken)  # [P, K, T, H]
        scores = self.query(states) @ keys.transpose(2, 3) / WIDTH**0.5
        read = (scores + 1e4 * (heard[:, None].transpose(2, 3) - 1)).softmax(3) @ keys
        compared = self.compare(torch.cat([states, read, states * read], 3)).relu() * spoken
        words = [compared.sum(2) / lengths, compared.amax(2), compared[:, :, 0]]

        message = asked[:, None, :SIZE].expand_as(vectors)
        meanings = torch.cat([message * vectors * SIZE**0.5, vectors, message], 2) * 4
        prompted, alone = likelihoods[..., :1] / 20, likelihoods[..., 1:] / 20
        gain = 2 * (prompted - alone)
        known = [(prompted < 0).float(), prompted, gain, 5 * prompted / lengths, 5 * gain / lengths]
        sizes = [lengths.log() - 2, masks[0].sum(3).log().expand_as(lengths) - 3]
        unmatched = (matches[..., TURNS + 1] * spoken[..., 0]).amax(2, True)
        numbers = torch.cat([4 * (figures - 0.4), *known, *sizes, 3 * taken, 3 * unmatched], 2)
        learned = torch.cat([*words, self.meanings(self.dropout(meanings))], 2)
        return self.rate(self.figures(numbers) + self.mix(self.dropout(learned)))
