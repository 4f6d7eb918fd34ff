"""`--task faq`. Nothing is trained by gradient, so it needs no PyTorch and takes seconds."""

from ... import folder
from ...config import Config, changed
from ...errors import OptionError, SourceError
from ...parallel import cores
from ...pool.chooser import starters_chooser
from ...pool.listed import Listed
from ...pool.memory import Memory, Notes
from ...pool.storing import bank_of, is_foreign
from ...terminal import tell
from ...text.codec import Prompt
from ...text.words import wording
from ..core.locking import claimed
from .request import PairsRequest

MOST = 100_000  # questions


def learn_list(request: PairsRequest) -> None:
    say = (lambda line: None) if request.quiet else tell
    config = changed(changed(Config(), {"decoding": {"strategy": "listed"}}), request.changes)
    if config.decoding.strategy != "listed" or request.changes.keys() - {"decoding"}:
        raise OptionError("--task faq has no network. Set only `decline` and `threshold`.")
    if (request.preset, request.objective) != ("default", "likelihood"):
        raise OptionError("--task faq has no network. Leave out --preset and --objective.")
    with claimed(request.output, False, request.overwrite):
        corpus, valid = request.read()
        for line in corpus.summary()[:-1]:
            say(line)
        memory = _learned([(pair.prompt, pair.reply) for pair in corpus.pairs], request)
        listed = Listed(memory, cores())
        memory = memory.noting(threshold=listed.threshold())
        facts = {
            "pairs": len(memory.notes.questions),
            "sources": corpus.formats,
            "origin": "scratch",
            "answers": len(listed.answers),
        }
        manifest = folder.Manifest(config=config, training=facts)
        folder.write_model(request.output, manifest, {folder.MEMORY: memory.serialised()})
        folder.remove(request.output / folder.CHECKPOINT)  # an overwritten run's

    say(f"Listed {facts['pairs']:,} questions for {facts['answers']:,} answers.")
    if valid:
        prompts = [Prompt(pair.prompt) for pair in valid.pairs]
        found = Listed(memory, cores()).candidates(prompts, config.decoding, 1)
        right = sum(
            one.reply == pair.reply for (one,), pair in zip(found, valid.pairs, strict=True)
        )
        say(f"Validation: {right / len(found):.1%} right, with declining counted as wrong.")
    say(f"It declines below a score of {memory.notes.threshold:.2f}.")
    say(f"Try: replique chat -m {request.output}")


def _learned(pairs: list[tuple[str, str]], request: PairsRequest) -> Memory:
    older = Memory()
    if request.start_from not in (None, "scratch"):
        base = folder.located(request.start_from)
        older = Memory.of(folder.Parts(base, folder.read_manifest(base, "seq2seq")))
    pairs = [x for x in dict.fromkeys(pairs) if not older.notes.forgotten.is_in("\n".join(x))]
    if len(pairs) > MOST:
        raise SourceError(f"The list has {len(pairs):,} questions. Give at most {MOST:,}.")
    questions, encoder = [question for question, _ in pairs], starters_chooser().encoder
    asked = set(map(wording, questions))
    older = older.without_taught([wording(old) in asked for old in older.notes.questions])
    foreign = older.notes.foreign if older.notes.questions else is_foreign(encoder, questions)
    notes = Notes(foreign=foreign, questions=older.notes.questions, forgotten=older.notes.forgotten)
    memory = Memory(notes, taught=older.taught)
    return memory.with_taught(questions, bank_of(encoder, pairs, foreign))
