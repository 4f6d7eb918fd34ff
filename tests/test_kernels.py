"""The fused kernels against autograd on the plain formulas, and against PyTorch's own layers."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from replique.nn.attention import Memory, padding_scores
from replique.nn.backend import plain_formulas
from replique.nn.cells import CELLS
from replique.nn.dropout import Dropout, noise_from
from replique.nn.kernels import products
from replique.nn.output import Partition, target_log_probs
from replique.nn.recurrent import Recurrent

LENGTHS = torch.tensor([3, 7, 1, 7, 2, 5, 4, 6, 1, 3])


def with_gradients(outputs, inputs):
    """Return the outputs, and the gradients of a fixed random mix of them."""
    random = torch.Generator().manual_seed(1)
    mix = sum((output * torch.randn(output.shape, generator=random)).sum() for output in outputs)
    return [*outputs, *torch.autograd.grad(mix, inputs)]


def both_twins(compute, bfloat16=False):
    with torch.autocast("cpu", enabled=bfloat16):
        outputs, inputs = compute()
    fused = with_gradients(outputs, inputs)
    with plain_formulas():
        return fused, with_gradients(*compute())


def layer_case(cell, two_way=False, attend=False):
    torch.manual_seed(0)
    layer = Recurrent(cell, 12, 44, two_way, attend)  # a width that leaves a vector's tail
    shapes = [(10, 8, 12), (10, 44 * layer.parts), (10, 6, 44), (10, 6, 44)]
    inputs, state, values, keys = (torch.randn(shape, requires_grad=True) for shape in shapes)
    memory = Memory(
        torch.zeros(10, 6), padding_scores(LENGTHS.flip(0).clamp(max=6), 6), values, keys
    )
    sources = [inputs, state, *layer.rnn.parameters()]
    if attend:
        sources += [values, keys, layer.attention.v, layer.attention.query.weight]
    return lambda: (layer(inputs, LENGTHS, state, memory)[:2], sources)


KINDS = [{}, {"two_way": True}, {"attend": True}]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("cell", CELLS)
def test_values_and_gradients_match_autograd(cell, kind):
    assert_close(*both_twins(layer_case(cell, **kind)), atol=5e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("cell", CELLS)
def test_bfloat16_stays_close(cell, kind):
    for fused, plain in zip(*both_twins(layer_case(cell, **kind), bfloat16=True), strict=True):
        # Rounding flips the odd ReLU, which changes its gradient wholly.
        assert 0 < (fused - plain).norm() / plain.norm() < (0.15 if cell == "relu" else 0.02)


@pytest.mark.parametrize("tiled", [False, True])
def test_bfloat16_products_are_exact_on_small_integers(monkeypatch, tiled):
    if tiled and not products.has_tiles():
        pytest.skip("this processor has no instruction for them")
    monkeypatch.setattr(products, "has_tiles", lambda: tiled)
    random = np.random.default_rng(0)

    def matrix(*shape):
        numbers = torch.from_numpy(random.integers(-1, 2, shape)).float()
        return numbers.T.contiguous().T if random.random() < 0.5 else numbers

    # The last has more pairs than are taken at once.
    for rows, inner, columns in [*random.integers(1, 80, (60, 3)), (1, 1, 1), (9, 3001, 200)]:
        left, right = matrix(rows, inner), matrix(inner, columns)
        assert products.product(left.bfloat16(), right).equal(left @ right)
        out, start = torch.ones(rows + 2, columns), rows // 2
        products.Product(left.bfloat16(), right.bfloat16(), out, add=True)(rows - start, start, 1)
        expected = torch.ones_like(out)
        expected[1 : 1 + rows - start] += left[start:] @ right
        assert out.equal(expected)


@pytest.mark.parametrize("cell", CELLS)
def test_the_formulas_are_those_of_pytorch(cell):
    layer, inputs = Recurrent(cell, 5, 8), torch.randn(10, 7, 5)
    state = torch.randn(10, 8 * layer.parts)
    with plain_formulas():
        assert_close(layer.unroll(inputs, LENGTHS, state)[:2], layer(inputs, LENGTHS, state)[:2])


@pytest.mark.parametrize("attention", [False, True])
def test_a_whole_network_in_bfloat16_stays_close(network, attention):
    made = network(attention=attention, copy=True, tied=True, residual=True)
    batch = torch.randint(12, (10, 7)), LENGTHS, torch.randint(12, (10, 7)), LENGTHS.flip(0)
    twins = both_twins(lambda: ([made(*batch)], list(made.parameters())), bfloat16=True)
    for fused, plain in zip(*twins, strict=True):
        assert (fused - plain).norm() / plain.norm() < 0.1


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("offset", [-200, 0, 200])
def test_softmax_matches_autograd(offset, bfloat16):
    torch.manual_seed(0)
    sources = [torch.randn(shape, requires_grad=True) for shape in [(9, 6), (37, 6), (37,)]]
    features, weight, bias = sources
    targets = torch.randint(37, (9,))
    twins = both_twins(
        lambda: ([target_log_probs(features, weight, bias + offset, targets)], sources), bfloat16
    )
    assert_close(*twins, atol=0.08 if bfloat16 else 1e-4, rtol=1e-4)


def test_sampled_softmax_is_the_full_one_over_its_words():
    features, weight, bias = torch.randn(9, 6), torch.randn(20, 6), torch.randn(20)
    for words in (torch.arange(20), torch.tensor([0, 3, 4, 11, 19])):
        places = torch.randint(len(words), (9,))
        partition = Partition(words, torch.zeros(len(words)))
        sampled = target_log_probs(features, weight, bias, words[places], partition)
        full = (features @ weight.T + bias)[:, words].log_softmax(1)
        assert_close(sampled, full[torch.arange(9), places])


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_whole_network_matches_autograd(network, cell):
    made = network(cell=cell, copy=True, tied=True, residual=True)
    batch = torch.randint(12, (10, 7)), LENGTHS, torch.randint(12, (10, 7)), LENGTHS.flip(0)
    twins = both_twins(lambda: ([made(*batch)], list(made.parameters())))
    assert_close(*twins, atol=1e-3, rtol=1e-3)


def test_whole_distributions_give_the_same_gradients_as_targets_alone(network):
    made = network(vocabulary=5, copy=True, tied=True)  # few tokens, so that prompts repeat them
    prompts, replies, lengths = (
        torch.randint(5, (3, 7)),
        torch.randint(5, (3, 7)),
        torch.full([3], 7),
    )
    whole = made.decoder.distributions(replies, lengths, *made.encode(prompts, lengths))
    assert_close(whole.exp().sum(-1), torch.ones(3, 7))
    assert_close(
        with_gradients([whole.gather(2, replies[..., None])[..., 0]], list(made.parameters())),
        with_gradients([made(prompts, lengths, replies, lengths)], list(made.parameters())),
        atol=1e-4,
        rtol=1e-4,
    )


def test_nan_comes_through():
    outputs = Recurrent("gru", 4, 8)(torch.full((1, 2, 4), torch.nan), torch.tensor([2])).outputs
    assert outputs.isnan().all()


def test_dropout_keeps_the_mean_and_follows_its_generator():
    def dropped(seed):
        with noise_from(np.random.default_rng(seed)):
            return Dropout(0.25)(torch.ones(100_001))

    assert float((dropped(0) == 0).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float(dropped(0).mean()) == pytest.approx(1, abs=0.01)
    assert dropped(0).equal(dropped(0))
    both = (dropped(0) == 0) & (dropped(1) == 0), (dropped(0) == 0) & (dropped(0).roll(256) == 0)
    assert [float(x.float().mean()) for x in both] == pytest.approx([0.25**2] * 2, abs=0.004)
    inputs = torch.ones(7, 9, requires_grad=True)
    with noise_from(np.random.default_rng(0)):
        outputs = Dropout(0.25)(inputs)
    assert_close(torch.autograd.grad(outputs.sum(), inputs)[0], outputs.detach())
