"""Dialogues and ready-made pairs, which have no owner and are learned as they are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from operator import attrgetter

from replique.corpus.owner import named, nobody_called
from replique.corpus.pairing import pair_turns
from replique.corpus.records import Dialogue, Message, Pair
from replique.corpus.selection import Selection
from replique.corpus.summary import Corpus


def pairs(
    public: list[Dialogue | list[Pair]], selection: Selection, numbers: Iterator[int]
) -> list[Pair]:
    """Pair every speaker of dialogues, and pass ready-made pairs through."""
    every_pair: list[Pair] = []
    for found in public:
        if isinstance(found, list):
            renumbered: dict[int, int] = defaultdict(numbers.__next__)
            for pair in found:
                pair.conversation = renumbered[pair.conversation]
            every_pair += found
        elif selection.has_thread(found.title):
            replies = (at for at in range(len(found.turns)) if at not in found.unlearned)
            every_pair += pair_turns(found.turns, replies, next(numbers), selection.pairing)
    return every_pair


def keep_whole(corpus: Corpus) -> None:
    whole = [pair for pair in corpus.pairs if pair.prompt.strip() and pair.reply.strip()]
    corpus.tally.drop("pairs with an empty side", len(corpus.pairs) - len(whole))
    corpus.pairs = whole


def keep_out(words: Iterable[str], corpus: Corpus) -> None:
    """Remove the user's own list, which is all that is removed from such pairs."""
    from replique.corpus.privacy import Privacy

    privacy = Privacy(words, corpus.tally)
    corpus.hides = corpus.holds_listed = privacy.holds_listed

    @cache
    def clean(text: str) -> str:
        message = Message("", text)
        privacy.remove_listed([message])
        return message.text

    # Pairs share their conversation's turns, which are copied since they may be the caller's own.
    shared = {id(pair.turns): pair.turns for pair in corpus.pairs}
    cleaned: dict[int, Sequence[Message]] = {
        key: [Message(turn.speaker, clean(turn.text), turn.time) for turn in turns]
        for key, turns in shared.items()
    }
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    for pair in corpus.pairs:
        pair.prompt, pair.reply = clean(pair.prompt), clean(pair.reply)
        pair.turns = cleaned[id(pair.turns)]
        if privacy.keep_out.are_in(pair.speaker):
            pair.speaker = f"Someone {numbers[pair.speaker]}"
    kept = [pair for pair in corpus.pairs if pair.prompt and pair.reply]
    corpus.tally.drop("pairs left empty without their secrets", len(corpus.pairs) - len(kept))
    corpus.pairs = kept


def keep_speakers(me: Iterable[str], corpus: Corpus) -> None:
    counts = Counter(filter(None, map(attrgetter("speaker"), corpus.pairs)))
    if not counts:
        corpus.tally.notes.append("--me is ignored, since these pairs name no speakers")
        return
    for name in me:
        if not (speakers := named(name, dict.fromkeys(counts, ()))):
            raise nobody_called(name, counts)
        corpus.owners += speakers
    corpus.pairs = [pair for pair in corpus.pairs if pair.speaker in corpus.owners]
