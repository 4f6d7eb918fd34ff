"""REINFORCE (Williams 1992): learning from rewards for choices that have no gradient."""

from torch import Tensor


def reinforce(log_probs: Tensor, rewards: Tensor, taken: Tensor) -> Tensor:
    """Return a loss whose gradient, on average, is minus that of the summed rewards.

    All three are [B, T], for B independent episodes; `taken` is false after an episode's end.
    A step's return is the sum of the rewards from it on. Its baseline is the mean return of the
    other episodes at that step, which its own choice cannot change, and so adds no bias.
    """
    returns = (rewards.detach() * taken).flip(1).cumsum(1).flip(1)
    others = (taken.sum(0) - taken.long()).clamp(min=1)
    baseline = (returns.sum(0) - returns) / others
    return -(log_probs * (returns - baseline))[taken].sum()
