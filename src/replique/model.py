"""A trained model, as Python users see it. Nothing here imports PyTorch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import folder
from .config import Decoding, changed
from .decoding.replier import Candidate, Replier
from .decoding.scoring import alignment
from .decoding.stepper import Floats
from .errors import RepliqueError
from .runtime.stepper import OnnxStepper
from .text.codec import Codec

LONGEST_SCORED = 100_000  # characters


class Model:
    """Replies to prompts and scores pairs. It may be called from several threads at once.

    Keywords such as `strategy`, `beam` and `seed` override the model's [decoding] settings.
    """

    def __init__(self, path: str | Path, threads: int | None = None) -> None:
        self.path = Path(path).expanduser()
        manifest = folder.read_manifest(self.path)
        *tokenizers, encoder, decoder = (
            folder.read_part(self.path, manifest, name)
            for name in (*folder.TOKENIZERS, folder.ENCODER, folder.DECODER)
        )
        self.config, self.training = manifest.config, manifest.training
        self.codec = Codec.of(self.config, tokenizers)
        self._replier = Replier(OnnxStepper(encoder, decoder), self.codec, threads)

    def reply(self, prompt: str, **options: Any) -> str:
        return self.reply_many([prompt], **options)[0]

    def reply_many(self, prompts: Iterable[str], **options: Any) -> list[str]:
        """Return the replies that `reply` would give one by one, faster."""
        return [found[0].reply for found in self.candidates_many(prompts, 1, **options)]

    def candidates(self, prompt: str, n_best: int = 5, **options: Any) -> list[Candidate]:
        """Return up to `n_best` different replies with their scores, best first."""
        return self.candidates_many([prompt], n_best, **options)[0]

    def candidates_many(
        self, prompts: Iterable[str], n_best: int = 5, **options: Any
    ) -> list[list[Candidate]]:
        if not 1 <= n_best <= 1000:
            raise RepliqueError(f"n_best is {n_best}. Choose from 1 to 1,000.")
        return self._replier.candidates(_texts(prompts), self.decoding(**options), n_best)

    def score(self, pairs: Iterable[tuple[str, str]]) -> list[float]:
        """Return the natural log of p(reply | prompt) for each pair, the reply's end included."""
        checked = [_texts(pair) for pair in pairs]
        if any(len(pair) != 2 for pair in checked):
            raise RepliqueError("Each pair to score must be (prompt, reply).")
        for number, (_, reply) in enumerate(checked, 1):
            if len(reply) > LONGEST_SCORED:
                raise RepliqueError(
                    f"The reply of pair {number} has {len(reply):,} characters, over the limit of "
                    f"{LONGEST_SCORED:,}. Shorten it, or leave it out."
                )
        return self._replier.score([(prompt, reply) for prompt, reply in checked])

    def attention(self, prompt: str, reply: str) -> tuple[list[str], list[str], Floats]:
        """Return the prompt's tokens, the reply's tokens, and the weights [reply, prompt]."""
        source, target = self.codec.source(prompt), self.codec.target(reply)
        if (weights := alignment(self._replier.stepper, source, target)) is None:
            raise RepliqueError(f"{self.path} was trained without attention, so has none to show.")
        read, written = self.codec.prompts.tokens, self.codec.replies.tokens
        return [read[token] for token in source], [written[token] for token in target], weights

    def decoding(self, **options: Any) -> Decoding:
        """Return the model's decoding settings with these changes, checked."""
        given = {name: value for name, value in options.items() if value is not None}
        # Someone who sets a beam or a temperature wants the strategy that has one.
        if "strategy" not in given and given.keys() & {"beam", "temperature"}:
            given["strategy"] = "beam" if "beam" in given else "sample"
        decoding = changed(self.config.decoding, given) if given else self.config.decoding
        if "strategy" in given and (needed := self.config.lacks(decoding.strategy)):
            raise RepliqueError(
                f"{self.path} was trained with {needed} = 0, and {decoding.strategy} needs more. "
                f"Choose another strategy, or train with {needed} = 0.3 in [training]."
            )
        return self.config.feasible(decoding)


def _texts(texts: Iterable[str]) -> list[str]:
    listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if listed is None or not all(isinstance(text, str) for text in listed):
        raise RepliqueError("Prompts and replies must be strings, and several of them a list.")
    return listed
