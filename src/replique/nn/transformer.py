"""BERT's encoder (Devlin et al. 2019), which sentence encoders are made of."""

import json
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..text.wordpieces import LONGEST
from .backend import lookup

_THEIR_NAMES = {
    "project": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "merge": ["attention.output.dense"],
    "first_norm": ["attention.output.LayerNorm"],
    "expand": ["intermediate.dense"],
    "contract": ["output.dense"],
    "second_norm": ["output.LayerNorm"],
}


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)

    def forward(self, states: Tensor, hidden: Tensor | None) -> Tensor:
        """states [R, S, H]; `hidden` [R, 1, S, S] says where a token may not look."""
        rows, heads, size = len(states), self.heads, self.size
        parts = self.project(states).view(rows, -1, 3 * heads, size).transpose(1, 2)
        queries, keys, values = parts.split(heads, 1)  # each [R, heads, S, size]
        scores = queries @ keys.transpose(2, 3) * size**-0.5
        weights = (scores if hidden is None else scores.masked_fill(hidden, -1e4)).softmax(-1)
        read = (weights @ values).transpose(1, 2).reshape(rows, -1, heads * size)
        states = self.first_norm(states + self.merge(read))
        return self.second_norm(states + self.contract(nn.functional.gelu(self.expand(states))))


class Transformer(nn.Module):
    def __init__(self, vocabulary: int, width: int = 384, heads: int = 12, depth: int = 6) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(vocabulary, width), nn.Embedding(LONGEST, width)
        self.norm = nn.LayerNorm(width, 1e-12)
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(depth))

    def forward(self, tokens: Tensor, places: Tensor, texts: Tensor | None = None) -> Tensor:
        """Return a state for each token [R, S, H]. A row may hold several numbered `texts`."""
        states = self.norm(lookup(self.words.weight, tokens) + self.places(places))
        if torch.is_autocast_enabled("cpu"):  # or each sum with a product would be in float32
            states = states.bfloat16()
        hidden = None if texts is None else texts[:, None, :, None] != texts[:, None, None]
        for layer in self.layers:
            states = layer(states, hidden)
        return states

    def mean(self, tokens: Tensor) -> Tensor:
        """Return the mean state of one text [1, S], at unit length [1, H]."""
        return nn.functional.normalize(self(tokens, torch.arange(tokens.shape[1])[None]).mean(1))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Load a model in Hugging Face's layout."""
        config = json.loads((folder / "config.json").read_bytes())
        theirs = load_file(folder / "model.safetensors")
        first_type = theirs["embeddings.token_type_embeddings.weight"][0]
        ours = {
            "words.weight": theirs["embeddings.word_embeddings.weight"],
            "places.weight": theirs["embeddings.position_embeddings.weight"][:LONGEST] + first_type,
        }
        for kind in ("weight", "bias"):
            ours[f"norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
            for n in range(config["num_hidden_layers"]):
                for name, parts in _THEIR_NAMES.items():
                    joined = [theirs[f"encoder.layer.{n}.{part}.{kind}"] for part in parts]
                    ours[f"layers.{n}.{name}.{kind}"] = torch.cat(joined)
        shape = "vocab_size", "hidden_size", "num_attention_heads", "num_hidden_layers"
        with torch.device("meta"):
            network = cls(*map(config.get, shape))
        network.load_state_dict(ours, assign=True)
        return network
