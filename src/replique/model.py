"""A trained model, as Python users see it. Nothing here imports PyTorch."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from . import folder
from .config import Decoding, changed
from .decoding.candidate import Candidate, best_then_specific
from .decoding.phrases import PhraseSearch
from .decoding.relevance import mutual_information
from .decoding.replier import Replier
from .decoding.scoring import alignment
from .decoding.stepper import Floats
from .decoding.strategies import Pooled, feasible, strategy_of
from .errors import ModelError, OptionError
from .keywords import DecodingOptions, ReplyOptions
from .parallel import cores
from .pool.listed import Listed
from .pool.memory import Memory
from .pool.personal import PersonalPool
from .pool.public import PublicPool
from .runtime.stepper import OnnxStepper
from .text.codec import OTHERS, Codec, Prompt
from .text.meaning import three_of

if TYPE_CHECKING:
    from .pool.suggester import Suggester

LONGEST_SCORED = 100_000  # characters
SUGGESTED_FROM = 20  # candidates
_NOT_TEXT = "Prompts, replies and earlier turns must be strings, and several of them a list."


class Model:
    """Replies to prompts and scores pairs. It may be called from several threads at once.

    `history` is the turns before the prompt, oldest first, and `speaker` one of `speakers`. Where
    a method takes many prompts, each is a string, or a `Prompt` that carries those two.
    Keywords such as `strategy`, `beam` and `seed` override the model's [decoding] settings.
    """

    def __init__(self, path: str | Path | None = None, threads: int | None = None) -> None:
        self.path, self._threads = folder.located(path), threads or cores()
        self.name = "the starter" if self.path == folder.STARTER else str(self.path)
        self._load()

    def _load(self) -> None:
        self._stamp = folder.stamp(self.path)
        manifest = folder.read_manifest(self.path, "seq2seq")
        self.config, self.training = manifest.config, manifest.training
        self.speakers = [voice for voice in manifest.voices if voice != OTHERS]
        self._parts = parts = folder.Parts(self.path, manifest)
        self._memory, self.phrases = Memory.of(parts), folder.read_phrases(self.path, manifest)
        self.has_network = folder.DECODER in parts
        if not self.has_network:  # its tokens are counted with the starter's
            manifest = folder.read_manifest(folder.STARTER)
            parts = folder.Parts(folder.STARTER, manifest)
        tokenizers = [parts[name] for name in folder.TOKENIZERS]
        self.codec = Codec.of(manifest.config, tokenizers, manifest.voices)
        for name in ("_pool", "_suggester", "_search"):
            vars(self).pop(name, None)
        if self.has_network:
            stepper = OnnxStepper(parts[folder.ENCODER], parts[folder.DECODER])
            self._replier = Replier(stepper, self.codec, self._threads)

    def reply(
        self,
        prompt: str,
        history: Sequence[str] = (),
        speaker: str | None = None,
        **options: Unpack[DecodingOptions],
    ) -> str:
        return self.reply_many([Prompt(prompt, history, speaker)], **options)[0]

    def reply_many(
        self, prompts: Iterable[str | Prompt], **options: Unpack[ReplyOptions]
    ) -> list[str]:
        """Return the replies that `reply` would give one by one, faster."""
        return [found[0].reply for found in self.candidates_many(prompts, 1, **options)]

    def candidates(
        self,
        prompt: str,
        n_best: int = 5,
        history: Sequence[str] = (),
        **options: Unpack[ReplyOptions],
    ) -> list[Candidate]:
        """Return up to `n_best` different replies with their scores, best first."""
        return self.candidates_many([Prompt(prompt, history)], n_best, **options)[0]

    def candidates_many(
        self,
        prompts: Iterable[str | Prompt],
        n_best: int = 5,
        speaker: str | None = None,
        **options: Unpack[DecodingOptions],
    ) -> list[list[Candidate]]:
        if not 1 <= n_best <= 1000:
            raise OptionError(f"n_best is {n_best}. Choose from 1 to 1,000.")
        checked = [self.prompt(prompt, speaker) for prompt in _listed(prompts)]
        decoding = self.decoding(**options)
        if isinstance(self._pool, Listed):
            return self._pool.candidates(checked, decoding, n_best)
        return strategy_of(decoding).candidates(
            self._replier, self._pool, checked, decoding, n_best
        )

    def suggest(
        self, prompt: str, history: Sequence[str] = (), speaker: str | None = None
    ) -> list[str]:
        """Return three replies that differ in meaning."""
        return self.suggest_many([Prompt(prompt, history, speaker)])[0]

    def suggest_many(self, prompts: Iterable[str | Prompt]) -> list[list[str]]:
        """Return what `suggest` would give one by one, faster."""
        checked, notes = list(map(self.prompt, _listed(prompts))), self._memory.notes
        finds = self._parts.is_starter or notes.manner or not self.has_network
        if not (finds or notes.questions or notes.forgotten.hashes):
            return self._suggester.suggest(checked)
        # Its owner picks among them, and so what sounds like them need not be pressed.
        lists = self.candidates_many(checked, SUGGESTED_FROM, style=0)
        if finds:
            return [three_of(best_then_specific(found)) for found in lists]
        return [
            three_of(
                [one.reply for one in found if one.source == "taught"]
                + [reply for reply in stored if not notes.forgotten.is_in(reply)]
                + [one.reply for one in found]
            )
            for found, stored in zip(lists, self._suggester.suggest(checked), strict=True)
        ]

    def score(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[float]:
        """Return the natural log of p(reply | prompt) for each pair, the reply's end included."""
        self._needs_network("probabilities")
        return self._replier.score(self._pairs(pairs))

    def relevance(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[float]:
        """Return how much each reply belongs with its prompt. It does not favour stock replies."""
        return self._relevance(self._pairs(pairs))

    def attention(self, prompt: str | Prompt, reply: str) -> tuple[list[str], list[str], Floats]:
        """Return the prompt's tokens, the reply's tokens, and the weights [reply, prompt]."""
        self._needs_network("attention")
        source, target = self.codec.source(self.prompt(prompt)), self.codec.target(reply)
        if (weights := alignment(self._replier.stepper, source, target)) is None:
            raise ModelError(f"{self.name} was trained without attention, so has none to show.")
        written = [self.codec.replies.tokens[token] for token in target]
        return self.codec.spelled(source), written, weights

    def teach(self, prompt: str, reply: str) -> None:
        """From now on, give this reply to this prompt and to those that mean the same."""
        from . import editing

        editing.teach(self.path, prompt, reply)
        self._load()

    def forget(self, text: str) -> int:
        """Remove each stored text that holds these words, and never say them. Return how many.

        The weights stay as they are. Only training again with `keep_out` changes those.
        """
        from . import editing

        removed = editing.forget(self.path, text)
        self._load()
        return removed

    def share(self, output: str | Path, one_offs: bool = False) -> "Model":
        """Write a copy without the report, others' messages or, unless asked, one-off replies."""
        from . import editing

        editing.share(self.path, Path(output).expanduser(), one_offs)
        return Model(output)

    def info(self, replies: bool = False) -> dict[str, Any]:
        """Return what it learned from, its size and, if asked, every text that it stores."""
        from . import editing

        return {"model": self.name, **editing.Stored(self.path).facts(replies)}

    def is_outdated(self) -> bool:
        """Say whether its folder now holds a changed model, which `load` would give."""
        return folder.stamp(self.path) not in (None, self._stamp)

    def prompt(self, prompt: str | Prompt, speaker: str | None = None) -> Prompt:
        """Return the prompt checked, with the speaker's name as the model spells it."""
        text, history, own = prompt if isinstance(prompt, Prompt) else Prompt(prompt)
        history = [] if history is None else _listed(history)
        if not all(isinstance(turn, str) for turn in (text, *history)):
            raise OptionError(_NOT_TEXT)
        return Prompt(text, history, self._voice(own or speaker))

    def decoding(self, **options: Unpack[DecodingOptions]) -> Decoding:
        """Return the model's decoding settings with these changes, checked."""
        given = {name: value for name, value in options.items() if value is not None}
        # Someone who sets a beam or a temperature wants the strategy that has one.
        if self.has_network and "strategy" not in given and given.keys() & {"beam", "temperature"}:
            given["strategy"] = "beam" if "beam" in given else "sample"
        decoding = changed(self.config.decoding, given) if given else self.config.decoding
        if "strategy" in given and (obstacle := strategy_of(decoding).obstacle(self.config)):
            raise OptionError(f"{self.name} cannot use {decoding.strategy}, which {obstacle}.")
        return feasible(self.config, decoding)

    @cached_property
    def _suggester(self) -> "Suggester":
        from .pool.suggester import Suggester  # with the privacy rules, which `reply` can skip

        return Suggester(self._replier, self.config, self._search, self._relevance)

    @cached_property
    def _search(self) -> PhraseSearch:
        return PhraseSearch(
            self._replier, self.phrases.by_voice, self.config.training.unprompted > 0
        )

    @cached_property
    def _pool(self) -> PublicPool | PersonalPool | Listed:
        if self._parts.is_starter:
            return PublicPool(self._replier, self._parts)
        if not self.has_network:
            return Listed(self._memory, self._threads)
        return PersonalPool(self._replier, self.config, self._search, self._memory)

    def _needs_network(self, what: str) -> None:
        if not self.has_network:
            raise ModelError(f"{self.name} is a list of questions, with no network to give {what}.")

    def _relevance(self, pairs: Sequence[tuple[Prompt, str]]) -> list[float]:
        if isinstance(strategy_of(self.decoding()), Pooled):
            return self._pool.relevance(pairs)
        return mutual_information(self._replier, self.config.training, pairs)

    def _voice(self, name: str | None) -> str | None:
        if not name or name in self.speakers:
            return name or None
        from .corpus.owner import named

        found = named(str(name), dict.fromkeys([*self.speakers, *self.phrases.owners], ()), "--as")
        if found:
            return next(iter(found.intersection(self.speakers)), None)  # the owner's is its own
        some = ", ".join(self.speakers[:12]) + (", ..." if self.speakers[12:] else "")
        advice = f"Choose among {some}." if some else "It has only its own: leave out --as."
        raise OptionError(f"{self.name} has no voice called {name!r}. {advice}")

    def _pairs(self, pairs: Iterable[tuple[str | Prompt, str]]) -> list[tuple[Prompt, str]]:
        checked = []
        for number, pair in enumerate(map(_listed, _listed(pairs)), 1):
            if len(pair) != 2 or not isinstance(pair[1], str):
                raise OptionError("Each pair to score must be (prompt, reply), both strings.")
            if len(pair[1]) > LONGEST_SCORED:
                raise OptionError(
                    f"The reply of pair {number} has {len(pair[1]):,} characters, over the limit "
                    f"of {LONGEST_SCORED:,}. Shorten it, or leave it out."
                )
            checked.append((self.prompt(pair[0]), pair[1]))
        return checked


def _listed(items: Iterable[Any]) -> list[Any]:
    if not isinstance(items, Iterable) or isinstance(items, str | Prompt):
        raise OptionError(_NOT_TEXT)
    return list(items)
