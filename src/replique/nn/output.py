"""From the decoder's features to the probability of each token."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear, softplus

from .backend import fused, lookup
from .kernels.softmax import TargetLogProbs


class Partition(NamedTuple):
    """The words that a sampled softmax normalises over (Jean et al. 2015)."""

    words: Tensor  # [S], sorted; every target is among them
    log_shares: Tensor  # [S]: the log of the share of partitions that hold each word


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
