"""OpenNMT-py 3.5.1 on the article's network, installed in an environment of its own."""

import json
import math
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from replique.text.codec import Codec, Prompt
from replique.text.tokenizer import END, UNKNOWN

HOME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "replique-peers/opennmt"
# It asks for torch < 2.3 but runs on ours, so it is installed without its own list.
NEEDS = (
    "torch==2.13.0 configargparse ctranslate2<5 tensorboard flask waitress pyonmttok<2 pyyaml "
    "sacrebleu rapidfuzz pyahocorasick six spacy fasttext-wheel"
)
WINDOW = 5  # steps to a line of its log


@cache
def installed() -> Path:
    if not (HOME / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
        for packages in (["--no-deps", "OpenNMT-py==3.5.1"], NEEDS.split()):
            subprocess.run([HOME / "bin/pip", "install", "-q", *packages], check=True)
        (HOME / "ready").touch()
    return HOME / "bin"


def installed_beside(package: str) -> dict[str, str]:
    """Return an environment with a package whose needs would clash with our pinned versions."""
    target = HOME.with_name(package)
    if not target.exists():
        line = [sys.executable, "-m", "pip", "install", "-q", "--target", target, package]
        subprocess.run(line, check=True)
    return os.environ | {"PYTHONPATH": str(target)}


def run(program: str, *arguments: object, environment: dict[str, str] | None = None) -> str:
    # Its checkpoints are pickles, and the only ones loaded are those that it has just written.
    variables = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"} | (environment or {})
    line = [installed() / program, *map(str, arguments)]
    done = subprocess.run(line, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout + done.stderr


def write_tokens(path: Path, sequences: list[list[int]]) -> None:
    """The peer reads our tokens' numbers as words, so both sides learn the very same sequences."""
    lines = (
        " ".join("<unk>" if t == UNKNOWN else str(t) for t in s if t != END) for s in sequences
    )
    path.write_text("".join(line + "\n" for line in lines))


@dataclass
class Trained:
    rate: float  # target tokens a second, without the first window, which reads the data
    seconds: float
    curve: list[tuple[float, float]]  # seconds, and validation nats a token


def train(
    folder: Path,
    splits: dict[str, list[tuple[str, str]]],
    codec: Codec,
    steps: int,
    width: int = 256,
    environment: dict[str, str] | None = None,
    validations: int = 1,
) -> Trained:
    folder.mkdir(parents=True, exist_ok=True)
    for name, pairs in splits.items():
        write_tokens(folder / f"{name}.src", [codec.source(Prompt(prompt)) for prompt, _ in pairs])
        write_tokens(folder / f"{name}.tgt", [codec.target(reply) for _, reply in pairs])
    for side, tokenizer in (("src", codec.prompts), ("tgt", codec.replies)):
        (folder / f"vocab.{side}").write_text(
            "".join(f"{t}\t1\n" for t in range(4, len(tokenizer)))
        )
    files = {
        corpus: {f"path_{side}": f"{folder}/{name}.{side}" for side in ("src", "tgt")}
        for corpus, name in (("corpus_1", "train"), ("valid", "valid"))
    }
    settings = {
        "data": files,
        "save_model": f"{folder}/model",
        "src_vocab": f"{folder}/vocab.src",
        "tgt_vocab": f"{folder}/vocab.tgt",
        "encoder_type": "brnn",
        "decoder_type": "rnn",
        "rnn_type": "GRU",
        "layers": 3,
        "hidden_size": width,
        "word_vec_size": width,
        "global_attention": "mlp",
        "dropout": [0.25],
        "optim": "adam",
        "learning_rate": 0.001,
        "batch_size": 64,
        "bucket_size": 32768,
        "num_workers": 0,
        "train_steps": steps,
        "valid_steps": steps // validations,
        "valid_batch_size": 64,
        "save_checkpoint_steps": steps,
        "report_every": WINDOW,
        "seed": 1,
    }
    (folder / "config.yaml").write_text(json.dumps(settings))
    log = run("onmt_train", "-config", folder / "config.yaml", environment=environment)
    (folder / "log.txt").write_text(log)
    # Each line gives the mean target tokens of a batch, and their rate.
    windows = re.findall(r"bsz: *\d+/ *(\d+)/ *\d+; *\d+/ *(\d+) tok/s", log)[1:]
    tokens = sum(int(size) for size, _ in windows)
    seconds = sum(int(size) / int(rate) for size, rate in windows)
    spent = seconds / len(windows) * steps
    losses = [math.log(float(x)) for x in re.findall(r"Validation perplexity: (\S+)", log)]
    return Trained(
        tokens / seconds, spent, [(spent * i / validations, x) for i, x in enumerate(losses, 1)]
    )


def reply(folder: Path, sources: list[list[int]], batch: int) -> tuple[float, int, float]:
    """Run beam 5. Return its own count of seconds, the tokens written, and the whole command's."""
    write_tokens(folder / "prompts.txt", sources)
    model = max(folder.glob("model_step_*.pt"), key=lambda path: path.stat().st_mtime)
    began = time.perf_counter()
    log = run(
        "onmt_translate", "-model", model, "-src", folder / "prompts.txt",
        "-output", folder / "replies.txt", "-beam_size", 5, "-batch_size", batch,
        "-batch_type", "sents", "-max_length", 30, "-report_time",
    )  # fmt: skip
    whole = time.perf_counter() - began
    (seconds,) = re.findall(r"Total translation time \(s\): (\S+)", log)
    tokens = len((folder / "replies.txt").read_text().split()) + len(sources)  # with each end
    return float(seconds), tokens, whole
