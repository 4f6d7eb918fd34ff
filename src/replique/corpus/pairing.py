"""The pairing rule: messages to turns, turns to pairs."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from replique.corpus.records import Message, Pair

LONGEST_SILENCE = 6 * 3600  # seconds; any more starts a new conversation


def conversations(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    """Cut a thread at its silences."""
    start, last = 0, None
    for at, message in enumerate(messages):
        if message.time is not None:
            if last is not None and message.time - last > LONGEST_SILENCE:
                yield messages[start:at]
                start = at
            last = message.time
    if messages:
        yield messages[start:]


def join_turns(messages: Iterable[Message]) -> list[Message]:
    """Join each person's consecutive messages into a turn, dated by the first of them."""
    turns = []
    for speaker, group in groupby(messages, attrgetter("speaker")):
        run = list(group)
        if len(run) == 1:
            turns.append(run[0])
        else:
            turns.append(Message(speaker, "\n".join([m.text for m in run if m.text]), run[0].time))
    return turns


def pair_turns(
    turns: Sequence[Message], replies: Iterable[int], conversation: int, pairing: str
) -> Iterator[Pair]:
    """Pair the turns at `replies` with the turns before them. Disjoint pairs share no turn."""
    free = 0  # the first turn that can still be a prompt
    for at in replies:
        if at > free:
            turn = turns[at]
            yield Pair(
                turns[at - 1].text, turn.text, conversation, turn.speaker, turn.time, turns, at - 1
            )
            if pairing == "disjoint":
                free = at + 1


def pair_chat(
    messages: Sequence[Message],
    owners: Container[str],
    name_of: Mapping[str, str],
    numbers: Iterator[int],
    pairing: str = "adjacent",
) -> Iterator[Pair]:
    """Pair each of the owner's turns with the turn before. Speakers get their names for ids."""
    for conversation in conversations(messages):
        turns = join_turns(conversation)
        mine = [turn.speaker in owners for turn in turns]
        # Under two names, the owner may follow themself; that is not a reply.
        replies = [at for at in range(1, len(turns)) if mine[at] and not mine[at - 1]]
        for turn in turns:
            turn.speaker = name_of[turn.speaker]
        yield from pair_turns(turns, replies, next(numbers), pairing)


def other_side(pairs: Iterable[Pair], speaker: str) -> Iterator[Pair]:
    """Yield, under one name, the exchange in which each pair's prompt was itself the reply."""
    for pair in pairs:
        if (at := pair.prompt_at) and (before := pair.turns[at - 1].text):
            yield Pair(before, pair.prompt, pair.conversation, speaker, None, pair.turns, at - 1)


def chain_conversations(pairs: list[Pair]) -> list[Pair]:
    """Number the ready-made pairs that have no conversation yet (0).

    Pairs belong together where one's reply is the next one's prompt.
    """
    number, last_reply = 0, None
    for pair in pairs:
        if not pair.conversation:
            number += pair.prompt != last_reply
            pair.conversation = number
            last_reply = pair.reply
    return pairs
