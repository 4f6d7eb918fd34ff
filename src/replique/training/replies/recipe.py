"""Putting a reply model's run together: from scratch, a finished model or a checkpoint."""

import json
import zlib
from collections.abc import Callable

import msgspec

from ... import folder
from ...corpus import FEWEST_PAIRS, Pair, hold_out
from ...decoding.strategies import feasible
from ...errors import SourceError
from ...nn.seq2seq import Seq2Seq
from ...pool.memory import Memory
from ...text.codec import Codec
from ..core.checkpoint import Checkpoint, Run
from ..core.loop import Trainer
from ..core.objectives import Likelihood
from ..core.recipe import Setup
from ..core.workers import Workers
from . import remembering, voices
from .adversarial import Adversarial
from .batches import Examples
from .export import check_exporter, export
from .request import PairsRequest
from .start import Start, choose_start
from .validation import Validation


class PairsRecipe:
    unit = "pairs"

    def __init__(self, request: PairsRequest, workers: Workers, say: Callable[[str], None]) -> None:
        self.request, self.workers, self.say = request, workers, say
        corpus, valid = request.read()
        self.corpus = corpus
        for line in corpus.summary():
            say(line)
        if len(corpus.pairs) < FEWEST_PAIRS:
            raise SourceError(
                f"Too few pairs to learn from: {len(corpus.pairs)}. Training needs at least "
                f"{FEWEST_PAIRS}, and good replies take thousands."
            )
        self.pairs, self.held_out = (
            (corpus.pairs, valid.pairs) if valid else hold_out(corpus.pairs, request.seed)
        )
        self.others = voices.others(corpus, self.pairs)
        self.fingerprint = _fingerprint(self.pairs + self.held_out)
        self.start: Start | None = None  # of a new run

    def plan(self) -> Checkpoint:
        request = self.request
        self.start = choose_start(request, self.pairs, self.others, self.workers)
        if self.start.origin == "starter":
            self.say("Starting from the starter model, which knows English and French chat.")
        run = Run(
            config=self.start.config,
            objective=request.objective,
            minutes=self.start.budget.minutes,
            epochs=self.start.budget.epochs,
            origin=self.start.origin,
            voices=voices.voices(self.corpus, self.start.config.context),
            inherited=self.start.phrases,
        )
        return Checkpoint(run, self.start.tokenizers, {})

    def build(self, start: Checkpoint) -> Setup:
        run, config = start.run, start.run.config
        check_exporter(config.network)
        codec = Codec.of(config, start.tokenizers, run.voices)
        learned = self.pairs + self.others if config.context.other_side else self.pairs
        examples = Examples(learned, codec, reversible=config.training.reverse > 0)
        network = Seq2Seq(config.network, len(codec.prompts), len(codec.replies), len(run.voices))
        adversarial = run.objective == "adversarial"
        if self.start:
            self.start.initialise(network, examples, restyle=not adversarial)
        objective = Adversarial(network, config.adversary) if adversarial else Likelihood(network)
        validation = Validation(self.held_out, codec, feasible(config, config.decoding))
        trainer = Trainer(run, objective, examples, validation, self.workers)
        older, storable = self._older_memory(run), remembering.storable(self.corpus)
        phrases = voices.phrases(
            self.corpus,
            run,
            lambda text: storable(text) and not older.notes.forgotten.is_in(text),
        )
        memory = remembering.remember(self.corpus, run, older, self.workers.cores)
        if memory.notes.foreign:
            self.say("In this language, replies are found by spelling, and so less well.")

        def parts() -> dict[str, bytes]:
            encoder, decoder = export(trainer.best, config.training.quantize)
            stored = {
                folder.PHRASES: msgspec.json.encode(phrases),
                folder.MEMORY: memory.serialised(),
            }
            return {folder.ENCODER: encoder, folder.DECODER: decoder, **stored}

        shape = config.network
        return Setup(
            trainer=trainer,
            kind="seq2seq",
            network=f"{shape.encoder_layers} + {shape.decoder_layers} {shape.cell.upper()} layers "
            f"of {shape.width}",
            count=examples.count,
            unit=self.unit,
            tokenizers=start.tokenizers,
            parts=parts,
            sources=self.corpus.formats,
            heat_maps=lambda: validation.heat_maps(trainer.best, run.best.samples),
            command="replique chat" if self.request.task == "chat" else "replique reply TEXT",
        )

    def _older_memory(self, run: Run) -> Memory:
        """A checkpoint does not hold it, so a resumed run reads it again."""
        if run.origin != "model" or not run.options.get("from"):
            return Memory()
        base = folder.located(run.options["from"])
        return Memory.of(folder.Parts(base, folder.read_manifest(base, "seq2seq")))


def _fingerprint(pairs: list[Pair]) -> int:
    """The lower half is of the pairs' texts, and the upper of their speakers and histories."""
    texts = contexts = 0
    for start in range(0, len(pairs), 10_000):
        some = pairs[start : start + 10_000]
        texts = zlib.crc32(msgspec.json.encode([(x.prompt, x.reply) for x in some]), texts)
        around = [(x.speaker, x.prompt_at and (x.prompt_at, x.earlier(4))) for x in some]
        contexts = zlib.crc32(json.dumps(around).encode(), contexts)
    return (contexts >> 1) << 32 | texts
