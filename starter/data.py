"""What the starter learns from: films without their worst lines, and French sentences."""

import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from msgspec.structs import replace

from benchmarks.yardstick import films
from replique.corpus import Message, Pair, read
from replique.text.words import echo

FRENCH_PAIRS = 28_000
# Slurs, sexual words and the strongest swearing, in English and then in French.
UNFIT = re.compile(
    r"""f[u*]+ck|cocksuck|\b(
    nigg\w*|negro\w*|darkie\w*|coons?|jigaboo\w*|spics?|spicks?|wetback\w*|beaners?|chinks?
    |chinam[ae]n|gooks?|japs?|kikes?|yids?|hebes?|wops?|dagos?|guineas|polacks?|krauts?|injuns?
    |redskins?|squaws?|half-?breeds?|ragheads?|towelheads?|honk(y|ie)s?|fags?|fagg\w*|dykes?|homos?
    |queers?|trann(y|ies)|retard(s|ed)?|cunts?|twats?|puss(y|ies)|cocks?|dicks|dickhead\w*|pricks?
    |tits?|titt\w*|blow-?\ ?jobs?|hand-?jobs?|dildo\w*|cum|cumming|orgasm\w*|masturbat\w*
    |jerk\w*\ off|hard-?ons?|penis\w*|vagina\w*|clit\w*|porn\w*|horny|molest\w*
    |rap(e|es|ed|ing|ist|ists)
    |whor(e|es|ing|ehouse)|sluts?|\w*bitch\w*|assholes?|(my|your|his|her|a|big)\ dick
    |n[eè]gres?|p[ée]d[ée]s?|putes?|putain|salopes?|connard\w*|connasse\w*|encul\w*|baiser?z?
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def film_pairs(cornell: Path) -> list[Pair]:
    """Return the yardstick's training pairs, with their histories and without their speakers."""
    kept = []
    for pair in films(cornell)["train"]:
        if not UNFIT.search(f"{pair.prompt}\n{pair.reply}"):
            turns = [Message("", text) for text in pair.earlier(2)]
            turns = [] if any(UNFIT.search(turn.text) for turn in turns) else turns
            kept.append(Pair(pair.prompt, pair.reply, turns=turns, prompt_at=len(turns)))
    return kept


def half_casual(pairs: list[Pair]) -> list[Pair]:
    """Return the pairs with half of the prompts as people type them: "whats your name"."""
    shuffler = random.Random(0)

    def typed(text: str) -> str:
        text = text.lower().rstrip(".!? " if shuffler.random() < 0.7 else ".") or text
        return (
            re.sub(r"(?<=[nt])'(?=[st]\b)|(?<=\bi)'(?=m)", "", text)
            if shuffler.random() < 0.4
            else text
        )

    return [replace(p, prompt=typed(p.prompt)) if shuffler.random() < 0.5 else p for p in pairs]


def french_pairs(tatoeba: Path) -> list[Pair]:
    """Tatoeba has no dialogue. Two sentences that share a rare word at least share a topic."""
    translations = {pair.prompt: pair.reply for pair in read(tatoeba).pairs}  # one for each
    # People type a plain space before a question mark, and Tatoeba has narrow ones.
    spaced = (" ".join(text.split()) for text in translations.values())
    sentences = [text for text in dict.fromkeys(spaced) if not UNFIT.search(text)]
    shuffler = random.Random(0)
    shuffler.shuffle(sentences)

    words = [re.findall(r"\w+", sentence.lower()) for sentence in sentences]
    counts = Counter(word for sentence in words for word in set(sentence))
    topics = defaultdict(list)
    for sentence, its_words in zip(sentences, words, strict=True):
        if shared := [word for word in its_words if counts[word] >= 8]:
            topics[min(shared, key=counts.__getitem__)].append(sentence)

    pairs = [
        Pair(*sorted(two, key=lambda text: not text.endswith("?")))  # a question comes first
        for topic in topics.values()
        for two in zip(topic[::2], topic[1::2], strict=False)
        if max(echo(*two), echo(*two[::-1])) <= 0.5
    ]
    return shuffler.sample(pairs, min(FRENCH_PAIRS, len(pairs)))
