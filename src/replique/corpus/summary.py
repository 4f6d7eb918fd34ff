"""What reading gives, and what it has to say about it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from replique.corpus.owner import listing
from replique.corpus.records import Pair, Tally

FEWEST_PAIRS = 10  # that training takes
FEW_PAIRS = 500
ENOUGH_PAIRS = 5000


@dataclass
class Corpus:
    pairs: list[Pair] = field(default_factory=list, repr=False)
    private: bool = False  # some of it comes from a chat export
    formats: list[str] = field(default_factory=list)
    threads: Counter[str] = field(default_factory=Counter)  # messages by title
    people: Counter[str] = field(default_factory=Counter)  # messages by name
    owners: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    hides: Callable[[str], bool] = lambda text: False  # does a text hold one of its secrets?
    holds_listed: Callable[[str], bool] = lambda text: False  # one that is known by name?

    def is_owners(self, pair: Pair) -> bool:
        """Say whether the pair's reply is by the owner of a chat export."""
        return self.private and pair.speaker in self.owners

    def other_texts(self) -> Iterator[tuple[str, str]]:
        """Yield, with its role, each text beside the pairs that training or the folder may get."""
        paired = {text for pair in self.pairs for text in (pair.prompt, pair.reply)}
        # A conversation's pairs share its turns, so the last of them has the others' histories.
        last = {id(pair.turns): pair for pair in sorted(self.pairs, key=attrgetter("prompt_at"))}
        earlier = dict.fromkeys(turn.text for pair in last.values() for turn in pair.history())
        yield from (("earlier turn", text) for text in earlier if text not in paired)
        names = dict.fromkeys([*self.owners, *(pair.speaker for pair in self.pairs)])
        yield from (("name", name) for name in names if name)

    def summary(self) -> list[str]:
        """Say what was read, what was dropped and whether it is enough, a line for each."""
        from replique.corpus.dates import day_of

        times = [pair.time for pair in self.pairs if pair.time is not None]
        facts = {
            "Format": ", ".join(self.formats),
            "Threads": listing(self.threads, 5),
            "People": listing(self.people, 5),
            "Replies by": ", ".join(self.owners),
            "Dates": times and f"{day_of(min(times))} to {day_of(max(times))}",
            "Dropped": listing(self.tally.dropped, 20),
        }
        lines = [f"{name}: {fact}" for name, fact in facts.items() if fact]
        notes = [f"Note: {note}" for note in dict.fromkeys(self.tally.notes)]
        return [*lines, *notes, f"Pairs: {len(self.pairs):,}, {_verdict(len(self.pairs))}"]

    def why_empty(self) -> str:
        dropped = self.tally.dropped
        if dropped["pairs outside the dates"]:
            return "no reply falls between --since and --until"
        if dropped["pairs left empty without their secrets"]:
            cause = "every exchange holds a secret"
        elif not self.threads:
            cause = "it holds no prompt with a reply"
        elif len(self.people) == 1:
            cause = f"only {next(iter(self.people))} writes in it"
        else:
            cause = f"{' or '.join(self.owners)} never answers anyone within 6 hours"
        return f"{cause}; dropped: {listing(dropped)}" if dropped else cause


def _verdict(pairs: int) -> str:
    if pairs < FEWEST_PAIRS:
        return f"too few to learn from: it takes {FEWEST_PAIRS}, and good replies take thousands"
    if pairs < FEW_PAIRS:
        return "few: it will seldom have a fitting reply of its own"
    if pairs < ENOUGH_PAIRS:
        return "enough to type alike, and to answer common messages with replies of its own"
    return "enough for a reply of its own to many messages, though not all will make sense"
