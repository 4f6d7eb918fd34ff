"""The study's learning curves."""

import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from selectolax.lexbor import LexborHTMLParser

from replique import Model, folder

from .runs import VARIANTS


def networks(models: dict[str, dict[str, Model]], path: Path) -> None:
    """A panel for each preset, and in it a colour for each variant."""
    figure = Figure((10, 3.5), layout="constrained")
    for axes, (preset, variants) in zip(figure.subplots(1, 3), models.items(), strict=True):
        for variant, model in variants.items():
            _curves(axes, model, variant, f"C{list(VARIANTS).index(variant)}")
        axes.set(title=preset)
        axes.legend()
    figure.savefig(path, dpi=100)


def along_the_way(models: dict[str, Model], path: Path, shown: int = 6) -> None:
    """A curve for each model and, beside it, what the model replied at the numbered points."""
    figure = Figure((10, 2.6 * len(models)), layout="constrained")
    rows = figure.subplots(len(models), 2, width_ratios=(2, 3))
    for (axes, beside), (name, model) in zip(rows, models.items(), strict=True):
        _curves(axes, model, name, "C0")
        axes.set(title=name)
        beside.axis("off")
        history, (prompts, *replies) = model.training["history"], _samples(model)
        points = [round(i * (len(history) - 1) / (shown - 1)) for i in range(shown)]
        for line, texts in enumerate([prompts, *(replies[point] for point in points)]):
            style = {"weight": "normal" if line else "bold", "size": 8.5, "va": "center"}
            for left, text in zip((0.04, 0.53), texts, strict=False):
                place = left, 1 - line / (shown + 0.3)
                wrapped = textwrap.fill(text, 40, max_lines=2, placeholder="…")
                beside.text(*place, wrapped, parse_math=False, **style)
        for number, point in enumerate(points, 1):
            place = history[point]["epochs"], history[point]["validation"]
            axes.plot(*place, "o", color="C0")
            axes.annotate(str(number), place, (0, 6), textcoords="offset points", ha="center")
            beside.text(0, 1 - number / (shown + 0.3), str(number), color="C0", va="center")
        axes.margins(y=0.15)
    figure.savefig(path, dpi=100)


def adversarial(model: Model, path: Path) -> None:
    history, figure = model.training["history"], Figure((10, 2.7), layout="constrained")
    names = "bits_per_byte", "discriminator accuracy", "reward"
    for axes, name in zip(figure.subplots(1, 3), names, strict=True):
        values = [(point | point["figures"])[name] for point in history]
        axes.plot([point["step"] for point in history], values, "o-")
        axes.set(title=name.replace("_", " "), xlabel="updates")
    figure.savefig(path, dpi=100)


def _curves(axes: Any, model: Model, label: str, colour: str) -> None:
    history = model.training["history"]
    epochs = [point["epochs"] for point in history]
    axes.plot(epochs, [point["validation"] for point in history], color=colour, label=label)
    axes.plot(epochs, [point["figures"]["training"] for point in history], "--", color=colour)
    axes.set(xlabel="epochs", ylabel="nats a token")


def _samples(model: Model) -> list[list[str]]:
    """Return the report's prompts, and then its replies to them at each validation."""
    table = LexborHTMLParser((model.path / folder.REPORT).read_text("utf-8")).css("table.rows")[0]
    return [[cell.text() for cell in row.css("th, td")[2:]] for row in table.css("tr")]
