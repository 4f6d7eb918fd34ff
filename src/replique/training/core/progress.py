"""Showing a run on standard error: a live bar at a terminal, plain lines anywhere else."""

import time
from pathlib import Path
from typing import Self

import rich.progress
from rich.console import Console

from ... import folder
from ...terminal import one_line
from .checkpoint import Point
from .loop import Trainer
from .recipe import Setup


def describe(point: Point) -> str:
    figures = [f"{name} {value:.3f}" for name, value in point.figures.items()]
    figures.append(f"validation {point.validation:.3f}")
    if point.bits_per_byte is not None:
        figures[-1] += f" ({point.bits_per_byte:.3f} bits per byte)"
    return ", ".join(figures)


class Progress:
    def __init__(self, quiet: bool) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TextColumn("{task.description}"),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=quiet or not self.console.is_terminal,
        )
        self.task = self.bar.add_task("reading", total=None)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def say(self, line: str, style: str | None = None) -> None:
        self.console.print(one_line(line), style=style, soft_wrap=True)

    def begin(self, setup: Setup) -> None:
        trainer, run = setup.trainer, setup.trainer.run
        self.unit = "tokens" if setup.tokenizers else setup.unit
        weights = sum(weight.numel() for weight in trainer.best.parameters())
        doing = f"Resuming at step {run.step:,}:" if run.step else "Training"
        precision = "bfloat16" if trainer.in_bfloat16 else "float32"
        device = "GPU" if trainer.workers.device.type == "cuda" else "CPU"
        losses = " Losses are nats a token." if setup.tokenizers else ""
        self.say(
            f"{doing} {setup.network} ({weights / 1e6:.1f} million weights) "
            f"on {setup.count:,} {setup.unit}, in {precision} on the {device}.{losses}"
        )
        self.shown, self.began, self.first = len(run.history), time.monotonic(), run.progress

    def show(self, trainer: Trainer) -> None:
        run = trainer.run
        left = (
            (time.monotonic() - self.began)
            * (1 - run.progress)
            / max(run.progress - self.first, 1e-9)
        )
        clock = "{}:{:02} left".format(*divmod(round(left), 60))
        loss = f", loss {run.sums[0][0] / run.sums[0][1]:.3f}" if run.sums else ""
        status = f"{clock}{loss}, {run.tokens / run.seconds:,.0f} {self.unit} a second"
        self.bar.update(self.task, total=1, completed=run.progress, description=status)
        for point in run.history[self.shown :]:
            self.say(f"{run.progress:4.0%}, {clock}, epoch {point.epochs:.1f}: {describe(point)}")
            if samples := list(zip(trainer.validation.prompts, point.samples, strict=True)):
                self.say("      {}  ->  {}".format(*samples[self.shown % len(samples)]), "dim")
            self.shown += 1

    def end(self, setup: Setup, output: Path) -> None:
        trainer, run = setup.trainer, setup.trainer.run
        if run.progress < 1:
            self.say("Interrupted. The same again with --resume (resume=True) goes on from here.")
            if run.replacing:
                self.say(f"Until then, the old model in {output} is the one that answers.", "bold")
                return
        elif trainer.stalled():
            self.say("Validation had stopped improving.")
        self.say(f"Kept the weights of epoch {run.best.epochs:.1f}: {describe(run.best)}.")
        advice = setup.command and f" Try: {setup.command} -m {output}"
        self.say(f"The report is {output / folder.REPORT}.{advice}", "bold")
