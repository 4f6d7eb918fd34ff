"""The ways to choose a reply. `STRATEGIES` is the one list of them.

This module imports no NumPy, so that the command's help can read it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol

from msgspec.structs import replace

from ..config import Config, Decoding
from ..errors import OptionError
from ..text.words import repetition, words
from .candidate import Candidate, Lists, ranked

if TYPE_CHECKING:
    from ..text.codec import Prompt
    from .replier import Replier

Prompts = Sequence["Prompt"]
LONG_ENOUGH = 10  # words: more earn no bonus, since long replies wander


class Choosing(Protocol):
    def candidates(self, prompts: Prompts, options: Decoding, count: int) -> Lists: ...

    def screened(self, prompts: Prompts, lists: Lists, options: Decoding) -> Lists: ...


class Strategy(ABC):
    title: ClassVar[str]  # on the page
    needs: ClassVar[str | None] = None  # the [training] share that must not have been 0

    def obstacle(self, config: Config) -> str | None:
        """Say why a model with these settings cannot use this strategy, if it cannot."""
        if isinstance(self, Listed) != (config.decoding.strategy == "listed"):
            return "is for other models: one of --task faq has `listed`, and only that"
        if self.needs and not getattr(config.training, self.needs):
            return f"needs more than {self.needs} = 0: train with {self.needs} = 0.3 in [training]"
        return None

    @abstractmethod
    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        """Return up to `count` of the network's own replies to each prompt."""

    def candidates(
        self, replier: "Replier", pool: Choosing, prompts: Prompts, options: Decoding, count: int
    ) -> Lists:
        return pool.screened(prompts, self.write(replier, prompts, options, count), options)


class Greedy(Strategy):
    title = "Greedy"

    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        return replier.search(prompts, options, 1, count)


class Beam(Strategy):
    title = "Beam search"

    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        return replier.search(prompts, options, max(options.beam, count), count)


class Sample(Greedy):
    title = "Random"

    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        if not options.temperature:
            return super().write(replier, prompts, options, count)
        return replier.draw(prompts, options, count)


class AntiLanguageModel(Strategy):
    title, needs = "Anti-LM", "unprompted"

    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        return replier.search_unusual(prompts, options, max(options.beam, count), count)


class MutualInformation(Strategy):
    """Ranks by (1 − λ)·log p(reply | prompt) + λ·log p(prompt | reply) (Li et al. 2016)."""

    title = "Reranked"
    needs: ClassVar[str | None] = "reverse"

    def write(self, replier: "Replier", prompts: Prompts, options: Decoding, count: int) -> Lists:
        lists = replier.propose(prompts, options, max(options.candidates, count))
        pairs = [(p.text, one) for p, found in zip(prompts, lists, strict=True) for one in found]
        guessed = replier.score_backwards([(text, one.reply) for text, one in pairs])
        for (text, one), reverse in zip(pairs, guessed, strict=True):
            self._rescore(text, one, reverse, options)
        return [ranked(found)[:count] for found in lists]

    def _rescore(self, prompt: str, one: Candidate, reverse: float, options: Decoding) -> None:
        """The prompt is easiest to guess from a reply that repeats it, so that is charged for."""
        one.reverse_log_prob, one.length = reverse, min(len(words(one.reply)), LONG_ENOUGH)
        one.echo = repetition(prompt[-1000:], one.reply)
        one.score = (
            (1 - options.mutual) * (one.log_prob or 0)
            + options.mutual * reverse
            + options.length_bonus * one.length
            - options.echo_penalty * one.echo
        )


class Pooled(MutualInformation):
    """Finds and writes candidates, and takes the one that a reader would rate best."""

    title = "Best rated"

    def candidates(
        self, replier: "Replier", pool: Choosing, prompts: Prompts, options: Decoding, count: int
    ) -> Lists:
        return pool.candidates(prompts, options, count)


class Listed(Pooled):
    """A listed answer or none. A model of `--task faq` has this strategy, and no other."""

    title, needs = "From the list", None


STRATEGIES: dict[str, Strategy] = {
    "pooled": Pooled(),
    "mmi": MutualInformation(),
    "beam": Beam(),
    "greedy": Greedy(),
    "anti-lm": AntiLanguageModel(),
    "sample": Sample(),
    "listed": Listed(),
}


def strategy_of(decoding: Decoding) -> Strategy:
    if decoding.strategy not in STRATEGIES:
        choices = ", ".join(STRATEGIES)
        raise OptionError(f"Unknown strategy {decoding.strategy!r}. Choose from {choices}.")
    return STRATEGIES[decoding.strategy]


def feasible(config: Config, decoding: Decoding) -> Decoding:
    """Return the decoding, without what needs a direction that was never trained."""
    return replace(
        decoding,
        strategy="beam" if strategy_of(decoding).obstacle(config) else decoding.strategy,
        guidance=decoding.guidance if config.training.unprompted else 0,
    )
