"""BERT's encoder (Devlin et al. 2019), over rows that may each hold several texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from replique.nn.backend import has_bfloat16, lookup
from replique.text.wordpieces import LONGEST

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"  # Apache-2.0
WIDTH, HEADS, LAYERS = 384, 12, 6


class Rows(NamedTuple):
    """Texts packed into rows, so that no product is spent on padding."""

    tokens: Tensor  # [R, S]
    places: Tensor  # [R, S]: of each token in its text
    texts: Tensor  # [R, S]: the number of each token's text, from 1; 0 on padding

    @staticmethod
    def of(texts: Sequence[Sequence[int]]) -> "Rows":
        """Put each text, the longest first, in the fullest row that has room for it."""
        rows = np.zeros((3, len(texts) + 8, LONGEST), np.int64)
        with_room: list[list[int]] = [[] for _ in range(LONGEST + 1)]
        with_room[LONGEST] = list(range(len(texts)))[::-1]
        for number in sorted(range(len(texts)), key=lambda number: -len(texts[number])):
            size = len(texts[number])
            room = next(room for room in range(size, LONGEST + 1) if with_room[room])
            row, start = with_room[room].pop(), LONGEST - room
            rows[:, row, start : start + size] = texts[number], range(size), [number + 1] * size
            with_room[room - size].append(row)
        used = len(texts) - len(with_room[LONGEST])
        return Rows(*torch.from_numpy(rows[:, : -(-used // 4) * 4]))  # few shapes, for bfloat16


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)

    def forward(self, states: Tensor, hidden: Tensor | None) -> Tensor:
        """states [R, S, H]; `hidden` [R, 1, S, S] says where a token may not look."""
        parts = (
            self.project(states).view(len(states), -1, 3 * HEADS, WIDTH // HEADS).transpose(1, 2)
        )
        queries, keys, values = parts.split(HEADS, 1)  # each [R, heads, S, H / heads]
        scores = queries @ keys.transpose(2, 3) * (WIDTH // HEADS) ** -0.5
        weights = (scores if hidden is None else scores.masked_fill(hidden, -1e4)).softmax(-1)
        read = (weights @ values).transpose(1, 2).reshape(len(states), -1, WIDTH)
        states = self.first_norm(states + self.merge(read))
        return self.second_norm(states + self.contract(nn.functional.gelu(self.expand(states))))


class Transformer(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(vocabulary, WIDTH), nn.Embedding(LONGEST, WIDTH)
        self.norm = nn.LayerNorm(WIDTH, 1e-12)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, tokens: Tensor, places: Tensor, texts: Tensor | None = None) -> Tensor:
        """Return a state for each token [R, S, H]. A token sees its own text only."""
        states = self.norm(lookup(self.words.weight, tokens) + self.places(places))
        if torch.is_autocast_enabled("cpu"):  # or each sum with a product would be in float32
            states = states.bfloat16()
        hidden = None if texts is None else texts[:, None, :, None] != texts[:, None, None]
        for layer in self.layers:
            states = layer(states, hidden)
        return states

    def vectors(self, rows: Rows) -> Tensor:
        """Return each text's mean state, at unit length [N, H]."""
        states, texts = self(*rows).flatten(0, 1).float(), rows.texts.flatten()
        sums = states.new_zeros(int(texts.max()) + 1, WIDTH).index_add(0, texts, states)
        return nn.functional.normalize(sums[1:])

    @torch.no_grad()
    def vectors_of(self, texts: Sequence[Sequence[int]]) -> Tensor:
        parts = [Rows.of(texts[at : at + 256]) for at in range(0, len(texts), 256)]
        with torch.autocast("cpu", enabled=has_bfloat16(torch.device("cpu"))):
            return torch.cat([self.vectors(rows) for rows in parts])


def pretrained() -> tuple[list[str], Transformer]:
    """Return the outside model's word pieces and its network."""
    pieces = Path(hf_hub_download(PRETRAINED, "vocab.txt")).read_text("utf-8").split("\n")[:-1]
    theirs = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    first_type = theirs["embeddings.token_type_embeddings.weight"][0]
    ours = {
        "words.weight": theirs["embeddings.word_embeddings.weight"],
        "places.weight": theirs["embeddings.position_embeddings.weight"][:LONGEST] + first_type,
    }
    names = {
        "project": [f"attention.self.{part}" for part in ("query", "key", "value")],
        "merge": ["attention.output.dense"],
        "first_norm": ["attention.output.LayerNorm"],
        "expand": ["intermediate.dense"],
        "contract": ["output.dense"],
        "second_norm": ["output.LayerNorm"],
    }
    for kind in ("weight", "bias"):
        ours[f"norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for n in range(LAYERS):
            for name, parts in names.items():
                joined = [theirs[f"encoder.layer.{n}.{part}.{kind}"] for part in parts]
                ours[f"layers.{n}.{name}.{kind}"] = torch.cat(joined)
    network = Transformer(len(pieces))
    network.load_state_dict(ours)
    return pieces, network
