"""Text to speech: characters in, spectrogram frames out, then a WAV file (Wang et al. 2017)."""

import re
from pathlib import Path
from typing import Annotated

import download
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
    as_picture,
    encode,
    griffin_lim,
    read_clips,
    spectrogram,
    utterance,
    word_error,
    write_sound,
)
from speech_to_text import Recogniser
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from typer import Option

from replique import RepliqueError, blocks

SHAPE = blocks.Network(width=128, encoder_layers=1, residual=True, dropout=0)
STOP = MOST_WORDS  # each step also says which word it belongs to, or that it is the last
LONGEST = 130  # steps


class Synthesiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = SHAPE.width
        self.encoder = blocks.Encoder(SHAPE, blocks.Embedding(len(LETTERS), SHAPE))
        # The pre-net: a narrow, noisy view of the last step. A clear one would only be copied.
        self.last = nn.Sequential(
            nn.Linear(STEP, 32), nn.ReLU(), blocks.Dropout(0.5), nn.Linear(32, width)
        )
        self.decoder = blocks.Stack(SHAPE, depth=2, attend=True)
        self.out = nn.Sequential(nn.Linear(width, 256), nn.GELU(), nn.Linear(256, STEP + STOP + 1))

    def memory_of(self, letters: Tensor, lengths: Tensor) -> blocks.Memory:
        outputs, _ = self.encoder(letters, lengths)
        return self.decoder.memory(outputs, lengths)

    def forward(
        self,
        letters: Tensor,
        letter_counts: Tensor,
        steps: Tensor,
        lengths: Tensor,
        word_numbers: Tensor,
    ) -> Tensor:
        """Teacher forcing: return each string's loss, for steps [B, T, STEP]."""
        previous = pad(steps[:, :-1], (0, 0, 1, 0))  # shifted right by one step
        memory = self.memory_of(letters, letter_counts)
        hidden = self.decoder(self.last(previous), lengths, None, memory).outputs
        predicted, logits = self.out(hidden).split([STEP, STOP + 1], -1)
        frame_loss = (predicted - steps).abs().mean(-1)  # [B, T]
        word_loss = cross_entropy(logits.transpose(1, 2), word_numbers, reduction="none")
        return ((frame_loss + 0.1 * word_loss) * blocks.within(lengths, steps)).sum(1)

    @torch.no_grad()
    def say(self, texts: list[str]) -> list[Tensor]:
        """Return each text's spectrogram. Every step is fed the one that it wrote before."""
        memory = self.memory_of(*blocks.padded([encode(text) for text in texts]))
        step, state = torch.zeros(len(texts), 1, STEP), torch.zeros(2, len(texts), 1, SHAPE.width)
        steps, lengths = [], torch.full([len(texts)], LONGEST)
        while len(steps) < lengths.max():
            hidden, state, _ = self.decoder(self.last(step), None, state, memory)
            step, logits = self.out(hidden).split([STEP, STOP + 1], -1)
            steps.append(step)
            stopping = logits[:, 0].softmax(-1)[:, STOP] > 0.4
            lengths[stopping & (lengths == LONGEST)] = len(steps)  # only a first stop counts
        return [said[:length] for said, length in zip(torch.cat(steps, 1), lengths, strict=True)]


def make_batch(clips: Clips, count: int, random: np.random.Generator) -> tuple[Tensor, ...]:
    letters, spoken, word_numbers = [], [], []
    for _ in range(count):
        text, sounds = utterance(clips, random)
        letters.append(encode(text))
        spoken.append(spectrogram(np.concatenate(sounds)))
        ends = np.cumsum([len(sound) for sound in sounds]) / (HOP * STACKED)  # in steps
        words = ends.searchsorted(np.arange(len(spoken[-1])))
        word_numbers.append(np.where(words < len(sounds), words, STOP))
    return *blocks.padded(letters), *blocks.padded(spoken), blocks.padded(word_numbers)[0]


def train(
    output: Output,
    recogniser: Annotated[Path, Option(help="A model of speech_to_text.py, to judge by.")],
    data: Data = None,
    voice: Annotated[str, Option(help="The speaker to learn.")] = "jackson",
    minutes: Minutes = 2,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Learn one voice, and print how much of it a recogniser of real speech understands."""
    judge = blocks.restore(Recogniser(), recogniser)
    data = data or download.fsdd()
    training, valid, _ = read_clips(data)
    if voice not in training.keys() & valid.keys():
        raise RepliqueError(f"{data} has no speaker {voice!r}. Choose among {', '.join(training)}.")
    held = make_batch({voice: valid[voice]}, 100, np.random.default_rng(0))
    network = blocks.fit(
        Synthesiser(), 3000,
        lambda rows, random: make_batch({voice: training[voice]}, len(rows), random),
        lambda network: network(*held).mean(), output,
        minutes=minutes, resume=resume, overwrite=overwrite,
        batch_size=32, learning_rate=4e-3, validations=10,
        keep="last",
    )  # fmt: skip

    random = np.random.default_rng(1)
    texts = [" ".join(random.choice(WORDS, n % MOST_WORDS + 1)) for n in range(300)]
    spoken = network.say(texts)
    sounds = [griffin_lim(steps) for steps in spoken]
    print(f"Words recognised in 300 strings: {1 - word_error(judge.transcribe(sounds), texts):.1%}")
    write_sound(sounds[4], output / f"{texts[4].replace(' ', '-')}.wav")
    save_grid(as_picture(spoken[4])[None, None], output / "spectrogram.png")


def run(text: str, sound: Path, model: Model) -> None:
    """Say digits, as "4 2" or "four two", into a new WAV file."""
    digits_or_words = re.findall(r"\d|[^\W\d]+", text.lower())
    words = [WORDS[int(word)] if word.isdecimal() else word for word in digits_or_words]
    if not 0 < len(words) <= 1000 or set(words) - set(WORDS):
        raise RepliqueError(f"It cannot say {text[:60]!r}. Give from 1 to 1,000 digits.")
    groups = [" ".join(words[i : i + MOST_WORDS]) for i in range(0, len(words), MOST_WORDS)]
    spoken = blocks.restore(Synthesiser(), model).say(groups)
    write_sound(griffin_lim(torch.cat(spoken)), new_file(sound))


if __name__ == "__main__":
    main(__doc__, train, run)
