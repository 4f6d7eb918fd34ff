"""From users' files to (prompt, reply) pairs.

files -> sources/ -> threads, dialogues or ready-made pairs -> owner, privacy, pairing -> splits
"""

from replique.corpus.owner import Ask
from replique.corpus.pairing import other_side
from replique.corpus.reading import FEWEST_PAIRS, Corpus, Reviewed, Source, read
from replique.corpus.records import Message, Pair
from replique.corpus.selection import Selection
from replique.corpus.splits import hold_out

__all__ = [
    "FEWEST_PAIRS",
    "Ask",
    "Corpus",
    "Message",
    "Pair",
    "Reviewed",
    "Selection",
    "Source",
    "hold_out",
    "other_side",
    "read",
]
