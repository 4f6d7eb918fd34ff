"""The report of a run: one HTML file that loads nothing and runs nothing."""

from importlib.resources import files
from typing import Any

import jinja2
import msgspec
import numpy as np

from .recipe import Setup

CHART_WIDTH, CHART_HEIGHT = 640, 220


def report(setup: Setup) -> str:
    run = setup.trainer.run
    curves: dict[str, list[tuple[float, float]]] = {"training": [], "validation": []}
    for point in run.history:
        for name, value in {**point.figures, "validation": point.validation}.items():
            curves.setdefault(name, []).append((point.epochs, value))
    charts = {}
    if setup.tokenizers:  # any other network's two figures may be in different units
        losses = {name: curves.pop(name) for name in ("training", "validation")}
        charts["Loss, in nats a token"] = _chart(losses)
    charts |= {name.capitalize(): _chart({name: curve}) for name, curve in curves.items()}
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        run=run,
        setup=setup,
        prompts=setup.trainer.validation.prompts,
        charts=charts,
        heat_maps=setup.heat_maps(),
        settings=msgspec.to_builtins(run.config),
        width=CHART_WIDTH,
        height=CHART_HEIGHT,
    )


def _chart(curves: dict[str, list[tuple[float, float]]]) -> dict[str, Any]:
    """Return the curves and the axes' ticks, in pixels."""
    epochs, values = np.array([point for curve in curves.values() for point in curve]).T
    xs, ys = _ticks(0, epochs.max()), _ticks(values.min(), values.max())

    def x(epoch: float) -> float:
        return round(epoch / xs[-1] * CHART_WIDTH, 1)

    def y(value: float) -> float:
        return round((ys[-1] - value) / (ys[-1] - ys[0]) * CHART_HEIGHT, 1)

    return {
        "curves": {name: [(x(e), y(v)) for e, v in curve] for name, curve in curves.items()},
        "x_ticks": [(x(tick), f"{tick:g}") for tick in xs],
        "y_ticks": [(y(tick), f"{tick:g}") for tick in ys],
    }


def _ticks(low: float, high: float) -> list[float]:
    """Return a few round numbers that span the range."""
    rough = max(high - low, 1e-6) / 5
    step = min(s for m in (1, 2, 5, 10) if (s := m * 10 ** np.floor(np.log10(rough))) >= rough)
    return [round(i * step, 9) for i in range(int(low // step), int(high // step) + 2)]
