"""The presets: the article's three, and a default that fits itself to the data and the time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from torch import nn

from ...config import Config, Context, Decoding, Network, Tokens
from ...corpus import Pair
from ...nn.seq2seq import Seq2Seq
from ...text.codec import OTHERS
from ..core import budget
from ..core.budget import WIDTHS, Budget

WORDS, CHARACTERS = Tokens("word", 8000, 64), Tokens("char", 55, 200)
ARTICLE = {
    "word2word": (WORDS, WORDS),
    "word2char": (WORDS, CHARACTERS),
    "char2char": (CHARACTERS, CHARACTERS),
}
CHAT = Network(
    encoder_layers=1, decoder_layers=2, attention=False, copy=True, tied=True, residual=True
)
TRANSLATION = replace(CHAT, encoder_layers=2, attention=True)
BYTES_A_WORD, BYTES_A_SUBWORD = 4, 3.6
SOFTMAX_WORDS = 1000  # in a partition of the sampled softmax


@dataclass(frozen=True)
class Workload:
    pairs: Sequence[Pair]
    budget: Budget

    @property
    def has_history(self) -> bool:
        return any(pair.prompt_at for pair in self.pairs)

    @property
    def is_of_chats(self) -> bool:
        """Only a chat export's pairs have the other side among them."""
        return any(pair.speaker == OTHERS for pair in self.pairs)

    def lengths(self, side: str, bytes_a_token: float = BYTES_A_SUBWORD) -> np.ndarray:
        """Estimate the tokens of some of the prompts or replies."""
        sample = self.pairs[:: len(self.pairs) // 5000 or 1]
        return np.array([len(getattr(pair, side).encode()) for pair in sample]) / bytes_a_token

    def reply_tokens(self, bytes_a_token: float = BYTES_A_SUBWORD) -> float:
        """Estimate the tokens of all the replies, with their ends."""
        return len(self.pairs) * (float(self.lengths("reply", bytes_a_token).mean()) + 1)


def preset(name: str, task: str, work: Workload) -> Config:
    translating = task == "translate"
    config = _default(work, translating) if name == "default" else _article(name, work)
    return _for_translation(config) if translating else config


def default_minutes(pairs: int, pretrained: bool) -> float:
    """Return the longest that a run takes unasked. On little data, `max_epochs` ends it sooner."""
    return 2.8 if pretrained and pairs <= 50_000 else 9.5


def layer_weights(network: Network) -> float:
    """Return the weights that a pair of tokens, one read and one written, meets in the layers."""

    def layers(width: int) -> nn.Module:
        whole = Seq2Seq(replace(network, width=width), 1, 1)
        return nn.ModuleList([whole.encoder, whole.decoder])

    return budget.square_weights(layers) * network.width**2


def token_weights(network: Network) -> float:
    """Return those of the layers and of the sampled softmax."""
    return layer_weights(network) + SOFTMAX_WORDS * network.width


def _article(name: str, work: Workload) -> Config:
    prompt, reply = ARTICLE[name]
    spelled, config = reply is CHARACTERS, Config(prompt, reply)
    epoch_tokens = work.reply_tokens(1 if spelled else BYTES_A_WORD)
    weights, max_epochs = token_weights(config.network), config.training.max_epochs
    tokens = work.budget.tokens(weights, epoch_tokens, max_epochs)
    training = replace(
        work.budget.batching(tokens, epoch_tokens, 6400 if spelled else 3200),
        learning_rate=3e-3,
        softmax_words=0 if spelled else SOFTMAX_WORDS,
    )
    decoding = Decoding(max_length=reply.max_length, no_repeat=0 if spelled else 4)
    return replace(config, training=training, decoding=decoding)


def _default(work: Workload, translating: bool) -> Config:
    shape, data = TRANSLATION if translating else CHAT, work.reply_tokens()
    # Where there is time to spare, the prompts are so much more text to learn the language from.
    passes = work.budget.tokens(token_weights(replace(CHAT, width=128)), data, math.inf) / data
    reverse, unprompted = 1.0 if passes > 20 else 0.3, 0.05
    epoch_tokens = data * (1 if translating else 1 + reverse + unprompted)
    # A translation is far more predictable than a reply, so its pairs bear more passes and weights.
    useful_passes, enough_tokens, tokens_a_weight = (24, 1.2e7, 5) if translating else (8, 2e6, 8)
    max_epochs = float(np.clip(enough_tokens / epoch_tokens, 12, 40))

    networks = {width: replace(shape, width=width) for width in WIDTHS}
    seen = {
        width: work.budget.tokens(token_weights(network), epoch_tokens, max_epochs)
        for width, network in networks.items()
    }
    # The widest network that has the time, and the data, to see enough tokens for its weights.
    trainable = [
        width
        for width, network in networks.items()
        if min(seen[width], useful_passes * epoch_tokens)
        >= tokens_a_weight * layer_weights(network)
    ]
    width = max(trainable, default=128 if seen[128] >= epoch_tokens else 96)
    dropout = budget.dropout(seen[width] / epoch_tokens, per_doubling=0.06, most=0.3)

    size = _vocabulary(data)
    prompt_length = int(np.clip(np.percentile(work.lengths("prompt"), 95), 48, 512))
    reply_length = int(np.clip(1.5 * np.percentile(work.lengths("reply"), 90), 64, 512))
    return Config(
        prompt=Tokens(size=size, max_length=prompt_length),
        reply=Tokens(size=size, max_length=reply_length),
        network=replace(networks[width], dropout=dropout, input_dropout=dropout),
        context=Context(turns=2 if work.has_history else 0, other_side=True),
        training=replace(
            work.budget.batching(seen[width], epoch_tokens, 1600 if seen[width] < 5e6 else 3200),
            optimizer="soap",
            learning_rate=budget.learning_rate(width),
            embedding_pace=2.0,
            weight_decay=0.08,
            softmax_words=SOFTMAX_WORDS if size > 2.5 * SOFTMAX_WORDS else 0,
            reverse=reverse,
            unprompted=unprompted,
            max_epochs=max_epochs,
        ),
        decoding=Decoding(strategy="pooled", max_length=reply_length),
    )


def _vocabulary(tokens: float) -> int:
    """Return a size that grows with the root of the text, as its distinct words do (Heaps)."""
    by_heaps, each_seen_twenty_times = 1500 + 1.7 * math.sqrt(tokens), 300 + tokens / 20
    return int(round(min(by_heaps, each_seen_twenty_times, 8000), -2))


def _likeliest(decoding: Decoding) -> Decoding:
    """A translation has one right answer, however often that repeats itself."""
    return replace(decoding, strategy="beam", no_repeat=0, length_penalty=1.0)


def _for_translation(config: Config) -> Config:
    length = max(config.prompt.max_length, config.reply.max_length, 128)
    return replace(
        config,
        prompt=replace(config.prompt, max_length=length),
        reply=replace(config.reply, max_length=length),
        training=replace(config.training, reverse=0.0, unprompted=0.0),
        decoding=replace(_likeliest(config.decoding), max_length=length),
    )


def continued(
    base: Config, fresh: Config, work: Workload, objective: str, task: str | None
) -> Config:
    """Return the settings for carrying on from a model: its own, with steps fit for the new data.

    Given another task than the model had, it takes that task's directions and decoding.
    """
    translates = base.decoding == _likeliest(base.decoding)
    of_task = fresh if task and (task == "translate") != translates else base
    training = replace(
        fresh.training,
        softmax_words=base.training.softmax_words,
        quantize=base.training.quantize,
        reverse=of_task.training.reverse,
        unprompted=of_task.training.unprompted,
    )
    if objective == "adversarial":
        # Validation measures likelihood, which this objective gives up a little of on purpose.
        training = replace(training, keep="last", patience=0)
        training = replace(training, optimizer="adam", learning_rate=1e-3, embedding_pace=1.0)
        dropout, input_dropout = fresh.network.dropout, fresh.network.input_dropout
    else:
        # The less new data, the smaller the steps, so that what it knows is not washed out.
        tokens = work.reply_tokens()
        share = float(np.clip(math.sqrt(tokens / 4e6), 0.2, 0.5))
        max_epochs = round(float(np.clip(3e5 / tokens, 4, 30)), 1)
        embedding_pace = training.embedding_pace
        if work.is_of_chats:  # they are overfitted soon, and their rare words first
            max_epochs, embedding_pace = 3.0, round(float(np.clip(tokens / 1.5e5, 1, 2)), 1)
        batching = work.budget.batching(max_epochs * tokens, tokens, 1600)
        training = replace(
            training,
            batch_tokens=batching.batch_tokens,
            shards=batching.shards,
            validations=max(batching.validations, 10),
            learning_rate=round(share * budget.learning_rate(base.network.width), 5),
            max_epochs=max_epochs,
            embedding_pace=embedding_pace,
        )
        dropout, input_dropout = 0.2, 0.2 if base.network.input_dropout else 0.0
    # After lone pairs, a model that reads earlier turns would answer one instead of the prompt.
    turns = max(base.context.turns, fresh.context.turns) if work.has_history else 0
    return replace(
        base,
        prompt=replace(base.prompt, max_length=_longer(base.prompt, fresh.prompt)),
        reply=replace(base.reply, max_length=_longer(base.reply, fresh.reply)),
        network=replace(base.network, dropout=dropout, input_dropout=input_dropout),
        context=replace(fresh.context, turns=turns),
        training=training,
        decoding=replace(of_task.decoding, max_length=_longer(base.decoding, fresh.decoding)),
    )


def _longer(*settings: Tokens | Decoding) -> int:
    return max(one.max_length for one in settings)
