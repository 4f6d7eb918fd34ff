"""Speech to text: attention over spectrogram frames, characters out (Chan et al. 2016)."""

from pathlib import Path

import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, save_grid
from speech import (
    LETTERS,
    STACKED,
    STEP,
    Clips,
    read_clips,
    read_sound,
    spectrogram,
    spelled,
    string,
    word_error,
)  # fmt: skip
from torch import Tensor, nn

from replique import blocks

SHAPE = blocks.Network(width=128, encoder_layers=2, decoder_layers=1, residual=True, dropout=0.1)


class Recogniser(blocks.EncoderDecoder):
    def __init__(self) -> None:
        width = SHAPE.width
        ear = nn.Sequential(nn.Linear(STEP, width), nn.GELU(), nn.LayerNorm(width))
        super().__init__(SHAPE, blocks.Encoder(SHAPE, ear), blocks.Embedding(len(LETTERS), SHAPE))

    def forward(self, *batch: Tensor) -> Tensor:
        return -super().forward(*batch).sum(1)

    def transcribe(self, sounds: list[np.ndarray]) -> list[str]:
        heard, rules = [spectrogram(sound) for sound in sounds], blocks.Rules(max_length=40)
        found = blocks.beam_search(blocks.TorchStepper(self), heard, rules, beam=3)
        return [LETTERS.decode(best.tokens) for (best,) in found]


def varied(sound: np.ndarray, random: np.random.Generator) -> Tensor:
    """Return a spectrogram at another speed and level, with noise and a band of pitches masked."""
    times = np.arange(len(sound))
    sound = np.interp(np.arange(0, len(sound), random.uniform(0.87, 1.13)), times, sound)
    noise = random.standard_normal(len(sound)) * 10 ** random.uniform(-4, -2)
    steps = spectrogram(sound * random.uniform(0.3, 1.5) + noise)
    low = random.integers(STEP // STACKED)
    steps.view(-1, STEP // STACKED)[:, low : low + random.integers(25)] = 0
    return steps


def error(network: Recogniser, clips: Clips, count: int) -> float:
    random = np.random.default_rng(0)
    texts, sounds = zip(*(string(clips, random) for _ in range(count)), strict=True)
    return word_error(network.transcribe(list(map(np.concatenate, sounds))), list(texts))


def train(
    data: Data,
    output: Output,
    minutes: Minutes = 2,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn from strings of one to five digits, and print the word error on unheard takes."""
    known, valid, test = read_clips(data)

    def batch(numbers: np.ndarray, random: np.random.Generator) -> tuple[Tensor, ...]:
        strings = [string(known, random) for _ in numbers]
        heard = [varied(np.concatenate(sounds), random) for _, sounds in strings]
        return *blocks.padded(heard), *blocks.padded([spelled(text) for text, _ in strings])

    network = blocks.fit(
        Recogniser(), 3000, batch, lambda network: error(network, valid, 100), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=32, learning_rate=4e-3, validations=10,
        keep="last",
    )  # fmt: skip
    print(f"Word error on 1,000 test strings: {error(network, test, 1000):.1%}")

    text, sounds = max(
        (string(test, np.random.default_rng(n)) for n in range(9)), key=lambda s: len(s[0])
    )
    heard = spectrogram(np.concatenate(sounds))
    weights = torch.from_numpy(blocks.alignment(blocks.TorchStepper(network), heard, spelled(text)))
    frames = heard.view(-1, STEP // STACKED).T.flip(0)
    looks = nn.functional.interpolate(weights[None, None], frames.shape)[0, 0]
    print(f"In the picture, the sound of {text!r} is above, and each letter's attention below.")
    save_grid(torch.stack([(frames + 1) / 3, looks.sqrt()])[:, None], output / "attention.png")


def run(sound: Path, model: Model) -> None:
    """Print the digits that are spoken in a WAV file."""
    print(*blocks.restore(Recogniser(), model).transcribe([read_sound(sound)]))


if __name__ == "__main__":
    main(__doc__, train, run)
