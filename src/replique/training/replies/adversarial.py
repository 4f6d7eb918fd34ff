"""The article's proposal: train the generator to pass for real before a discriminator."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ...config import Adversary
from ...decoding.rules import Rules
from ...decoding.sampling import sample
from ...nn.discriminator import Discriminator
from ...nn.dropout import noise_from
from ...nn.recurrent import within
from ...nn.reinforce import reinforce
from ...nn.seq2seq import Seq2Seq
from ...nn.stepper import TorchStepper
from ...text.ragged import Ragged
from ...text.tokenizer import END
from ..core.objectives import Likelihood, tally
from .batches import Batch


class Adversarial(Likelihood):
    """Each update trains the discriminator and, after its warm-up, the generator.

    The generator's policy is its own distribution at a low temperature: those are the replies
    that search finds, and the ones that give themselves away by being stock phrases. Likelihood
    goes into every update beside the reward, which keeps the generator from collapsing.
    """

    figures: ClassVar[tuple[str, ...]] = ("training", "discriminator accuracy", "reward")

    def __init__(self, network: Seq2Seq, config: Adversary) -> None:
        super().__init__(network)
        self.config, self.rules = config, Rules(config.max_length)
        self.discriminator = Discriminator(network)

    def forward(
        self, batch: Batch, progress: float, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        warm = progress >= self.config.warm_up
        with torch.set_grad_enabled(warm):
            loss, figures = super().forward(batch, progress, random)

        prompts = batch.prompts, batch.prompt_lengths
        with noise_from(None):  # the policy that is differentiated must be the one that drew
            fakes, lengths = self.draw(*prompts, random)
            log_probs = self.policy(*prompts, fakes, lengths) if warm else None
        taken = within(lengths, fakes)
        real = self.discriminator(*batch[:4])[within(batch.reply_lengths, batch.replies)]
        verdicts = self.discriminator(*prompts, fakes, lengths).float()
        loss = loss + softplus(-real).sum() + softplus(verdicts[taken]).sum()

        # 2·D − 1: zero for a toss-up, so that neither long nor short replies gain by their length.
        rewards = torch.tanh(verdicts / 2)
        if log_probs is not None:
            loss = loss + self.config.weight * reinforce(log_probs, rewards, taken)
        right = torch.cat([real > 0, verdicts[taken] < 0])
        scored = tally(right.sum(), len(right)), tally(rewards[taken].sum(), int(lengths.sum()))
        return loss, torch.cat([figures, *scored])

    def draw(
        self, prompts: Tensor, prompt_lengths: Tensor, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return a reply [B, T] to each prompt, END included, and their lengths."""
        sources = [
            row[:n] for row, n in zip(prompts.tolist(), prompt_lengths.tolist(), strict=True)
        ]
        stepper, generators = TorchStepper(self.network), [random] * len(sources)
        drawn = sample(stepper, sources, self.rules, generators, 1, self.config.temperature)
        replies = Ragged.of([[*reply.tokens, END] for (reply,) in drawn])
        padded = torch.from_numpy(replies.padded(replies.lengths.max()))
        return padded.to(prompts.device), torch.from_numpy(replies.lengths)

    def policy(
        self, prompts: Tensor, prompt_lengths: Tensor, replies: Tensor, lengths: Tensor
    ) -> Tensor:
        """Return the log-probability [B, T] with which `draw` picks each token."""
        state, memory = self.network.encode(prompts, prompt_lengths)
        scores = self.network.decoder.distributions(replies, lengths, state, memory)  # [B, T, V]
        bans = np.zeros(scores.shape[1:], np.float32)
        for time, row in enumerate(bans):
            self.rules.apply(row[None, None], np.zeros((1, 1, time), np.int64))
        scores = scores / self.config.temperature + torch.from_numpy(bans).to(scores.device)
        return scores.log_softmax(-1).gather(2, replies[..., None])[..., 0]
