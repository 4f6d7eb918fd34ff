"""Search that can only write replies from a list (Kannan et al. 2016)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..text.ragged import Integers, Ragged
from .stepper import Step, Stepper, Tokens


class Trie:
    """Sorted replies. Those that share a beginning are neighbours, so a node is a range of them."""

    def __init__(self, replies: Ragged) -> None:
        self.size, self.longest = len(replies), int(replies.lengths.max())
        table = replies.padded(self.longest + 1).astype(np.int32)  # END is 0, and pads
        spelled = table.astype(">u4").view(f"V{4 * table.shape[1]}")[:, 0]  # sorts as bytes do
        self.columns = np.ascontiguousarray(table[spelled.argsort()].T)  # [longest + 1, replies]

    def child(self, node: Integers, depth: int, token: int) -> Integers:
        start, end = node
        return start + self.columns[depth, start:end].searchsorted(
            np.array([token, token + 1], np.int32)
        )

    def continuations(self, node: Integers, depth: int) -> Integers:
        start, end = node
        return self.columns[depth, start:end]


class Constrained:
    """A stepper that gives −∞ to every token that would leave the trie."""

    def __init__(self, stepper: Stepper, trie: Trie) -> None:
        self.stepper, self.trie = stepper, trie

    def start(self, prompts: Sequence[Tokens]) -> Any:
        roots = np.tile([0, self.trie.size], (len(prompts), 1, 1))  # [P, K, 2]
        return self.stepper.start(prompts), roots, 0

    def step(self, state: Any, tokens: Integers) -> Step:
        inner, nodes, depth = state
        step, nodes = self.stepper.step(inner, tokens), nodes.copy()
        scores = np.full_like(step.scores, -np.inf)
        for place in np.ndindex(tokens.shape):
            if depth:  # the first token fed is no part of the reply
                nodes[place] = self.trie.child(nodes[place], depth - 1, int(tokens[place]))
            allowed = self.trie.continuations(nodes[place], depth)
            scores[place][allowed] = step.scores[place][allowed]
        return step._replace(scores=scores, state=(step.state, nodes, depth + 1))

    def select(self, state: Any, rows: Integers) -> Any:
        inner, nodes, depth = state
        return self.stepper.select(inner, rows), nodes.reshape(-1, 2)[rows], depth
