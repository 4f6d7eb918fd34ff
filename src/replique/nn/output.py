"""From the decoder's features to the probability of each token."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, softplus

from ..text.ragged import Integers
from .backend import fused, lookup
from .kernels.softmax import TargetLogProbs


class Partition(NamedTuple):
    """The words that a sampled softmax normalises over (Jean et al. 2015)."""

    words: Tensor  # [S], sorted; every target is among them
    log_shares: Tensor  # [S]: the log of the share of partitions that hold each word

    def to(self, device: torch.device) -> "Partition":
        return Partition(self.words.to(device), self.log_shares.to(device))


def partitions(batches: Iterable[Integers], vocabulary: int, size: int) -> list[Partition]:
    """Return each batch's partition. Each is filled with batches until it holds `size` words."""
    groups: list[Integers] = []
    numbers, seen = [], np.zeros(vocabulary, np.bool_)
    for targets in batches:
        if seen.sum() >= size:
            groups.append(np.flatnonzero(seen))
            seen[:] = False
        seen[targets] = True
        numbers.append(len(groups))
    groups.append(np.flatnonzero(seen))
    shares = torch.from_numpy(np.bincount(np.concatenate(groups)) / len(groups)).float()
    made = [Partition(torch.from_numpy(words), shares[words].log()) for words in groups]
    return [made[number] for number in numbers]


def target_log_probs(
    features: Tensor,  # [N, H]
    weight: Tensor,  # [V, H]
    bias: Tensor,  # [V]
    targets: Tensor,  # [N]
    partition: Partition | None = None,
) -> Tensor:
    """Return log p(target) [N], under the full softmax or a partition's."""
    if partition:
        weight = lookup(weight, partition.words)
        # Importance weights: a word that is seldom a rival counts for more when it is one.
        # Without them, rare words would be far too likely under the full softmax.
        bias = bias[partition.words] - partition.log_shares
        targets = torch.searchsorted(partition.words, targets)
    if fused(features):
        return TargetLogProbs.apply(features, weight, bias, targets)
    log_probs = linear(features, weight, bias).float().log_softmax(-1)
    return log_probs.gather(1, targets[:, None])[:, 0]


def with_copying(generated: Tensor, copied: Tensor, gate: Tensor) -> Tensor:
    """Return log(σ(gate)·p_copy + (1 − σ(gate))·p_generate), given log p_generate and p_copy."""
    generating = generated - softplus(gate)
    copying = torch.log(copied + 1e-30) - softplus(-gate)
    larger = torch.maximum(generating, copying).detach()
    return larger + torch.log(torch.exp(generating - larger) + torch.exp(copying - larger))
