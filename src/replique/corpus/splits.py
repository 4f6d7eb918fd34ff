"""Holding pairs out for validation, without letting training see them."""

import random
from collections import defaultdict
from collections.abc import Sequence

from replique.corpus.records import Pair

SHARE = 0.05
MOST = 2000


def hold_out(pairs: Sequence[Pair], seed: int = 0) -> tuple[list[Pair], list[Pair]]:
    """Split into (train, valid), both in their first order. About 5% is held out, 2,000 at most.

    Conversations stay whole. When they are all too long for that, one gives up its end.
    """
    if len(pairs) < 2:
        raise ValueError("holding out takes at least two pairs")
    wanted = max(1, min(MOST, round(SHARE * len(pairs))))
    groups = _groups(pairs)
    random.Random(seed).shuffle(groups)

    held: set[int] = set()
    for group in groups:
        if len(held) >= wanted:
            break
        if len(held) + len(group) <= min(MOST, 2 * wanted, len(pairs) - 1):
            held.update(group)

    seam = None
    if len(held) < wanted / 2:
        longest, missing = max(groups, key=len), wanted - len(held)
        held.update(longest[-missing:])
        if pairs[longest[-missing - 1]].reply == pairs[longest[-missing]].prompt:
            seam = longest[-missing - 1]  # its reply is a held-out prompt

    train = [pair for at, pair in enumerate(pairs) if at not in held and at != seam]
    valid = [pairs[at] for at in sorted(held)]
    # An exchange that training also has would measure memory, so it is left out if others remain.
    prompts = {pair.prompt for pair in valid}
    learned = {(pair.prompt, pair.reply) for pair in train if pair.prompt in prompts}
    unseen = [pair for pair in valid if (pair.prompt, pair.reply) not in learned]
    return train or [pairs[0]], unseen or valid


def _groups(pairs: Sequence[Pair]) -> list[list[int]]:
    """Group positions by conversation; lone pairs go by prompt, like a sentence's translations."""
    conversations: dict[int, list[int]] = defaultdict(list)
    for at, pair in enumerate(pairs):
        conversations[pair.conversation].append(at)
    groups = []
    by_prompt: dict[str, list[int]] = defaultdict(list)
    for group in conversations.values():
        prompt = pairs[group[0]].prompt
        if all(pairs[at].prompt == prompt for at in group):
            by_prompt[prompt] += group
        else:
            groups.append(group)
    return groups + list(by_prompt.values())
