"""Putting a reply model's run together: from scratch, a finished model or a checkpoint."""

import zlib
from collections.abc import Callable

import msgspec
import torch

from .. import folder
from ..corpus import Corpus, Pair, hold_out
from ..decoding.strategies import feasible
from ..errors import RepliqueError
from ..nn.backend import has_bfloat16
from ..nn.seq2seq import Seq2Seq
from ..text.codec import Codec
from . import presets, voices
from .adversarial import Adversarial
from .batches import Examples
from .checkpoint import Checkpoint, Run
from .course import Course
from .export import export
from .loop import Trainer
from .objectives import Likelihood
from .request import PairsRequest
from .start import Start, base_model, from_model, from_scratch, starter_pays
from .validation import Validation
from .workers import Threads

FEWEST_PAIRS = 10


def assemble(
    request: PairsRequest, saved: Checkpoint | None, workers: Threads, say: Callable[[str], None]
) -> Course:
    corpus, valid = request.read()
    for line in corpus.summary():
        say(line)
    if len(corpus.pairs) < FEWEST_PAIRS:
        raise RepliqueError(
            f"Too few pairs to learn from: {len(corpus.pairs)}. Training needs at least "
            f"{FEWEST_PAIRS}, and good replies take thousands."
        )
    seed = saved.run.seed if saved else request.seed
    pairs, held_out = (corpus.pairs, valid.pairs) if valid else hold_out(corpus.pairs, seed)
    fingerprint, others = _fingerprint(pairs + held_out), voices.others(corpus, pairs)
    if saved:
        saved.run.check_same(request, fingerprint, "pairs")
        run, start = saved.run, Start(saved.run.config, saved.tokenizers)
    else:
        run, start = _begin(request, corpus, pairs, others, fingerprint, workers)

    config, codec = run.config, Codec.of(run.config, start.tokenizers, run.voices)
    learned = pairs + others if config.context.other_side else pairs
    examples = Examples(learned, codec, reversible=config.training.reverse > 0)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Seq2Seq(config.network, len(codec.prompts), len(codec.replies), len(run.voices))
        adversarial = run.objective == "adversarial"
        start.initialise(network, examples, restyle=not adversarial)
        objective = Adversarial(network, config.adversary) if adversarial else Likelihood(network)
    validation = Validation(held_out, codec, feasible(config, config.decoding))
    trainer = Trainer(run, objective, examples, validation, workers)
    phrases = voices.phrases(corpus, run.voices, run.inherited, config.training.phrases)
    if run.origin == "starter" and not saved:
        say("Starting from the starter model, which knows some English and French already.")

    def parts() -> dict[str, bytes]:
        encoder, decoder = export(trainer.best, config.training.quantize)
        stored = msgspec.json.encode(phrases)
        return {folder.ENCODER: encoder, folder.DECODER: decoder, folder.PHRASES: stored}

    shape = config.network
    return Course(
        trainer=trainer,
        kind="seq2seq",
        network=f"{shape.encoder_layers} + {shape.decoder_layers} {shape.cell.upper()} layers "
        f"of {shape.width}",
        count=examples.count,
        unit="pairs",
        tokenizers=start.tokenizers,
        parts=parts,
        heat_maps=lambda: validation.heat_maps(trainer.best, run.best.samples),
        command="replique chat" if request.task == "chat" else "replique reply TEXT",
    )


def _begin(
    request: PairsRequest,
    corpus: Corpus,
    pairs: list[Pair],
    others: list[Pair],
    fingerprint: int,
    workers: Threads,
) -> tuple[Run, Start]:
    """Choose a new run's budget, settings and starting point."""
    base = base_model(request)
    minutes, epochs = request.minutes, request.epochs
    if not (minutes or epochs):
        minutes = presets.default_minutes(len(pairs), pretrained=base is not None)
    bfloat16, gpu = has_bfloat16(workers.device), workers.device.type == "cuda"
    work = presets.Workload(pairs + others, minutes, epochs, workers.cores, bfloat16, gpu)
    fresh = workers.agree(presets.preset(request.preset, request.task, work))
    prompts, replies = [pair.prompt for pair in pairs], [pair.reply for pair in pairs]
    if base and request.start_from is None and not workers.agree(starter_pays(work)):
        base = None
    if base:
        start = from_model(request, fresh, work, base, prompts + replies)
    else:
        start = from_scratch(request, fresh, prompts, replies)
    run = Run(
        config=start.config,
        objective=request.objective,
        seed=request.seed,
        fingerprint=fingerprint,
        minutes=minutes,
        epochs=epochs,
        origin={None: "scratch", folder.STARTER: "starter"}.get(base, "model"),
        voices=voices.voices(corpus, start.config.context),
        inherited=start.phrases,
    )
    return run, start


def _fingerprint(pairs: list[Pair]) -> int:
    checksum = 0
    for start in range(0, len(pairs), 10_000):
        texts = [(pair.prompt, pair.reply) for pair in pairs[start : start + 10_000]]
        checksum = zlib.crc32(msgspec.json.encode(texts), checksum)
    return checksum
