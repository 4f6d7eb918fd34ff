"""One time step of additive attention and its gradient, fused. The formula is in `nn.attention`.

tanh(q + k) = 1 − 2 / (1 + e²ᑫ·e²ᵏ), so with the exponentials of the keys taken once, each
query and key meet in one multiplication and one division. Queries lie in the last slot of
`recurrent`, because they come out of the same product as the gates.
"""

import numpy as np

from .arithmetic import ONE, TWO, ZERO, Array, copy, exp, inline, kernel, read


@inline
def _raise(row: Array, raised: Array) -> None:
    for i in range(len(raised)):
        raised[i] = exp(TWO * read(row, i))


@kernel
def raise_keys(keys: Array) -> Array:
    """Return e²ᵏ for keys [B, S, H]."""
    raised = np.empty(keys.shape, np.float32)
    _raise(keys.reshape(-1), raised.reshape(-1))
    return raised


@kernel
def forward(
    start: int,
    count: int,
    order: Array,  # [B]: which prompt each of a step's rows reads
    lengths: Array,  # [B]
    keys: Array,  # [B, S, H], raised
    values: Array,  # [B, S, H]
    v: Array,  # [H]
    recurrent: Array,  # [N, gates + 1, H]
    weights: Array,  # [N, S], filled here
    contexts: Array,  # [N, H], filled here
) -> None:
    width = len(v)
    query, context = np.empty(width, np.float32), np.empty(width, np.float32)
    for b in range(count):
        row, prompt = start + b, order[b]
        weight = weights[row, : lengths[prompt]]
        _raise(recurrent[row, -1], query)
        best = np.float32(-np.inf)
        for s in range(len(weight)):
            score = ZERO
            for i in range(width):
                score += v[i] * (ONE - TWO / (ONE + query[i] * keys[prompt, s, i]))
            weight[s], best = score, max(best, score)
        total = ZERO
        for s in range(len(weight)):
            weight[s] = exp(weight[s] - best)
            total += weight[s]
        context[:] = ZERO
        for s in range(len(weight)):
            weight[s] = share = weight[s] / total
            for i in range(width):
                context[i] += share * values[prompt, s, i]
        copy(context, contexts[row])


@kernel
def backward(
    start: int,
    count: int,
    order: Array,
    lengths: Array,
    keys: Array,
    values: Array,
    v: Array,
    recurrent: Array,  # its queries are replaced by their gradient
    weights: Array,
    d_contexts: Array,  # [B, H], for this step
    d_keys: Array,  # these three are added to
    d_values: Array,
    d_v: Array,
) -> None:
    width = len(v)
    query, d_query = np.empty(width, np.float32), np.empty(width, np.float32)
    d_context, d_weight = np.empty(width, np.float32), np.empty(weights.shape[1], np.float32)
    for b in range(count):
        row, prompt = start + b, order[b]
        copy(d_contexts[b], d_context)
        mean = ZERO
        for s in range(lengths[prompt]):
            share, total = weights[row, s], ZERO
            for i in range(width):
                total += d_context[i] * values[prompt, s, i]
                d_values[prompt, s, i] += share * d_context[i]
            d_weight[s] = total
            mean += share * total
        _raise(recurrent[row, -1], query)
        d_query[:] = ZERO
        for s in range(lengths[prompt]):
            d_score = weights[row, s] * (d_weight[s] - mean)
            for i in range(width):
                energy = ONE - TWO / (ONE + query[i] * keys[prompt, s, i])
                d_sum = d_score * v[i] * (ONE - energy * energy)
                d_v[i] += d_score * energy
                d_query[i] += d_sum
                d_keys[prompt, s, i] += d_sum
        copy(d_query, recurrent[row, -1])
