"""Text to speech: characters in, spectrogram frames out, then a WAV file (Wang et al. 2017)."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from common import Data, Minutes, Model, Output, Overwrite, Resume, main, new_file, save_grid
from speech import (
    HOP,
    LETTERS,
    MOST_WORDS,
    STACKED,
    STEP,
    WORDS,
    Clips,
    read_clips,
    sound_of,
    spectrogram,
    spelled,
    string,
    word_error,
    write_sound,
)  # fmt: skip
from speech_to_text import Recogniser
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from typer import Option

from replique import RepliqueError, blocks

SHAPE = blocks.Network(width=128, encoder_layers=1, residual=True, dropout=0)
DONE = MOST_WORDS  # each step also says which word it belongs to, or that it is the last
LONGEST = 130  # steps


class Speaker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = SHAPE.width
        self.encoder = blocks.Encoder(SHAPE, blocks.Embedding(len(LETTERS), SHAPE))
        # A narrow, noisy view of the last step. With a clear one, it would copy and not read.
        self.last = nn.Sequential(
            nn.Linear(STEP, 32), nn.ReLU(), blocks.Dropout(0.5), nn.Linear(32, width)
        )
        self.decoder = blocks.Stack(SHAPE, depth=2, attend=True)
        self.out = nn.Sequential(nn.Linear(width, 256), nn.GELU(), nn.Linear(256, STEP + DONE + 1))

    def read(self, letters: Tensor, lengths: Tensor) -> blocks.Memory:
        return self.decoder.memory(self.encoder(letters, lengths)[0], lengths)

    def forward(
        self, letters: Tensor, letter_counts: Tensor, steps: Tensor, lengths: Tensor, places: Tensor
    ) -> Tensor:
        """Teacher forcing: return each string's loss, for steps [B, T, STEP] and places [B, T]."""
        before = self.last(pad(steps[:, :-1], (0, 0, 1, 0)))
        hidden = self.decoder(before, lengths, None, self.read(letters, letter_counts)).outputs
        guessed, logits = self.out(hidden).split([STEP, DONE + 1], -1)
        lost = cross_entropy(logits.transpose(1, 2), places, reduction="none")
        return (
            ((guessed - steps).abs().mean(-1) + 0.1 * lost) * blocks.within(lengths, steps)
        ).sum(1)

    @torch.no_grad()
    def say(self, texts: list[str]) -> list[Tensor]:
        """Return each text's spectrogram. Every step is fed the one that it wrote before."""
        memory = self.read(*blocks.padded([spelled(text) for text in texts]))
        step, state = torch.zeros(len(texts), 1, STEP), torch.zeros(2, len(texts), 1, SHAPE.width)
        steps, lengths = [], torch.full([len(texts)], LONGEST)
        while len(steps) < lengths.max():
            hidden, state, _ = self.decoder(self.last(step), None, state, memory)
            step, logits = self.out(hidden).split([STEP, DONE + 1], -1)
            steps.append(step)
            lengths[(logits[:, 0].softmax(-1)[:, DONE] > 0.4) & (lengths == LONGEST)] = len(steps)
        return [said[:length] for said, length in zip(torch.cat(steps, 1), lengths, strict=True)]


def examples(clips: Clips, count: int, random: np.random.Generator) -> tuple[Tensor, ...]:
    letters, spoken, places = [], [], []
    for text, sounds in (string(clips, random) for _ in range(count)):
        letters.append(spelled(text))
        spoken.append(spectrogram(np.concatenate(sounds)))
        ends = np.cumsum([len(sound) for sound in sounds]) / (HOP * STACKED)
        words = ends.searchsorted(np.arange(len(spoken[-1])))
        places.append(np.where(words < len(sounds), words, DONE))
    return *blocks.padded(letters), *blocks.padded(spoken), blocks.padded(places)[0]


def train(
    data: Data,
    output: Output,
    recogniser: Annotated[Path, Option(help="A model of speech_to_text.py, to judge by.")],
    voice: Annotated[str, Option(help="The speaker to learn.")] = "jackson",
    minutes: Minutes = 2,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn one voice, and print how much of it a recogniser of real speech understands."""
    judge, (known, valid, _) = blocks.restore(Recogniser(), recogniser), read_clips(data)
    if voice not in known.keys() & valid.keys():
        raise RepliqueError(f"{data} has no speaker {voice!r}. Choose among {', '.join(known)}.")
    held = examples({voice: valid[voice]}, 100, np.random.default_rng(0))
    network = blocks.fit(
        Speaker(), 3000, lambda rows, random: examples({voice: known[voice]}, len(rows), random),
        lambda network: network(*held).mean(), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=32, learning_rate=4e-3, validations=10,
        keep="last",
    )  # fmt: skip

    random = np.random.default_rng(1)
    texts = [" ".join(random.choice(WORDS, n % MOST_WORDS + 1)) for n in range(300)]
    spoken = network.say(texts)
    sounds = [sound_of(steps) for steps in spoken]
    print(f"Words recognised in 300 strings: {1 - word_error(judge.transcribe(sounds), texts):.1%}")
    write_sound(sounds[4], output / f"{texts[4].replace(' ', '-')}.wav")
    frames = spoken[4].view(-1, STEP // STACKED).T.flip(0)
    save_grid((frames[None, None] + 1) / 3, output / "spectrogram.png")


def run(text: str, sound: Path, model: Model) -> None:
    """Say digits, as "4 2" or "four two", into a new WAV file."""
    words = [
        WORDS[int(w)] if w.isdecimal() else w for w in re.findall(r"\d|[^\W\d]+", text.lower())
    ]
    if not 0 < len(words) <= 1000 or set(words) - set(WORDS):
        raise RepliqueError(f"It cannot say {text[:60]!r}. Give from 1 to 1,000 digits.")
    groups = [" ".join(words[i : i + MOST_WORDS]) for i in range(0, len(words), MOST_WORDS)]
    spoken = blocks.restore(Speaker(), model).say(groups)
    write_sound(sound_of(torch.cat(spoken)), new_file(sound))


if __name__ == "__main__":
    main(__doc__, train, run)
