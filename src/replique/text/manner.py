"""How a person types, and other people's replies respelled that way."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

import msgspec

from .variants import count_variants, with_variants

LAUGH = re.compile(r"\b(?:[ab]?(?:ha){2,}h?|(?:he){2,}|lo+l|lmao|mdr+|ptdr+|xd)\b", re.IGNORECASE)
EMOJI = re.compile(r"[\U0001f300-\U0001faff\u2600-\u27bf]\ufe0f?|(?<!\S)[:;]-?[)(DP](?!\w)")
CONTRACTION = re.compile(
    r"\b(?:(?:don|can|won|isn|didn|doesn|wasn|haven|couldn|wouldn)['’]?t"
    r"|(?:that|what|it|there)['’]?s|i['’]?(?:m|ve))\b",
    re.IGNORECASE,
)
_SMILES = re.compile(r"[:;]-?[)DP]|[😀-😊🙂🤣💛❤]")
GLADLY = 1.5  # times as often as in all messages does one laugh or smile in a glad one


class Manner(msgspec.Struct, frozen=True):
    """Each figure is the share of the chances on which the person does so."""

    capital: float = 1.0  # to begin with
    capital_i: float = 1.0
    apostrophe: float = 1.0
    full_stop: float = 1.0  # where a message might end in one
    exclamation: float = 1.0
    laugh: str = "haha"
    smile: str = ""
    smiling: float = 0.0
    laughing: float = 0.0
    laughs_first: float = 0.5  # and not last
    variants: dict[str, int] = {}  # how often each was written: "yup", "gonna"

    @staticmethod
    def of(messages: Sequence[str]) -> "Manner":
        def share(cases: Sequence[str], does: Callable[[str], object]) -> float:
            return round((sum(bool(does(case)) for case in cases) + 0.5) / (len(cases) + 1), 2)

        def commonest(pattern: re.Pattern[str], default: str) -> str:
            counts = Counter(pattern.findall(text))
            return max(counts, key=counts.__getitem__, default=default)

        text = "\n".join(messages)
        worded = [x for x in messages if x[0].isalpha() and not re.match(r"I\b", x)]
        stated = [x for x in messages if len(x) > 12 and (x[-1].isalnum() or x[-1] == ".")]
        return Manner(
            capital=share(worded, lambda x: x[0].isupper()),
            capital_i=share(re.findall(r"(?<=\w )[iI]\b", text), str.isupper),
            apostrophe=share(CONTRACTION.findall(text), lambda x: not x.isalpha()),
            full_stop=share(stated, lambda x: x[-1] == "."),
            exclamation=min(1, 5 * share(messages, lambda x: "!" in x)),
            laugh=commonest(LAUGH, "haha").lower().replace("xd", "XD"),
            smile=commonest(_SMILES, ""),
            smiling=share(messages, _SMILES.search),
            laughing=share(messages, LAUGH.search),
            laughs_first=share(list(filter(LAUGH.search, messages)), LAUGH.match),
            variants=count_variants(messages),
        )

    def respell(self, reply: str, may_smile: bool) -> str:
        """The reply is its own seed, so it is always respelled alike."""
        random = Random(reply)
        uniform = random.random
        text = with_variants(EMOJI.sub("", reply).strip() or reply, self.variants, random)
        text, laughs = LAUGH.subn(lambda _: self.laugh, text)
        if may_smile and not laughs and uniform() < self.laughing * GLADLY:
            if uniform() < self.laughs_first:
                text = f"{self.laugh} {text}"
            else:
                text = f"{text.removesuffix('.')} {self.laugh}"
        if uniform() > self.apostrophe:
            text = CONTRACTION.sub(lambda word: re.sub("['’]", "", word[0]), text)
        if uniform() > self.exclamation:
            text = re.sub(r"\s?!+(?=\s)", ".", text).rstrip(" !") or text
        text = text.removesuffix(".") if not text.endswith("..") else text
        if text[-1:].isalnum() and uniform() < self.full_stop:
            text += "."
        case = str.upper if uniform() < self.capital else str.lower
        text = re.sub(r"(?:^|(?<=[.!?] ))[^\W\d](?![A-Z])", lambda letter: case(letter[0]), text)
        if uniform() < self.capital_i:
            text = re.sub(r"\bi(?=\b|m\b|ve\b)", "I", text)
        else:
            text = re.sub(r"(?<!^)\bI(?=\b|m\b|ve\b)", "i", text)
        smiles = may_smile and self.smile and uniform() < self.smiling * GLADLY
        return f"{text.removesuffix('.')} {self.smile}" if smiles else text
