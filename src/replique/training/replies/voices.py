"""Whose replies a model learns, whose voices it offers, and which replies it may quote."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ...config import Context
from ...corpus import Corpus, Pair, other_side
from ...folder import Phrases
from ...text.codec import OTHERS
from ..core.checkpoint import Run

LONGEST_PHRASE = 64  # characters: a suggestion is read at a glance


def others(corpus: Corpus, pairs: Sequence[Pair]) -> list[Pair]:
    """Return what the owner's correspondents replied, all under one name."""
    return list(other_side(filter(corpus.is_owners, pairs), OTHERS)) if corpus.private else []


def voices(corpus: Corpus, config: Context) -> list[str]:
    """Return the speakers who get a voice beside the model's own, which is the owner's if any."""
    counts = Counter(p.speaker for p in corpus.pairs if p.speaker and not corpus.is_owners(p))
    named = [name for name, _ in counts.most_common(config.voices)]
    if corpus.private:
        return [OTHERS, *named] if config.other_side else named
    return named if len(counts) > 1 or OTHERS in counts else []


def phrases(corpus: Corpus, run: Run, may_stay: Callable[[str], bool]) -> Phrases:
    """Return each voice's commonest replies, of those that it wrote more than once."""
    offered, inherited, most = run.voices, run.inherited, run.config.training.phrases
    written: dict[str, list[str]] = defaultdict(list)
    named = set(offered)
    for pair in corpus.pairs:
        if len(pair.reply) <= LONGEST_PHRASE:
            if corpus.is_owners(pair) or not corpus.private:
                written[""].append(pair.reply)
            if pair.speaker in named:
                written[pair.speaker].append(pair.reply)

    # An older model's phrases stay if they are the same person's, and pass today's rules.
    older = inherited.by_voice if inherited.owners == corpus.owners else {}
    by_voice = {}
    for voice in ("", *offered):
        repeated = [text for text, count in Counter(written[voice]).most_common() if count > 1]
        kept = [text for text in older.get(voice, []) if not corpus.hides(text)]
        if texts := list(filter(may_stay, dict.fromkeys(repeated + kept)))[:most]:
            by_voice[voice] = texts
    return Phrases(corpus.owners, by_voice)
