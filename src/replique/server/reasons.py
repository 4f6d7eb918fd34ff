"""Where a reply came from and why it won, in plain words."""

from pydantic import BaseModel

from ..decoding.candidate import ORIGINS, Candidate

_SEARCHES = {
    "greedy": "At each step, the network wrote the piece that it found likeliest.",
    "beam": "Of the replies that the network tried, it found this one likeliest.",
    "sample": "The network drew it at random, favouring likely words. It may differ next time.",
    "anti-lm": "The network finds it likely after this message, and less so after any other.",
}
_RERANKED = "Of the replies that the network wrote, it best points back to this message."


class Why(BaseModel):
    origin: str
    reason: str


def why(found: list[Candidate], strategy: str) -> Why:
    origin = ORIGINS[found[0].source]
    return Why(origin=f"{origin[0].upper()}{origin[1:]}.", reason=_reason(found, strategy))


def _reason(found: list[Candidate], strategy: str) -> str:
    best, *rivals = found
    if best.source == "taught":
        return "It was taught to give this reply to this message, or to one much like it."
    if best.declined:
        return "No question on its list is close enough to this one."
    if best.source == "listed":
        return "It answers the question on the list that is closest to this one."
    if best.confidence is None:
        unrated = {
            "own": "It once answered a message that is spelled much like this one.",
            "stock": "All else that it would say has been blocked.",
        }
        return unrated.get(best.source) or _SEARCHES.get(strategy, _RERANKED)
    reason = (
        "It rated best for making sense and being to the point. "
        f"Its chance of making sense is about {best.confidence:.0%}"
    )
    reason += "." if best.confidence >= 0.5 else ", so nothing fitted well."
    if any((rival.confidence or 0) > best.confidence + 0.05 for rival in rivals):
        by_rating = max(found, key=lambda one: (one.confidence or 0) + (one.specific or 0))
        is_personal = any(one.source == "own" for one in found)
        reason += (
            " Another rated better, but this one is more like its owner."
            if is_personal and by_rating is not best
            else " Another had a better chance, but lost on the whole."
        )
    return reason
