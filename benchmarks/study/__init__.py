"""The article's experiments, rerun and written up as docs/study.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from replique.cli.measuring import cell
from replique.evaluation import flat, jackknife, variety
from replique.text.words import words
from replique.training.replies.presets import ARTICLE

from ..command import header, row
from ..quality import DOCS
from ..yardstick import yardstick
from . import pictures
from .measures import Change, Measures, difference
from .runs import EPOCHS, OVERTRAINED_EPOCHS, PAIRS, VARIANTS, train_all

PROMPTS = ["Where are you going?", "I made you some coffee.", "Who killed the captain?"]
STRATEGIES = ["greedy", "beam", "sample", "anti-lm", "mmi"]
VARIETY = ["distinct2", "top10", "echo", "words"]
RISES, FALLS = 1, -1
BOTH, NEITHER = "word2word, both", "word2word, neither"
OVERTRAINED = f"{NEITHER}, over-trained"


class Study(Measures):
    def __init__(self, cornell: Path, work: Path) -> None:
        self.splits = yardstick(cornell)
        super().__init__(work, self.splits["test"])
        self.chance = abs(self.perplexity(BOTH, f"{BOTH}, another seed").size)
        self.claims: list[tuple[str, str, str]] = []

    def networks(self) -> list[str]:
        variants = {p: list(VARIANTS) if p == "word2word" else ["neither", "both"] for p in ARTICLE}
        names = [f"{preset}, {variant}" for preset, some in variants.items() for variant in some]
        found = {name: self.reading(name) | self.writing(name) for name in names}
        for name in names:
            found[name]["margins"] |= self.reading(name)["margins"]
        models = {p: {v: self.model(f"{p}, {v}") for v in some} for p, some in variants.items()}
        pictures.networks(models, DOCS / "study-networks.png")

        self.helps("Attention helps words", NEITHER, "word2word, attention")
        self.helps("Dropout helps words", NEITHER, "word2word, dropout")
        for preset in ARTICLE:
            self.helps(f"The two together help {preset}", f"{preset}, neither", f"{preset}, both")
        for preset in ARTICLE:
            pair = found[f"{preset}, neither"], found[f"{preset}, both"]
            claim = f"With them, {preset} makes more use of the prompt"
            self.rises(claim, "prompt_match", *pair)
        self.overfits("Without dropout, words are overfitted early", NEITHER)
        self.overfits("With dropout, they are overfitted too", BOTH)
        self.spells("char2char, both")
        pair = found[BOTH], found["word2char, both"]
        self.rises("Word decoders reply worse than character decoders", "chrf", *pair)
        drawn = {"strategy": "sample", "temperature": 0.6}
        return [
            "## Networks",
            "Solid lines are validation, and dashed ones training, with any dropout and sampled "
            "softmax. Perplexities compare only between decoders of one level. Replies are by "
            "beam search. A prompt match of 0.1 is chance. Our decoder starts from a sum of the "
            "encoder's outputs as well as from its last state, which leaves attention less to add "
            "than in the article. On [translation](language.md#translation), it and the pointer "
            "add much. The character decoders are still improving when they stop, so dropout has "
            "only slowed them: a longer run could turn those two verdicts.",
            "![Learning curves of the three presets](study-networks.png)",
            table(found, ["perplexity", "prompt_match", "chrf", "top10"]),
            "Drawn at temperature 0.6, from the networks with both:",
            self.samples({preset: (f"{preset}, both", drawn) for preset in ARTICLE}),
        ]

    def along_the_way(self) -> list[str]:
        names = OVERTRAINED, BOTH, "word2char, both", "char2char, both"
        pictures.along_the_way({x: self.model(x) for x in names}, DOCS / "study-replies.png")
        runs = {"best weights": NEITHER, f"after {OVERTRAINED_EPOCHS} epochs": OVERTRAINED}
        found = {label: self.writing(name) for label, name in runs.items()}
        claim = "Over-trained networks are more entertaining (here: more varied)"
        self.rises(claim, "distinct2", *found.values())
        return [
            "## Replies along the way",
            "What beam search replied to two lines of the validation films, as training went on.",
            "![Learning curves, with replies at six points of each](study-replies.png)",
            "word2word with neither attention nor dropout, before and after over-training:",
            table({label: self.reading(name) for label, name in runs.items()}, ["perplexity"]),
            table(found, VARIETY),
            self.samples({label: (name, {}) for label, name in runs.items()}),
        ]

    def softmax(self) -> list[str]:
        runs = {"full": f"{BOTH}, full softmax", "sampled": BOTH}
        change = self.perplexity(*runs.values(), self.chance)
        evidence = f"Perplexity {change.percent()}"
        self.claim("A sampled softmax costs some perplexity", change, RISES, evidence)
        return [
            "## Sampled softmax",
            "word2word with both, trained on partitions of 1,000 of its 8,000 words or on all of "
            "them. Both are scored with the full softmax.",
            table(
                {x: self.reading(name) for x, name in runs.items()}, ["perplexity", "prompt_match"]
            ),
        ]

    def decoding(self) -> list[str]:
        found = {strategy: self.writing("default", strategy) for strategy in STRATEGIES}
        real = flat(variety(*map(list, zip(*self.test[::2], strict=True))))
        self.rises("Likelihood gives more stock replies than people", "top10", real, found["beam"])
        for name, strategy in (("The anti-LM", "anti-lm"), ("Reranking", "mmi")):
            claim = f"{name} makes beam search's replies more varied"
            self.rises(claim, "distinct2", found["beam"], found[strategy])
        return [
            "## Decoding",
            "The default preset, after four epochs on the same pairs.",
            table({**found, "the films' own": real}, [*VARIETY, "chrf"]),
            self.samples({x: ("default", {"strategy": x}) for x in STRATEGIES}),
        ]

    def adversarial(self) -> list[str]:
        runs, found = {"likelihood": "default", "adversarial": "adversarial"}, {}
        for strategy in ("greedy", "beam", "mmi"):
            pair = {f"{x}, {strategy}": self.writing(name, strategy) for x, name in runs.items()}
            claim = f"Adversarial training makes {strategy} replies more varied"
            self.rises(claim, "distinct2", *pair.values())
            found |= pair
        pictures.adversarial(self.model("adversarial"), DOCS / "study-adversarial.png")
        read = {label: self.reading(name) for label, name in runs.items()}
        return [
            "## Adversarial training",
            "That model, after one more pass over 14,000 pairs against a discriminator. The first "
            "fifth only warms the discriminator up.",
            "![Curves of adversarial training](study-adversarial.png)",
            table(read, ["bits_per_byte", "prompt_match"]),
            table(found, VARIETY),
            self.samples(
                {f"{x}, greedy": (name, {"strategy": "greedy"}) for x, name in runs.items()}
            ),
        ]

    def claim(self, claim: str, change: Change, sign: int, evidence: str) -> None:
        self.claims.append((claim, change.verdict(sign), evidence))

    def helps(self, claim: str, before: str, after: str) -> None:
        change = self.perplexity(before, after, self.chance)
        self.claim(claim, change, FALLS, f"Perplexity {change.percent()}")

    def rises(self, claim: str, figure: str, before: dict, after: dict) -> None:
        change = difference(figure, before, after)
        evidence = f"{figure} from {before[figure]:.3g} to {after[figure]:.3g}"
        self.claim(claim, change, RISES, f"{evidence}, margin {change.margin:.2g}")

    def overfits(self, claim: str, name: str) -> None:
        history = self.model(name).training["history"]
        best = min(history, key=lambda point: point["validation"])
        change = Change(history[-1]["validation"] - best["validation"], self.chance)
        evidence = f"Validation is best at epoch {best['epochs']:.1f} of {EPOCHS['word2word']}"
        self.claim(claim, change, RISES, f"{evidence}, and ends {change.size:.3f} nats above that")

    def spells(self, name: str) -> None:
        known = {word for _, reply in self.splits["train"] for word in words(reply)}
        drawn = self.writing(name, "sample", temperature=0.7)["replies"]
        real = [word in known for reply in drawn for word in words(reply) if word.isalpha()]
        share, margin = jackknife(lambda real: {"": sum(real) / len(real)}, real)[""]
        evidence = f"{share:.1%} ± {margin:.1%} of char2char's words at temperature 0.7 are real"
        claim = "Character decoders soon write whole words (nine in ten)"
        self.claim(claim, Change(share - 0.9, margin), RISES, evidence)

    def samples(self, lines: dict[str, tuple[str, dict[str, Any]]]) -> str:
        rows = [header("", *PROMPTS)]
        for label, (name, options) in lines.items():
            replies = self.model(name).reply_many(PROMPTS, seed=0, **options)
            rows.append(row([label, *(f"`{reply.replace('|', '/')}`" for reply in replies)]))
        return "\n".join(rows)


def table(results: dict[str, dict], names: Sequence[str]) -> str:
    rows = [row([label, *(cell(one, name) for name in names)]) for label, one in results.items()]
    return "\n".join([header("", *names), *rows])


def study(cornell: Path, work: Path) -> None:
    """Rerun the article's experiments, and write docs/study.md."""
    train_all(cornell, work)
    run = Study(cornell, work)
    parts = run.networks, run.along_the_way, run.softmax, run.decoding, run.adversarial
    sections = [paragraph for part in parts for paragraph in part()]
    epochs = ", ".join(f"{count} for {preset}" for preset, count in EPOCHS.items())
    opening = [
        "# The article's study",
        "`python -m benchmarks CORNELL study` reruns the experiments of *Seq2Seq Models for Short "
        "Answer Generation* and writes this page, verdicts included. It takes over an hour on "
        "two cores, and goes on from where it was stopped.",
        f"As in the article, its networks learn from {PAIRS:,} Cornell pairs: here, short ones "
        f"from the [training films](performance.md). Their epochs are {epochs}, and the weights "
        "that validate best are kept. Word decoders use Adam, as the article does. Character "
        "decoders use SOAP, which is Adam in better axes and learns to read the prompt sooner. "
        "Perplexity is measured on 2,000 pairs from other films, and the rest on 1,000 of those. "
        "The three sample prompts of the tables are model-written.",
        "A verdict needs a difference beyond its margin, which is a 95% interval over the test "
        "pairs. Each network is trained once, except that word2word with both was trained with a "
        f"second seed too. That changed its perplexity by {run.chance:.1%}, which is added to "
        "every margin of perplexity.",
        "\n".join([header("The claim", "Held", "Evidence"), *map(row, run.claims)]),
    ]
    (DOCS / "study.md").write_text("\n\n".join([*opening, *sections]) + "\n")
