"""From users' files to (prompt, reply) pairs.

places -> files -> sources/ -> threads (chats), or dialogues and pairs (ready_made) -> splits
"""

from replique.corpus.owner import Ask
from replique.corpus.pairing import other_side
from replique.corpus.reading import Reviewed, Source, read
from replique.corpus.records import Message, Pair
from replique.corpus.selection import Selection
from replique.corpus.splits import hold_out
from replique.corpus.summary import FEWEST_PAIRS, Corpus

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
