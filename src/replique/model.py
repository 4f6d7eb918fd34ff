"""A trained model, as Python users see it. Nothing here imports PyTorch."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import folder
from .config import Decoding, changed
from .decoding.replier import Candidate, Replier
from .decoding.scoring import alignment
from .decoding.stepper import Floats
from .errors import RepliqueError
from .runtime.stepper import OnnxStepper
from .text.codec import OTHERS, Codec, Prompt

if TYPE_CHECKING:
    from .decoding.suggester import Suggester

LONGEST_SCORED = 100_000  # characters
_NOT_TEXT = "Prompts, replies and earlier turns must be strings, and several of them a list."


class Model:
    """Replies to prompts and scores pairs. It may be called from several threads at once.

    `history` is the turns before the prompt, oldest first, and `speaker` one of `speakers`. Where
    a method takes many prompts, each is a string, or a `Prompt` that carries those two.
    Keywords such as `strategy`, `beam` and `seed` override the model's [decoding] settings.
    """

    def __init__(self, path: str | Path | None = None, threads: int | None = None) -> None:
        self.path = folder.located(path)
        self.name = "the starter" if self.path == folder.STARTER else str(self.path)
        manifest = folder.read_manifest(self.path, "seq2seq")
        *tokenizers, encoder, decoder = (
            folder.read_part(self.path, manifest, name)
            for name in (*folder.TOKENIZERS, folder.ENCODER, folder.DECODER)
        )
        self.config, self.training = manifest.config, manifest.training
        self.phrases = folder.read_phrases(self.path, manifest)
        self.speakers = [voice for voice in manifest.voices if voice != OTHERS]
        self.codec = Codec.of(self.config, tokenizers, manifest.voices)
        self._replier = Replier(OnnxStepper(encoder, decoder), self.codec, threads)

    def reply(
        self, prompt: str, history: Sequence[str] = (), speaker: str | None = None, **options: Any
    ) -> str:
        return self.reply_many([Prompt(prompt, history, speaker)], **options)[0]

    def reply_many(self, prompts: Iterable[str | Prompt], **options: Any) -> list[str]:
        """Return the replies that `reply` would give one by one, faster."""
        return [found[0].reply for found in self.candidates_many(prompts, 1, **options)]

    def candidates(
        self, prompt: str, n_best: int = 5, history: Sequence[str] = (), **options: Any
    ) -> list[Candidate]:
        """Return up to `n_best` different replies with their scores, best first."""
        return self.candidates_many([Prompt(prompt, history)], n_best, **options)[0]

    def candidates_many(
        self,
        prompts: Iterable[str | Prompt],
        n_best: int = 5,
        speaker: str | None = None,
        **options: Any,
    ) -> list[list[Candidate]]:
        if not 1 <= n_best <= 1000:
            raise RepliqueError(f"n_best is {n_best}. Choose from 1 to 1,000.")
        checked = [self.prompt(prompt, speaker) for prompt in _listed(prompts)]
        return self._replier.candidates(checked, self.decoding(**options), n_best)

    def suggest(
        self, prompt: str, history: Sequence[str] = (), speaker: str | None = None
    ) -> list[str]:
        """Return three replies that differ in meaning: the speaker's own, or else generated."""
        return self.suggest_many([Prompt(prompt, history, speaker)])[0]

    def suggest_many(self, prompts: Iterable[str | Prompt]) -> list[list[str]]:
        """Return what `suggest` would give one by one, faster."""
        return self._suggester.suggest(list(map(self.prompt, _listed(prompts))))

    def score(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[float]:
        """Return the natural log of p(reply | prompt) for each pair, the reply's end included."""
        return self._replier.score(self._pairs(pairs))

    def relevance(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[float]:
        """Return what `suggest` ranks by. Unlike `score`, it does not favour stock replies."""
        return self._suggester.relevance(self._pairs(pairs)).tolist()

    def attention(self, prompt: str | Prompt, reply: str) -> tuple[list[str], list[str], Floats]:
        """Return the prompt's tokens, the reply's tokens, and the weights [reply, prompt]."""
        source, target = self.codec.source(self.prompt(prompt)), self.codec.target(reply)
        if (weights := alignment(self._replier.stepper, source, target)) is None:
            raise RepliqueError(f"{self.name} was trained without attention, so has none to show.")
        written = [self.codec.replies.tokens[token] for token in target]
        return self.codec.spelled(source), written, weights

    def prompt(self, prompt: str | Prompt, speaker: str | None = None) -> Prompt:
        """Return the prompt checked, with the speaker's name as the model spells it."""
        text, history, own = prompt if isinstance(prompt, Prompt) else Prompt(prompt)
        history = [] if history is None else _listed(history)
        if not all(isinstance(turn, str) for turn in (text, *history)):
            raise RepliqueError(_NOT_TEXT)
        return Prompt(text, history, self._voice(own or speaker))

    def decoding(self, **options: Any) -> Decoding:
        """Return the model's decoding settings with these changes, checked."""
        given = {name: value for name, value in options.items() if value is not None}
        # Someone who sets a beam or a temperature wants the strategy that has one.
        if "strategy" not in given and given.keys() & {"beam", "temperature"}:
            given["strategy"] = "beam" if "beam" in given else "sample"
        decoding = changed(self.config.decoding, given) if given else self.config.decoding
        if "strategy" in given and (needed := self.config.lacks(decoding.strategy)):
            raise RepliqueError(
                f"{self.name} was trained with {needed} = 0, and {decoding.strategy} needs more. "
                f"Choose another strategy, or train with {needed} = 0.3 in [training]."
            )
        return self.config.feasible(decoding)

    @cached_property
    def _suggester(self) -> "Suggester":
        from .decoding.suggester import Suggester  # with the privacy rules, which `reply` can skip

        return Suggester(self._replier, self.config, self.phrases.by_voice)

    def _voice(self, name: str | None) -> str | None:
        if not name or name in self.speakers:
            return name or None
        from .corpus.owner import named

        found = named(str(name), dict.fromkeys([*self.speakers, *self.phrases.owners], ()), "--as")
        if found:
            return next(iter(found.intersection(self.speakers)), None)  # the owner's is its own
        some = ", ".join(self.speakers[:12]) + ", ..." * (len(self.speakers) > 12)
        advice = f"Choose among {some}." if some else "It has only its own: leave out --as."
        raise RepliqueError(f"{self.name} has no voice called {name!r}. {advice}")

    def _pairs(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[tuple[Prompt, str]]:
        checked = []
        for number, pair in enumerate(map(_listed, _listed(pairs)), 1):
            if len(pair) != 2 or not isinstance(pair[1], str):
                raise RepliqueError("Each pair to score must be (prompt, reply), both strings.")
            if len(pair[1]) > LONGEST_SCORED:
                raise RepliqueError(
                    f"The reply of pair {number} has {len(pair[1]):,} characters, over the limit "
                    f"of {LONGEST_SCORED:,}. Shorten it, or leave it out."
                )
            checked.append((self.prompt(pair[0]), pair[1]))
        return checked


def _listed(items: Iterable[Any]) -> list[Any]:
    if not isinstance(items, Iterable) or isinstance(items, str | Prompt):
        raise RepliqueError(_NOT_TEXT)
    return list(items)
