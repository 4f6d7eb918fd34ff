"""A list of questions and answers: it gives a listed answer word for word, or declines."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..config import Decoding
from ..decoding.candidate import Candidate, Lists
from ..decoding.stepper import Floats
from ..parallel import spread
from ..text.codec import Prompt
from ..text.grams import grams
from ..text.ragged import Integers, Ragged
from ..text.words import wording
from .chooser import starters_chooser
from .memory import Memory
from .reading import key, read

SPELLING = 0.25  # of a likeness; the rest is meaning
NEAREST = 0.4  # of an answer's score is its nearest question's; the rest is their mean's
SHRINK = 2.0  # of the whitening, towards none
NEIGHBOURS, RIDGE = 200, 0.1  # of the regression
PROBES = 400  # questions that the threshold is set from


class Listed:
    def __init__(self, memory: Memory, threads: int) -> None:
        self.memory, self.threads, self.encoder = memory, threads, starters_chooser().encoder
        questions, replies = memory.notes.questions, memory.taught.texts()
        self.answers = list(dict.fromkeys(replies))
        numbers = {answer: number for number, answer in enumerate(self.answers)}
        self._labels = np.array([numbers[reply] for reply in replies], np.intp)  # [N]
        self._exact = dict(zip(map(wording, questions), self._labels, strict=True))
        self._index_meanings(memory.taught.pairs(np.arange(len(replies))).messages)
        self._index_spellings(list(map(grams, questions)))

    def candidates(self, prompts: Sequence[Prompt], options: Decoding, count: int) -> Lists:
        least = self.memory.notes.threshold if options.threshold is None else options.threshold

        def answer(prompt: Prompt) -> list[Candidate]:
            scores = self.scores(prompt.text)
            best = [
                row for row in np.argsort(-scores, kind="stable")[:count] if scores[row] >= least
            ]
            found = [
                Candidate(self.answers[x], float(scores[x]), None, "listed", declined=False)
                for x in best
            ]
            closest = float(scores.max(initial=0))
            return found or [Candidate(options.decline, closest, None, "stock", declined=True)]

        return spread(answer, prompts, self.threads)

    def relevance(self, pairs: Sequence[tuple[Prompt, str]]) -> list[float]:
        """Return each answer's score, or −1 for a reply that is not on the list."""
        found = (
            dict(zip(self.answers, self.scores(p.text).tolist(), strict=True)) for p, _ in pairs
        )
        return [scores.get(reply, -1) for scores, (_, reply) in zip(found, pairs, strict=True)]

    def scores(self, question: str, without: int = -1) -> Floats:
        """Return each answer's score, as if that of the number `without` were not listed.

        It is 1 for a listed wording.
        """
        vector = key(read(self.encoder, Prompt(question)), self.memory.notes.foreign)
        likeness = self._likeness(self._whitened(vector), grams(question))  # [N]
        nearest = np.full(len(self.answers), -1.0)
        np.maximum.at(nearest, self._labels, likeness)
        means = np.bincount(self._labels, likeness) / self._lengths
        order = np.argsort(-likeness, kind="stable")
        votes = self._votes(order[self._labels[order] != without][:NEIGHBOURS], likeness)
        scores = (NEAREST * nearest + (1 - NEAREST) * means + votes) / 2
        if (listed := self._exact.get(wording(question))) is not None:
            scores[listed] = 1
        return scores

    def threshold(self) -> float:
        """Return the score to decline below, without any example of what should be declined.

        Were its own answer missing, a listed question would be off the list, and score what the
        best other answer now does. The line from those scores to a threshold that declines four
        in five such questions was fitted on lists of many sizes, from CLINC150's validation set.
        """
        rows = np.arange(len(self._labels))[:: len(self._labels) // PROBES + 1]
        rivals = [
            np.delete(self.scores(self.memory.notes.questions[row], label), label).max(initial=0)
            for row, label in zip(rows, self._labels[rows], strict=True)
        ]
        return float(np.clip(0.165 + 0.49 * np.quantile(rivals or [0], 1 / 3), 0.28, 0.45))

    def _votes(self, rows: Integers, likeness: Floats) -> Floats:
        """Return each answer's share in a kernel ridge regression on these listed questions.

        Unlike a mean, that discounts what questions with different answers have in common.
        """
        if not len(rows):
            return np.zeros(len(self.answers))
        spelled = self._grams[rows]
        used, columns = np.unique(spelled.values, return_inverse=True)
        spellings = np.zeros((len(rows), len(used)), np.float32)
        lines = np.repeat(np.arange(len(rows)), spelled.lengths)
        spellings[lines, columns] = self._rarities[spelled.values]
        spellings /= self._norms[rows, None]
        meanings = self._meanings[rows]
        among = SPELLING * (spellings @ spellings.T) + (1 - SPELLING) * (meanings @ meanings.T)
        weights = np.linalg.solve(
            _kernel(among) + RIDGE * np.eye(len(rows)), _kernel(likeness[rows])
        )
        return np.bincount(self._labels[rows], weights, len(self.answers)).clip(max=1)

    def _index_meanings(self, vectors: Floats) -> None:
        """Directions in which the wordings of one question differ count for less."""
        self._centre = vectors.sum(0) / (len(vectors) + 5)
        centred, size = _unit(vectors - self._centre), vectors.shape[1]
        within = centred - (self._sums(centred) / np.bincount(self._labels)[:, None])[self._labels]
        variances, axes = np.linalg.eigh(within.T @ within)
        self._whitening = axes / np.sqrt(variances + SHRINK * variances.sum() / size + 1e-3)
        self._meanings = self._whitened(vectors)

    def _index_spellings(self, spelled: list[set[str]]) -> None:
        """TF-IDF, as a list for each gram of the questions that have it."""
        having = defaultdict(list)
        for row, some in enumerate(spelled):
            for gram in some:
                having[gram].append(row)
        self._having = {gram: np.array(rows) for gram, rows in having.items()}
        self._norms = np.array([self._norm(some) for some in spelled])
        numbers = {gram: number for number, gram in enumerate(sorted(having))}
        self._rarities = np.array(list(map(self._rarity, numbers)))
        self._grams = Ragged.of([[numbers[gram] for gram in some] for some in spelled])

        # The length of the sum of each answer's questions, in both parts.
        sums: list[dict[str, float]] = [defaultdict(float) for _ in self.answers]
        for label, some, norm in zip(self._labels, spelled, self._norms, strict=True):
            for gram in some:
                sums[label][gram] += self._rarity(gram) / norm
        squares = np.array([sum(x * x for x in sorted(one.values())) for one in sums])
        meanings = np.square(self._sums(self._meanings)).sum(1)
        self._lengths = np.sqrt(SPELLING * squares + (1 - SPELLING) * meanings)

    def _likeness(self, meaning: Floats, spelled: set[str]) -> Floats:
        shared = np.zeros(len(self._labels))
        for gram in sorted(spelled & self._having.keys()):
            shared[self._having[gram]] += self._rarity(gram) ** 2
        spelling = shared / self._norms / self._norm(spelled)
        return SPELLING * spelling + (1 - SPELLING) * (self._meanings @ meaning)

    def _rarity(self, gram: str) -> float:
        return math.log((len(self._labels) + 1) / (len(self._having.get(gram, ())) + 0.5))

    def _norm(self, spelled: set[str]) -> float:
        return math.sqrt(math.fsum(self._rarity(gram) ** 2 for gram in spelled))

    def _whitened(self, vectors: Floats) -> Floats:
        return _unit(_unit(vectors - self._centre) @ self._whitening)

    def _sums(self, vectors: Floats) -> Floats:
        sums = np.zeros((len(self.answers), vectors.shape[1]))
        np.add.at(sums, self._labels, vectors)
        return sums


def _kernel(likeness: Floats) -> Floats:
    """It is 1 for equal questions, and 0 for those with nothing in common."""
    return np.expm1(likeness) / np.expm1(1)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
