"""Fetching a multilingual sentence encoder, and exporting it for a model's folder."""

from pathlib import Path

import torch
from torch import Tensor

from .. import folder
from ..errors import RepliqueError
from ..nn.transformer import Transformer
from ..pool.bank import SIZE
from .export import traced
from .quantize import quantize

HUB = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # Apache-2.0
PIECES = "sentencepiece.bpe.model"
FILES = "config.json", "model.safetensors", PIECES


def finder_parts(name: str) -> dict[str, bytes]:
    """`name` is "multilingual", or a folder that holds the files of that model."""
    place = _downloaded() if name == "multilingual" else Path(name).expanduser()
    if not all((place / file).is_file() for file in FILES):
        raise RepliqueError(f"--encoder is `multilingual`, or a folder with {', '.join(FILES)}.")
    network = Transformer.read(place)
    # Random directions keep the angles, and make all coordinates matter alike.
    noise = torch.randn(
        network.words.embedding_dim, SIZE, generator=torch.Generator().manual_seed(0)
    )
    directions = torch.linalg.qr(noise).Q if len(noise) >= SIZE else noise

    def encode(tokens: Tensor) -> tuple[Tensor]:
        return (torch.nn.functional.normalize(network.mean(tokens) @ directions),)

    graph = traced(network, encode, (torch.arange(5)[None],), {"tokens": {1: "S"}}, {"vector": {}})
    quantize(graph, small_tables=True)
    return dict(
        zip(folder.FINDER, (graph.SerializeToString(), (place / PIECES).read_bytes()), strict=True)
    )


def _downloaded() -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise RepliqueError("--encoder multilingual needs: pip install huggingface_hub") from None
    try:
        return Path(snapshot_download(HUB, allow_patterns=list(FILES)))
    except Exception as error:  # its network errors share no class
        raise RepliqueError(
            f"Cannot download {HUB} ({type(error).__name__}). "
            "Go online, or give --encoder a folder that holds it."
        ) from None
