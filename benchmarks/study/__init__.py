"""The article's experiments, rerun and written up as docs/study.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import replique
from replique import Model
from replique.cli.measuring import cell
from replique.text.words import words
from replique.training.replies.presets import ARTICLE

from .. import command
from ..command import header, row
from ..quality import DOCS, STRETCH, trained
from ..yardstick import short, spaced, write, yardstick

PAIRS = 4000
PROMPTS = ["Where are you going?", "I made you some coffee.", "Who killed the captain?"]
VARIANTS = {
    "neither": {"attention": False, "dropout": 0.0},
    "attention": {"attention": True, "dropout": 0.0},
    "dropout": {"attention": False, "dropout": 0.25},
    "both": {"attention": True, "dropout": 0.25},
}
STRATEGIES = ["greedy", "beam", "sample", "anti-lm", "mmi"]
VARIETY = ["distinct2", "top10", "echo", "words"]


class Study:
    def __init__(self, cornell: Path, work: Path) -> None:
        self.cornell, self.work, self.splits = cornell, work, yardstick(cornell)
        self.few = {
            "train": spaced(short(self.splits["train"]), PAIRS),
            "valid": self.splits["valid"][::5],
        }
        self.test = write(work / "test.jsonl", self.splits["test"])
        self.some_test = write(work / "some-test.jsonl", self.splits["test"][::4])
        self.claims: list[tuple[str, bool, str]] = []

    def article(self, preset: str, variant: str, epochs: int = 0, **training: Any) -> Model:
        epochs = epochs or (8 if preset == "word2word" else 5)
        output = self.work / "-".join(
            map(str, ["study", preset, variant, epochs, *training.values()])
        )
        pace = {"batch_tokens": 1600, "validations": epochs, "patience": 0, **training}
        settings = {"network": VARIANTS[variant], "training": pace}
        command.train(output, self.few, "--preset", preset, "--epochs", epochs, settings=settings)
        return replique.load(output)

    def networks(self) -> list[str]:
        runs = [
            (p, v) for p in ARTICLE for v in (VARIANTS if p == "word2word" else ("neither", "both"))
        ]
        models = {run: self.article(*run) for run in runs}
        found = {run: replique.evaluate(model, self.some_test) for run, model in models.items()}
        figure = Figure((10, 3.3), layout="constrained")
        for axes, preset in zip(figure.subplots(1, 3), ARTICLE, strict=True):
            for variant in (v for p, v in runs if p == preset):
                curve(axes, models[preset, variant], variant, f"C{list(VARIANTS).index(variant)}")
            axes.set(title=preset, xlabel="epochs", ylabel="nats a token")
        figure.savefig(DOCS / "study-networks.png", dpi=100)

        gains = {
            p: found[p, "both"]["perplexity"] / found[p, "neither"]["perplexity"] - 1
            for p in ARTICLE
        }
        changes = ", ".join(f"{preset} {gain:+.1%}" for preset, gain in gains.items())
        self.claim(
            "Attention and dropout help validation",
            max(gains.values()) < 0,
            f"Perplexity: {changes}",
        )
        best, last = kept_epoch(models["word2word", "both"]), 8
        self.claim(
            "Dropout does not stop early overfitting",
            best < last,
            f"word2word is best at epoch {best:.0f} of {last}",
        )
        known = {word for _, reply in self.splits["train"] for word in words(reply)}
        prompts = [prompt for prompt, _ in self.splits["test"][::4]]
        drawn = models["char2char", "both"].reply_many(
            prompts, strategy="sample", temperature=0.7, seed=0
        )
        written = [word for reply in drawn for word in words(reply) if word.isalpha()]
        real = sum(word in known for word in written) / len(written)
        self.claim(
            "Character decoders soon write whole words",
            real > 0.9,
            f"{real:.0%} of char2char's words are in the corpus, sampled at temperature 0.7",
        )
        by_word, by_character = (found[preset, "both"] for preset in ("word2word", "word2char"))
        self.compare(
            "Word decoders give the worst replies",
            "chrf",
            by_word,
            by_character,
            "word2word to word2char",
        )
        return [
            "## Networks",
            "Solid lines are validation and dashed ones training. Perplexities compare only "
            "between decoders of one level. Replies are by beam search.",
            "![Learning curves of the three presets](study-networks.png)",
            figures(
                {f"{p}, {v}": x for (p, v), x in found.items()},
                ["perplexity", "prompt_match", "chrf", "top10"],
            ),
            samples(
                {
                    p: (models[p, "both"], {"strategy": "sample", "temperature": 0.6})
                    for p in ARTICLE
                }
            ),
            "These samples are drawn at temperature 0.6, from the networks with both.",
        ]

    def softmax(self) -> list[str]:
        models = {
            "sampled": self.article("word2word", "both"),
            "full": self.article("word2word", "both", softmax_words=0),
        }
        found = {name: replique.evaluate(model, self.some_test) for name, model in models.items()}
        sampled, full = (
            model.training["tokens"] / model.training["seconds"] for model in models.values()
        )
        cost = found["sampled"]["perplexity"] / found["full"]["perplexity"] - 1
        self.claim(
            "A sampled softmax is a cheap stand-in for the full one",
            sampled > full and cost < 0.1,
            f"{sampled / full:.2f} times as fast, perplexity {cost:+.1%}",
        )
        return [
            "## Sampled softmax",
            "word2word with partitions of 1,000 words, both scored with the full softmax.",
            figures(found, ["perplexity", "prompt_match"]),
        ]

    def overtraining(self) -> list[str]:
        models = {
            "best weights": self.article("word2word", "neither"),
            "after 20 epochs": self.article("word2word", "neither", 20, keep="last"),
        }
        found = {name: replique.evaluate(model, self.some_test) for name, model in models.items()}
        self.compare(
            "Over-trained networks are more entertaining (here: more varied)",
            "distinct2",
            *found.values(),
            "best to over-trained",
        )
        return [
            "## Over-training",
            "word2word with neither attention nor dropout, by beam search.",
            figures(found, ["perplexity", "prompt_match", *VARIETY]),
            samples({name: (model, {}) for name, model in models.items()}),
        ]

    def decoding(self) -> list[str]:
        model = replique.load(trained(self.cornell, self.work, 10 * STRETCH))
        found = {s: replique.evaluate(model, self.test, strategy=s, seed=0) for s in STRATEGIES}
        top10 = found["beam"]["top10"]
        self.claim(
            "Likelihood gives stock replies",
            top10 > 0.5,
            f"Ten replies are {top10:.0%} of beam search's",
        )
        for name, strategy in (("The anti-LM", "anti-lm"), ("Reranking", "mmi")):
            self.compare(
                f"{name} makes replies more varied",
                "distinct2",
                found["beam"],
                found[strategy],
                f"beam to {strategy}",
            )
        return [
            "## Decoding",
            f"The default preset, trained for {10 * STRETCH} minutes on all the training films, "
            "on 2,000 test prompts.",
            figures({**found, "the films' own": found["beam"]["real"]}, [*VARIETY, "chrf"]),
            samples({s: (model, {"strategy": s}) for s in STRATEGIES}),
        ]

    def adversarial(self) -> list[str]:
        start, output = (
            trained(self.cornell, self.work, 10 * STRETCH),
            self.work / "study-adversarial",
        )
        some = self.splits | {"train": spaced(self.splits["train"], 14_000)}
        options = "--from", start, "--objective", "adversarial", "--epochs", 1
        command.train(output, some, *options, settings={"training": {"validations": 10}})
        models = {"likelihood": replique.load(start), "adversarial": replique.load(output)}
        found = {
            f"{name}, {strategy}": replique.evaluate(model, self.test, strategy=strategy)
            for strategy in ("greedy", "beam", "mmi")
            for name, model in models.items()
        }
        for strategy in ("greedy", "beam", "mmi"):
            pair = (found[f"{name}, {strategy}"] for name in models)
            self.compare(
                f"Adversarial training makes {strategy} replies more varied",
                "distinct2",
                *pair,
                "before to after",
            )
        history, figure = (
            models["adversarial"].training["history"],
            Figure((10, 2.7), layout="constrained"),
        )
        for axes, name in zip(
            figure.subplots(1, 3),
            ("bits_per_byte", "discriminator accuracy", "reward"),
            strict=True,
        ):
            axes.plot(
                [point["step"] for point in history],
                [(point | point["figures"])[name] for point in history],
                "o-",
            )
            axes.set(title=name.replace("_", " "), xlabel="updates")
        figure.savefig(DOCS / "study-adversarial.png", dpi=100)
        return [
            "## Adversarial training",
            "That model, after one more pass over 14,000 pairs against a discriminator. The first "
            "fifth only warms the discriminator up.",
            "![Curves of adversarial training](study-adversarial.png)",
            figures(found, ["bits_per_byte", "prompt_match", *VARIETY]),
            samples(
                {
                    f"{name}, greedy": (model, {"strategy": "greedy"})
                    for name, model in models.items()
                }
            ),
        ]

    def claim(self, claim: str, held: bool, evidence: str) -> None:
        self.claims.append((claim, held, evidence))

    def compare(self, claim: str, name: str, low: dict, high: dict, order: str) -> None:
        """The claim holds if the figure rises by more than the two margins allow."""
        noise = (low["margins"][name] ** 2 + high["margins"][name] ** 2) ** 0.5
        self.claim(
            claim,
            high[name] - low[name] > noise,
            f"{name}, {order}: {low[name]:.3g} to {high[name]:.3g}",
        )


def kept_epoch(model: Model) -> float:
    return min(model.training["history"], key=lambda point: point["validation"])["epochs"]


def curve(axes: Any, model: Model, label: str, colour: str) -> None:
    history = model.training["history"]
    epochs = [point["epochs"] for point in history]
    axes.plot(epochs, [point["validation"] for point in history], color=colour, label=label)
    axes.plot(epochs, [point["figures"]["training"] for point in history], "--", color=colour)
    axes.legend()


def figures(results: dict[str, dict], names: Sequence[str]) -> str:
    rows = (
        row([label, *(cell(result, name) for name in names)]) for label, result in results.items()
    )
    return "\n".join([header("", *names), *rows])


def samples(columns: dict[str, tuple[Model, dict]]) -> str:
    rows = (
        row(
            [
                label,
                *(
                    f"`{reply.replace('|', '/')}`"
                    for reply in model.reply_many(PROMPTS, seed=0, **options)
                ),
            ]
        )
        for label, (model, options) in columns.items()
    )
    return "\n".join([header("", *PROMPTS), *rows])


def study(cornell: Path, work: Path) -> None:
    """Rerun the article's experiments, and write docs/study.md."""
    run = Study(cornell, work)
    sections = [
        *run.networks(),
        *run.softmax(),
        *run.overtraining(),
        *run.decoding(),
        *run.adversarial(),
    ]
    verdicts = (row([claim, "yes" if held else "**no**", why]) for claim, held, why in run.claims)
    opening = [
        "# The article's study",
        "`python -m benchmarks CORNELL study` reruns the experiments of *Seq2Seq Models for Short "
        "Answer Generation* and writes this page, verdicts included. The article's networks learn "
        f"from {PAIRS:,} Cornell pairs, a thirtieth of its data, so that two cores can train them "
        "all. Each is trained once, and measured on 500 pairs from other films. Margins are 95% "
        "intervals over the test pairs, not over runs. The sample prompts are model-written.",
        "\n".join([header("The article's claim", "Held", "Evidence"), *verdicts]),
    ]
    (DOCS / "study.md").write_text("\n\n".join([*opening, *sections]) + "\n")
