"""Captions, one to many: a picture becomes the decoder's first state (Vinyals et al. 2015)."""

import textwrap
from itertools import pairwise
from pathlib import Path

import download
import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, read_picture
from PIL import Image, ImageDraw
from sacrebleu import corpus_bleu
from torch import Tensor, nn
from ucm import read_captions

from replique import blocks

SHAPE = blocks.Network(width=128, decoder_layers=1, attention=False, residual=True, dropout=0.2)
SIZE, CROP = 72, 64  # pixels
VOCABULARY = "words.json"


class ImageEncoder(nn.Module):
    """Convolutions over pictures [B, H, W, 3]."""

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
        centred = 4 * pictures.permute(0, 3, 1, 2) - 2  # [B, 3, H, W], from −2 to 2
        patches = self.layers(centred).flatten(2).mT  # [B, patches, width]
        return patches, patches.mean(1)


class Captioner(blocks.EncoderDecoder):
    def __init__(self, words: blocks.Words) -> None:
        super().__init__(SHAPE, ImageEncoder(), blocks.Embedding(len(words), SHAPE))
        self.words = words

    def forward(self, *batch: Tensor) -> Tensor:
        return -super().forward(*batch).sum(1)

    def describe(self, pictures: Tensor) -> list[str]:
        stepper, rules = blocks.TorchStepper(self), blocks.Rules(max_length=30)
        found = blocks.beam_search(stepper, list(pictures), rules, beam=3)
        return [self.words.decode(best.tokens) for (best,) in found]


def read_set(folder: Path, split: str) -> tuple[Tensor, list[list[str]]]:
    captioned = read_captions(folder, split)
    pictures = torch.stack([read_picture(path, "RGB", SIZE) for path, _ in captioned])
    return pictures, [[caption.lower() for caption in captions] for _, captions in captioned]


def augmented(picture: Tensor, random: np.random.Generator) -> Tensor:
    """Seen from above, a scene is the same whichever way it is turned."""
    top, left = random.integers(SIZE - CROP + 1, size=2)
    turned = picture[top : top + CROP, left : left + CROP].rot90(int(random.integers(4)))
    if random.random() < 0.5:
        turned = turned.flip(0)
    return turned * random.uniform(0.85, 1.15)  # the brightness


def bleu(network: Captioner, pictures: Tensor, captions: list[list[str]]) -> float:
    references = list(zip(*captions, strict=False))
    return corpus_bleu(network.describe(pictures), references, force=True).score


def save_captioned(network: Captioner, pictures: Tensor, path: Path) -> None:
    sheet = Image.new("RGB", (150 * len(pictures), 215), "white")
    for i, (picture, caption) in enumerate(zip(pictures, network.describe(pictures), strict=True)):
        enlarged = Image.fromarray((255 * picture).byte().numpy()).resize((144, 144))
        sheet.paste(enlarged, (150 * i, 0))
        ImageDraw.Draw(sheet).text((150 * i, 148), textwrap.fill(caption, 28), "black")
    sheet.save(path)


def train(
    output: Output,
    data: Data = None,
    minutes: Minutes = 1,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn to describe aerial pictures, and print BLEU-4 with the right ones and shuffled ones."""
    data = data or download.ucm()
    pictures, captions = read_set(data, "train")
    test, references = read_set(data, "test")
    words = blocks.Words.learn([caption for five in captions for caption in five], 2000)
    training = [number for number in range(len(pictures)) if number % 20]  # the others validate

    def batch(numbers: np.ndarray, random: np.random.Generator) -> tuple[Tensor, ...]:
        chosen = [training[number] for number in numbers]
        targets = [[*words.encode(random.choice(captions[i])), blocks.END] for i in chosen]
        inputs = [augmented(pictures[i], random) for i in chosen]
        return *blocks.padded(inputs), *blocks.padded(targets)

    network = blocks.fit(
        Captioner(words), len(training), batch,
        lambda network: 100 - bleu(network, pictures[::20], captions[::20]), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        files={VOCABULARY: words.serialised},
        learning_rate=3e-3, weight_decay=0.1, validations=10, keep="last",
    )  # fmt: skip
    shuffled = test[torch.randperm(len(test))]
    right, wrong = bleu(network, test, references), bleu(network, shuffled, references)
    print(f"BLEU-4 on {len(test)} test pictures: {right:.1f}, and {wrong:.1f} with them shuffled")
    spacing = max(len(test) // 6, 1)
    save_captioned(network, test[::spacing][:6], output / "captions.png")


def run(picture: Path, model: Model) -> None:
    """Print a caption for an aerial picture."""
    words = blocks.Words((model / VOCABULARY).read_bytes())
    network = blocks.restore(Captioner(words), model)
    print(*network.describe(read_picture(picture, "RGB", SIZE)[None]))


if __name__ == "__main__":
    main(__doc__, train, run)
