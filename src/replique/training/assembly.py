"""Putting a trainer together: from scratch, from a finished model, or from a checkpoint."""

import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from .. import folder
from ..config import Config, changed
from ..corpus import Corpus, Pair, hold_out
from ..errors import RepliqueError
from ..nn.backend import has_bfloat16
from ..nn.seq2seq import Seq2Seq
from ..text.codec import Codec
from ..text.tokenizer import END
from . import presets
from .adversarial import Adversarial
from .batches import Examples
from .checkpoint import Checkpoint, Run
from .loop import Trainer
from .objectives import Likelihood
from .request import Request
from .validation import Validation
from .workers import Threads

FEWEST_PAIRS = 10


class Start(NamedTuple):
    config: Config
    tokenizers: list[bytes]
    weights: bytes | None = None


def assemble(
    request: Request,
    corpus: Corpus,
    valid: Corpus | None,
    saved: Checkpoint | None,
    workers: Threads,
) -> Trainer:
    if len(corpus.pairs) < FEWEST_PAIRS:
        raise RepliqueError(
            f"Too few pairs to learn from: {len(corpus.pairs)}. Training needs at least "
            f"{FEWEST_PAIRS}, and good replies take thousands."
        )
    seed = saved.run.seed if saved else request.seed
    pairs, held_out = (corpus.pairs, valid.pairs) if valid else hold_out(corpus.pairs, seed)
    prompts, replies = [pair.prompt for pair in pairs], [pair.reply for pair in pairs]
    fingerprint, (minutes, epochs) = _fingerprint(pairs + held_out), request.budget

    if saved:
        _check_same(request, saved.run, fingerprint)
        run, start = saved.run, Start(saved.run.config, saved.tokenizers)
    else:
        bfloat16, gpu = has_bfloat16(workers.device), workers.device.type == "cuda"
        work = presets.Workload(pairs, minutes, epochs, workers.cores, bfloat16, gpu)
        config = workers.agree(presets.preset(request.preset, request.task, work))
        if request.start_from:
            start = _from_model(request, request.start_from, config)
        else:
            config = changed(config, request.changes)
            start = Start(config, Codec.learn(config, prompts, replies))
        run = Run(
            config=start.config,
            objective=request.objective,
            seed=seed,
            fingerprint=fingerprint,
            minutes=minutes,
            epochs=epochs,
        )

    config, codec = start.config, Codec.of(start.config, start.tokenizers)
    examples = Examples(prompts, replies, codec, reversible=config.training.reverse > 0)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Seq2Seq(config.network, len(codec.prompts), len(codec.replies))
        if start.weights:
            network.load_weights(start.weights)
        else:
            network.decoder.bias.data = _unigram(examples)
        adversarial = run.objective == "adversarial"
        objective = Adversarial(network, config.adversary) if adversarial else Likelihood(network)
    validation = Validation(held_out, codec, config.feasible(config.decoding))
    trainer = Trainer(run, objective, examples, validation, workers)
    if saved:
        trainer.load_state_dict(saved.tensors)
    return trainer


def _from_model(request: Request, model: Path, fresh: Config) -> Start:
    manifest = folder.read_manifest(model)
    config = presets.continued(manifest.config, fresh, request.objective)
    config = changed(config, request.changes)
    if _shape(config) != _shape(manifest.config):
        raise RepliqueError(
            f"The settings change the network or the tokens of {model}. "
            "Remove those from --config, or train --from scratch."
        )
    names = *folder.TOKENIZERS, folder.WEIGHTS
    *tokenizers, weights = (folder.read_part(model, manifest, name) for name in names)
    return Start(config, tokenizers, weights)


def _shape(config: Config) -> object:
    """Return the settings that trained weights depend on."""
    network = msgspec.structs.replace(config.network, dropout=0, input_dropout=0)
    return network, [(side.level, side.size) for side in (config.prompt, config.reply)]


def _check_same(request: Request, run: Run, fingerprint: int) -> None:
    if fingerprint != run.fingerprint:
        raise RepliqueError(
            f"The run in {request.output} began on other pairs. Give it the same sources and "
            "options, or start afresh with --overwrite."
        )
    same_budget = (request.minutes, request.epochs) in ((None, None), (run.minutes, run.epochs))
    if not same_budget or changed(run.config, request.changes) != run.config:
        budget = f"--epochs {run.epochs}" if run.epochs else f"--minutes {run.minutes:g}"
        raise RepliqueError(
            f"The run in {request.output} began with {budget} and its own settings. Resume it "
            "without changing them, or start afresh with --overwrite."
        )


def _fingerprint(pairs: list[Pair]) -> int:
    checksum = 0
    for start in range(0, len(pairs), 10_000):
        texts = [(pair.prompt, pair.reply) for pair in pairs[start : start + 10_000]]
        checksum = zlib.crc32(msgspec.json.encode(texts), checksum)
    return checksum


def _unigram(examples: Examples) -> torch.Tensor:
    """Return each token's log frequency. Started there, the network need not learn it."""
    targets = examples.targets
    counts = np.bincount(targets.values[-5_000_000:], minlength=len(examples.codec.replies)) + 1
    counts[END] = counts.sum() / targets.lengths[examples.count :].mean() + 1
    return torch.from_numpy(np.log(counts / counts.sum())).float()
