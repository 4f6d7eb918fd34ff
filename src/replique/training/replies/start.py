"""Where a new run starts: from nothing, from the starter, or from a finished model."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from ... import folder
from ...config import Config, changed
from ...corpus import Pair
from ...errors import ModelError, OptionError, RepliqueError
from ...nn.seq2seq import Seq2Seq
from ...text.codec import OTHERS, Codec
from ...text.tokenizer import Subwords
from ..core.budget import Budget
from ..core.workers import Workers
from . import presets
from .batches import Examples
from .request import PairsRequest


@dataclass
class Start:
    config: Config
    tokenizers: list[bytes]
    budget: Budget
    origin: str = "scratch"  # or "starter", or "model"
    # Of the model that is carried on from, if any:
    codec: Codec | None = None
    weights: dict[str, Tensor] = field(default_factory=dict)
    phrases: folder.Phrases = field(default_factory=folder.Phrases)

    def initialise(self, network: Seq2Seq, examples: Examples, restyle: bool) -> None:
        """Give the network its first weights."""
        codec, counts = examples.codec, examples.token_counts(own=bool(self.codec))
        # Started at each token's log frequency, the network need not learn that.
        network.decoder.bias.data = ((counts + 1) / (counts + 1).sum()).log()
        if not self.codec:
            return
        old = self.codec
        for name, weight in network.named_parameters():
            if name == "voices.weight":
                for number, voice in enumerate(codec.voices):
                    if voice == OTHERS:  # far from the owner's, so that their styles part at once
                        weight.data[number].normal_(std=0.5)
                    if voice in old.voices:
                        weight.data[number] = self.weights[name][old.voices.index(voice)]
                continue
            saved = self.weights[name].float()
            weight.data[: len(saved)] = saved
            if weight.ndim == 2:  # an added token starts as the mean of its old spelling
                for token in range(len(saved), len(weight)):
                    spelling = old.replies.spell(codec.replies.tokens[token])
                    weight.data[token] = saved[torch.tensor(spelling)].mean(0)
        if restyle:
            bias = network.decoder.bias.data[: len(old.replies)]
            bias += _shift(bias.softmax(0), counts[: len(bias)], old.replies.tokens)


def _shift(usual: Tensor, counts: Tensor, tokens: list[str]) -> Tensor:
    """Return the log of how much more a person uses each token than the model does.

    Training would move the bias far too slowly, and tie the new style to the prompts that it saw.
    Most tokens are too rare to judge, so they go with their kind: capitals, marks, emoji...
    """
    names = [unicodedata.category(token.strip()[:1] or " ") for token in tokens]
    kinds = torch.from_numpy(np.unique(names, return_inverse=True)[1])
    expected = usual * counts.sum()
    by_kind = ((kinds.bincount(counts) + 1) / (kinds.bincount(expected) + 1))[kinds]
    return (by_kind * (counts + 0.5) / (expected * by_kind + 0.5)).log()


def choose_start(
    request: PairsRequest, pairs: list[Pair], others: list[Pair], workers: Workers
) -> Start:
    """Choose a new run's budget, then the model to carry on from, then settings and tokens."""
    base, minutes = _base_model(request), request.minutes
    if not (minutes or request.epochs):
        minutes = presets.default_minutes(len(pairs), pretrained=base is not None)
    work = presets.Workload(pairs + others, Budget.of(workers, minutes, request.epochs))
    fresh = presets.preset(request.preset, request.task, work)
    prompts, replies = [pair.prompt for pair in pairs], [pair.reply for pair in pairs]
    if base and (request.start_from or starter_pays(work)):
        return _from_model(request, fresh, work, base, prompts + replies)
    config = changed(fresh, request.changes)
    return Start(config, Codec.learn(config, prompts, replies), work.budget)


def _base_model(request: PairsRequest) -> Path | None:
    """Return the model to carry on from. Unless told, that is the starter wherever it fits."""
    if request.start_from is not None:
        return None if request.start_from == "scratch" else folder.located(request.start_from)
    if (request.preset, request.task) != ("default", "chat"):
        return None
    config = folder.read_manifest(folder.STARTER, "seq2seq").config
    try:
        fits = _shape(changed(config, request.changes)) == _shape(config)
    except RepliqueError:  # said again, if it is as wrong for the preset
        return None
    return folder.STARTER if fits else None


def starter_pays(work: presets.Workload) -> bool:
    """It loses on much text unlike its own in little time, of which a small network reads more."""
    manifest = folder.read_manifest(folder.STARTER, "seq2seq")
    tokenizer = Subwords(folder.read_part(folder.STARTER, manifest, folder.TOKENIZERS[1]))
    sample = [pair.reply for pair in work.pairs[:: len(work.pairs) // 2000 or 1]]
    tokens = len(tokenizer.encode_corpus(sample).values)
    familiar = len("".join(sample).encode()) > 3.35 * tokens  # English has 3.5, and French 3.2
    epoch = tokens / len(sample) * len(work.pairs)
    weights = presets.token_weights(manifest.config.network)
    return familiar or work.budget.tokens(weights, epoch, 1) >= epoch / 2


def _from_model(
    request: PairsRequest, fresh: Config, work: presets.Workload, model: Path, texts: list[str]
) -> Start:
    manifest = folder.read_manifest(model, "seq2seq")
    if folder.WEIGHTS not in manifest.checksums:
        raise ModelError(f"{model} is a list of questions. To add to it, give --task faq too.")
    asked = changed(fresh, request.changes) if request.given.get("preset") else manifest.config
    if _levels(asked) != _levels(manifest.config):
        raise OptionError(
            f"{model} has another network than --preset {request.preset}. "
            "Leave out --preset to keep its own, or train --from scratch."
        )
    task = request.given.get("task")
    config = presets.continued(manifest.config, fresh, work, request.objective, task)
    config = changed(config, request.changes)
    if _shape(config) != _shape(manifest.config):
        raise OptionError(
            f"The settings change the network or the tokens of {model}. "
            "Remove those from --config, or train --from scratch."
        )
    names = *folder.TOKENIZERS, folder.WEIGHTS
    *tokenizers, weights = (folder.read_part(model, manifest, name) for name in names)
    codec = Codec.of(manifest.config, tokenizers, manifest.voices)
    if config.shares_tokens and config.training.added_tokens and request.objective == "likelihood":
        tokenizers = [codec.replies.extended(texts, config.training.added_tokens).serialised] * 2
    phrases = folder.read_phrases(model, manifest)
    origin = "starter" if model == folder.STARTER else "model"
    return Start(
        config, tokenizers, work.budget, origin, codec, safetensors.torch.load(weights), phrases
    )


def _levels(config: Config) -> object:
    """Return what tells one preset from another."""
    return config.prompt.level, config.reply.level


def _shape(config: Config) -> object:
    """Return the settings that trained weights depend on."""
    network = msgspec.structs.replace(config.network, dropout=0, input_dropout=0)
    return network, [(side.level, side.size) for side in (config.prompt, config.reply)]
