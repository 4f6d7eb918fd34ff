"""Speech to text: attention over spectrogram frames, characters out (Chan et al. 2016)."""

from pathlib import Path

import download
import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, save_grid
from speech import (
    FREQUENCIES,
    LETTERS,
    STEP,
    Clips,
    as_picture,
    encode,
    read_clips,
    read_sound,
    spectrogram,
    utterance,
    word_error,
)
from torch import Tensor, nn

from replique import blocks

SHAPE = blocks.Network(width=128, encoder_layers=2, decoder_layers=1, residual=True, dropout=0.1)


class Recogniser(blocks.EncoderDecoder):
    def __init__(self) -> None:
        width = SHAPE.width
        projection = nn.Sequential(nn.Linear(STEP, width), nn.GELU(), nn.LayerNorm(width))
        encoder = blocks.Encoder(SHAPE, projection)
        super().__init__(SHAPE, encoder, blocks.Embedding(len(LETTERS), SHAPE))

    def forward(self, *batch: Tensor) -> Tensor:
        return -super().forward(*batch).sum(1)

    def transcribe(self, sounds: list[np.ndarray]) -> list[str]:
        inputs, rules = [spectrogram(sound) for sound in sounds], blocks.Rules(max_length=40)
        found = blocks.beam_search(blocks.TorchStepper(self), inputs, rules, beam=3)
        return [LETTERS.decode(best.tokens) for (best,) in found]


def augmented(sound: np.ndarray, random: np.random.Generator) -> Tensor:
    """Return a spectrogram at another speed and level, with noise and a band of pitches masked."""
    times = np.arange(len(sound))
    sound = np.interp(np.arange(0, len(sound), random.uniform(0.87, 1.13)), times, sound)
    noise = random.standard_normal(len(sound)) * 10 ** random.uniform(-4, -2)
    steps = spectrogram(sound * random.uniform(0.3, 1.5) + noise)
    low = random.integers(FREQUENCIES)
    steps.view(-1, FREQUENCIES)[:, low : low + random.integers(25)] = 0
    return steps


def error(network: Recogniser, clips: Clips, count: int) -> float:
    random = np.random.default_rng(0)
    utterances = [utterance(clips, random) for _ in range(count)]
    transcripts = network.transcribe([np.concatenate(sounds) for _, sounds in utterances])
    return word_error(transcripts, [text for text, _ in utterances])


def save_attention(network: Recogniser, clips: Clips, path: Path) -> None:
    utterances = [utterance(clips, np.random.default_rng(seed)) for seed in range(9)]
    text, sounds = max(utterances, key=lambda spoken: len(spoken[0]))  # the longest text
    steps = spectrogram(np.concatenate(sounds))
    weights = torch.from_numpy(blocks.alignment(blocks.TorchStepper(network), steps, encode(text)))
    above = as_picture(steps)
    below = nn.functional.interpolate(weights[None, None], above.shape)[0, 0].sqrt()
    print(f"In the picture, the sound of {text!r} is above, and each letter's attention below.")
    save_grid(torch.stack([above, below])[:, None], path)


def train(
    output: Output,
    data: Data = None,
    minutes: Minutes = 2,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn from strings of one to five digits, and print the word error on unheard takes."""
    training, valid, test = read_clips(data or download.fsdd())

    def batch(numbers: np.ndarray, random: np.random.Generator) -> tuple[Tensor, ...]:
        utterances = [utterance(training, random) for _ in numbers]
        inputs = [augmented(np.concatenate(sounds), random) for _, sounds in utterances]
        targets = [encode(text) for text, _ in utterances]
        return *blocks.padded(inputs), *blocks.padded(targets)

    network = blocks.fit(
        Recogniser(), 3000, batch, lambda network: error(network, valid, 100), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=32, learning_rate=4e-3, validations=10,
        keep="last",
    )  # fmt: skip
    print(f"Word error on 1,000 test strings: {error(network, test, 1000):.1%}")
    save_attention(network, test, output / "attention.png")


def run(sound: Path, model: Model) -> None:
    """Print the digits that are spoken in a WAV file."""
    print(*blocks.restore(Recogniser(), model).transcribe([read_sound(sound)]))


if __name__ == "__main__":
    main(__doc__, train, run)
