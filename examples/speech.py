"""Spoken digits joined into strings, and the way from sound to spectrogram and back."""

import wave
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from sacrebleu.metrics.lib_ter import BeamEditDistance
from torch import Tensor

from replique import RepliqueError
from replique.blocks import END, Characters

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
LETTERS = Characters.learn(WORDS, 30)
MOST_WORDS = 5
RATE, WINDOW, HOP = 8000, 256, 80  # samples a second, a frame, and between frames
STACKED = 4  # frames that a network reads or writes at each step
FREQUENCIES = WINDOW // 2 + 1
STEP = STACKED * FREQUENCIES  # numbers in a step
HANN = torch.hann_window(WINDOW)

Clips = dict[str, list[tuple[str, np.ndarray]]]  # each speaker's words and their sounds


def read_clips(folder: Path) -> tuple[Clips, Clips, Clips]:
    """Return the training, validation and test clips. Takes 0 to 4 are the set's own test."""
    training, valid, test = defaultdict(list), defaultdict(list), defaultdict(list)
    for path in sorted(folder.rglob("[0-9]_*_[0-9]*.wav")):
        digit, speaker, take = path.stem.split("_")
        clip = WORDS[int(digit)], read_sound(path)
        if int(take) < 5:
            test[speaker].append(clip)
        elif int(take) < 8:
            valid[speaker].append(clip)
        else:
            training[speaker].append(clip)
    if not (training and valid and test):
        raise RepliqueError(f"{folder} lacks the recordings, which are named like 7_theo_32.wav.")
    return training, valid, test


def utterance(clips: Clips, random: np.random.Generator) -> tuple[str, list[np.ndarray]]:
    """Return one speaker's random digits, as text and as a sound for each, with its pause."""
    own = clips[random.choice(list(clips))]
    count = random.integers(MOST_WORDS) + 1
    chosen = [own[i] for i in random.integers(len(own), size=count)]
    sounds = [np.pad(sound, random.integers(100, 700, 2)) for _, sound in chosen]
    return " ".join(word for word, _ in chosen), sounds


def encode(text: str) -> list[int]:
    return [*LETTERS.encode(text), END]


def word_error(transcripts: list[str], references: list[str]) -> float:
    """Return the words to insert, delete or replace, over the words of the references."""
    edits = 0
    for transcript, reference in zip(transcripts, references, strict=True):
        distance, _ = BeamEditDistance(reference.split())(transcript.split())
        edits += distance
    return edits / sum(len(reference.split()) for reference in references)


def spectrogram(sound: np.ndarray) -> Tensor:
    """Return log magnitudes [steps, STEP], roughly from −1 to 2."""
    # n samples give 1 + n / HOP frames. Silence fills the last step, and makes one more.
    step = STACKED * HOP
    whole = np.pad(sound, (0, -(len(sound) + HOP) % step + step))
    frames = _stft(torch.from_numpy(whole).float()).abs().T  # [frames, frequencies]
    return ((frames + 0.005).log() / 2.5 + 1).reshape(-1, STEP)


def griffin_lim(steps: Tensor) -> np.ndarray:
    """Invert `spectrogram`, guessing the phases by going back and forth (Griffin and Lim 1984)."""
    log_magnitudes = (steps.reshape(-1, FREQUENCIES) - 1) * 2.5
    magnitudes = (log_magnitudes.exp() - 0.005).clamp(min=0).T
    phases = 2 * torch.pi * torch.rand(magnitudes.shape)
    for _ in range(30):
        sound = torch.istft(torch.polar(magnitudes, phases), WINDOW, HOP, window=HANN)
        phases = _stft(sound).angle()
    return _normalised(sound.numpy())


def as_picture(steps: Tensor) -> Tensor:
    """Return a spectrogram as greys [frequencies, frames], with the low pitches at the bottom."""
    return (steps.view(-1, FREQUENCIES).T.flip(0) + 1) / 3


def read_sound(path: Path) -> np.ndarray:
    """Return a 16-bit WAV file as one channel at RATE."""
    try:
        with wave.open(str(path)) as file:
            channels, width, rate, frames, *_ = file.getparams()
            if width != 2 or not 0 < frames <= 60 * rate:
                raise wave.Error(f"it has {8 * width} bits and lasts {frames / rate:.0f} s")
            sound = np.frombuffer(file.readframes(frames), "<i2").reshape(-1, channels).mean(1)
    except (wave.Error, EOFError, ValueError) as error:
        raise RepliqueError(f"{path}: {error}. Give a 16-bit WAV of under a minute.") from None
    resampled = np.fft.irfft(np.fft.rfft(sound), len(sound) * RATE // rate + 2)
    return _normalised(resampled)


def write_sound(sound: np.ndarray, path: Path) -> None:
    with path.open("wb") as stream, wave.open(stream, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound * 32767).astype("<i2").tobytes())


def _stft(sound: Tensor) -> Tensor:
    return torch.stft(sound, WINDOW, HOP, window=HANN, return_complex=True)


def _normalised(sound: np.ndarray) -> np.ndarray:
    return (sound / (2 * np.abs(sound).max() + 1e-9)).astype(np.float32)
