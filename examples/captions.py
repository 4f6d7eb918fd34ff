"""Captions, one to many: a picture becomes the decoder's first state (Vinyals et al. 2015)."""

import json
import textwrap
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, read_picture
from PIL import Image, ImageDraw
from sacrebleu import corpus_bleu
from torch import Tensor, nn

from replique import RepliqueError, blocks

SHAPE = blocks.Network(width=128, decoder_layers=1, attention=False, residual=True, dropout=0.2)
SIZE, CROP = 72, 64  # pixels
VOCABULARY = "words.json"


class Eye(nn.Module):
    """An encoder for pictures [B, H, W, 3]."""

    summary_size = SHAPE.width

    def __init__(self) -> None:
        super().__init__()
        channels = 3, 24, 48, 96, SHAPE.width
        self.layers = nn.Sequential()
        for before, after in pairwise(channels):
            self.layers.extend(
                [nn.Conv2d(before, after, 3, 2, 1), nn.GroupNorm(4, after), nn.ReLU()]
            )

    def forward(self, pictures: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.layers(4 * pictures.permute(0, 3, 1, 2) - 2).flatten(2).mT  # [B, 16, H]
        return patches, patches.mean(1)


class Captioner(blocks.EncoderDecoder):
    def __init__(self, words: blocks.Words) -> None:
        super().__init__(SHAPE, Eye(), blocks.Embedding(len(words), SHAPE))
        self.words = words

    def forward(self, *batch: Tensor) -> Tensor:
        return -super().forward(*batch).sum(1)

    def describe(self, pictures: Tensor) -> list[str]:
        found = blocks.beam_search(blocks.TorchStepper(self), list(pictures), blocks.Rules(30), 3)
        return [self.words.decode(best.tokens) for (best,) in found]


def read_set(folder: Path, split: str) -> tuple[Tensor, list[list[str]]]:
    try:
        lines = (folder / "captions.jsonl").read_text("utf-8-sig").splitlines()
        rows = [row for row in map(json.loads, filter(str.strip, lines)) if row["split"] == split]
        pictures = torch.stack([read_picture(folder / row["image"], "RGB", SIZE) for row in rows])
        return pictures, [[caption.lower() for caption in row["captions"]] for row in rows]
    except (ValueError, KeyError, RuntimeError) as error:
        raise RepliqueError(
            f"{folder / 'captions.jsonl'}, {split} split: {error}. See docs/examples.md."
        ) from None


def varied(picture: Tensor, random: np.random.Generator) -> Tensor:
    """Seen from above, a scene is the same whichever way it is turned."""
    top, left = random.integers(SIZE - CROP + 1, size=2)
    turned = picture[top : top + CROP, left : left + CROP].rot90(int(random.integers(4)))
    return (turned.flip(0) if random.random() < 0.5 else turned) * random.uniform(0.85, 1.15)


def bleu(network: Captioner, pictures: Tensor, captions: list[list[str]]) -> float:
    references = list(zip(*captions, strict=False))
    return corpus_bleu(network.describe(pictures), references, force=True).score


def train(
    data: Data,
    output: Output,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to describe aerial pictures, and print BLEU-4 with the right ones and shuffled ones."""
    (pictures, captions), (test, references) = read_set(data, "train"), read_set(data, "test")
    words = blocks.Words.learn([caption for five in captions for caption in five], 2000)
    known = [number for number in range(len(pictures)) if number % 20]  # the others validate

    def batch(numbers: np.ndarray, random: np.random.Generator) -> tuple[Tensor, ...]:
        chosen = [known[number] for number in numbers]
        said = [[*words.encode(random.choice(captions[i])), blocks.END] for i in chosen]
        return *blocks.padded([varied(pictures[i], random) for i in chosen]), *blocks.padded(said)

    network = blocks.fit(
        Captioner(words), len(known), batch,
        lambda network: 100 - bleu(network, pictures[::20], captions[::20]), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        files={VOCABULARY: words.serialised},
        learning_rate=3e-3, weight_decay=0.1, validations=10, keep="last",
    )  # fmt: skip
    shuffled = test[torch.randperm(len(test))]
    right, wrong = bleu(network, test, references), bleu(network, shuffled, references)
    print(f"BLEU-4 on {len(test)} test pictures: {right:.1f}, and {wrong:.1f} with them shuffled")

    shown = test[:: len(test) // 6 or 1][:6]
    sheet = Image.new("RGB", (150 * len(shown), 215), "white")
    for i, (picture, caption) in enumerate(zip(shown, network.describe(shown), strict=True)):
        sheet.paste(
            Image.fromarray((255 * picture).byte().numpy()).resize((144, 144)), (150 * i, 0)
        )
        ImageDraw.Draw(sheet).text((150 * i, 148), textwrap.fill(caption, 28), "black")
    sheet.save(output / "captions.png")


def run(picture: Path, model: Model) -> None:
    """Print a caption for an aerial picture."""
    network = blocks.restore(Captioner(blocks.Words((model / VOCABULARY).read_bytes())), model)
    print(*network.describe(read_picture(picture, "RGB", SIZE)[None]))


if __name__ == "__main__":
    main(__doc__, train, run)
