"""Train the starter, and put it in the package."""

import argparse
import json
import random
import shutil
import tempfile
from itertools import chain
from pathlib import Path

import safetensors.torch
import torch

import replique
from replique import folder
from replique.config import changed
from replique.pool.encoder import LANGUAGES, SentenceEncoder

from . import banks, bilingual, choosing, generator, graphs, judging, matching, topics
from .chooser import Chooser, word_table
from .corpora import Corpora

GENERATOR = *folder.TOKENIZERS, folder.ENCODER, folder.DECODER, folder.WEIGHTS


def is_done(stage: Path) -> bool:
    return (stage / folder.MANIFEST).exists() and not (stage / folder.CHECKPOINT).exists()


def add(output: Path, parts: dict[str, bytes], manifest: folder.Manifest | None = None) -> None:
    """Add files to the model in `output`, or replace them."""
    old = folder.read_manifest(output, "seq2seq") if is_done(output) else None
    kept = {name: folder.read_part(output, old, name) for name in old.checksums} if old else {}
    output.mkdir(parents=True, exist_ok=True)
    folder.write_model(output, manifest or old, kept | parts)
    for path in output.iterdir():
        path.chmod(0o644)  # unlike a personal model, it is for every user of the installation


def add_generator(trained: Path, output: Path) -> None:
    """Copy it without its report, which quotes the data, and with 16-bit weights."""
    manifest = folder.read_manifest(trained, "seq2seq")
    parts = {name: folder.read_part(trained, manifest, name) for name in GENERATOR}
    weights = safetensors.torch.load(parts[folder.WEIGHTS])
    parts[folder.WEIGHTS] = safetensors.torch.save({k: x.half() for k, x in weights.items()})
    manifest.config = changed(manifest.config, generator.REPLYING)
    manifest.training |= {"origin": "scratch", "options": {}, "sources": ["see docs/starter.md"]}
    add(output, parts, manifest)


def add_finder(corpora: Corpora, trained: Path, work: Path, output: Path) -> None:
    tokenizer, network = matching.load(trained)
    classifiers = topics.train(corpora, tokenizer, network.matcher.transformer, work / "topics")
    graph = graphs.sentence_graph(network.matcher, classifiers)
    pieces = json.dumps(tokenizer.pieces).encode()
    parts = {folder.SENTENCES: graph, folder.PIECES: pieces, folder.CHOOSER: b""}
    add(output, parts | banks.banks(corpora, SentenceEncoder(graph, pieces)))


def new_chooser(corpora: Corpora, trained: Path) -> Chooser:
    tokenizer, network = matching.load(trained)
    chats = random.Random(0).sample([*chain(*map(corpora.answered, LANGUAGES))], 50_000)
    tokens = torch.tensor([x for text in chain(*chats) for x in tokenizer.encode(text)])
    embeddings = network.matcher.transformer.words.weight.data
    return Chooser(word_table(embeddings, tokens.bincount(minlength=len(embeddings))))


def add_chooser(corpora: Corpora, trained: Path, work: Path, output: Path) -> None:
    cases = choosing.cases(replique.load(output, threads=1), judging.shares(corpora)[1])
    chooser = choosing.train(new_chooser(corpora, trained), cases, work / "chooser")
    add(output, {folder.CHOOSER: graphs.chooser_graph(chooser, cases[0][0])})


def main() -> None:
    parser = argparse.ArgumentParser("python -m starter", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/starter.md describes")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "replique-starter"),
        help="where to train; an interrupted run goes on from there",
    )
    arguments = parser.parse_args()
    corpora, work = Corpora(arguments.data), arguments.work
    stages = {
        "pretrained": lambda output: generator.pretrain(corpora, output),
        "generator": lambda output: generator.tune(corpora, work / "pretrained", output),
        "bilingual": lambda output: bilingual.train(corpora, output),
        "conversant": lambda output: matching.pretrain(corpora, work / "bilingual", output),
        "tuned": lambda output: matching.tune(corpora, work / "conversant", output),
        "matcher": lambda output: judging.train(corpora, work / "tuned", output),
    }
    torch.manual_seed(0)
    for name, train in stages.items():
        if not is_done(work / name):
            train(work / name)
    add_generator(work / "generator", work / "starter")
    add_finder(corpora, work / "matcher", work, work / "starter")
    add_chooser(corpora, work / "matcher", work, work / "starter")
    shutil.copytree(work / "starter", folder.STARTER, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
