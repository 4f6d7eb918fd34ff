"""Is this the command that a saved run, or a finished model, came from?"""

from collections.abc import Mapping
from typing import Any

from ...config import Config, changed
from ...errors import RepliqueError, TrainingError
from ...folder import Manifest
from .checkpoint import Run
from .recipe import Recipe
from .request import Request


def saved_options(run: Run) -> dict[str, Any]:
    """Formats 1 and 2 recorded only two of them."""
    return run.options or {"seed": run.seed, "objective": run.objective}


def check_options(request: Request, run: Run) -> None:
    """Refuse to resume with another budget, other options or other settings."""
    began = _difference(request, saved_options(run), run.config)
    if (request.minutes, request.epochs) not in ((None, None), (run.minutes, run.epochs)):
        began = f"--epochs {run.epochs}" if run.epochs else f"--minutes {run.minutes:g}"
    if began:
        raise _refusal(request, f"with {began}")


def check_data(request: Request, run: Run, recipe: Recipe) -> None:
    # Before format 3, a fingerprint left out what its upper half now holds.
    mask = -1 if run.format >= 3 else 0xFFFFFFFF
    if recipe.fingerprint & mask != run.fingerprint:
        raise _refusal(request, f"on other {recipe.unit}")


def check_finished(request: Request, manifest: Manifest, recipe: Recipe) -> None:
    """Finding its work done is a success only if it is this command's work."""
    facts = manifest.training
    same_data = facts.get("fingerprint", recipe.fingerprint) == recipe.fingerprint
    budgets = [None, None], facts.get("budget", [request.minutes, request.epochs])
    differs = _difference(request, facts.get("options", facts), manifest.config)
    if differs or not same_data or [request.minutes, request.epochs] not in budgets:
        raise TrainingError(
            f"{request.output} holds no unfinished run, and its model is of other {recipe.unit} "
            "or options. To replace it, add --overwrite."
        )


def _difference(request: Request, options: Mapping[str, Any], config: Config) -> str | None:
    """Return what a run had instead of what is now given. What is not given stays as it was."""
    for name, value in request.given.items():
        if value is not None and (theirs := options.get(name, value)) != value:
            return f"no --{name}" if theirs is None else f"--{name} {theirs}"
    return "other settings" if changed(config, request.changes) != config else None


def _refusal(request: Request, began: str) -> RepliqueError:
    return TrainingError(
        f"The run in {request.output} began {began}. Resume it with the same sources and options, "
        "or start afresh with --overwrite instead of --resume."
    )
