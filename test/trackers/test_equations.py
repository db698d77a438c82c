"""Each fast form against a literal, slow form of its equation."""

import itertools

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from stct_ros.trackers import Box
from stct_ros.trackers.ensemble.learners import BaseLearners, MaskedConvolution, random_masks
from stct_ros.trackers.ensemble.losses import euclidean_loss, gaussian_label, sequential_losses
from stct_ros.trackers.stct.scale import hinge_gradient, scale_factors, scale_transform
from stct_ros.trackers.winograd import WinogradConv

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded_doubles():
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def assert_same_with_gradients(fast, literal, inputs):
    assert_close(fast, literal)
    probe = torch.randn_like(fast)
    gradients = [
        torch.autograd.grad(it, inputs, probe, retain_graph=True) for it in (fast, literal)
    ]
    assert_close(*gradients)
    assert all(it.abs().sum() > 0 for it in gradients[0])


def full_masks(blocks, height, width):
    grid = blocks.shape[1]
    masks = torch.zeros(len(blocks), height, width)
    for c, i, j in itertools.product(range(len(blocks)), range(grid), range(grid)):
        rows = slice(height * i // grid, height * (i + 1) // grid)
        masks[c, rows, width * j // grid : width * (j + 1) // grid] = blocks[c, i, j]
    return masks


def convolve(maps, kernel):
    return functional.conv2d(maps[:, None], kernel[None, None], padding=len(kernel) // 2)[:, 0]


def equation_10(features, weight, bias, masks):
    channels = range(features.shape[1])
    return torch.stack(
        [
            sum(convolve(masks[c] * features[:, k], weight[c, k]) for k in channels) + bias[c]
            for c in range(len(weight))
        ],
        dim=1,
    )


def equation_7(features, weights, masks):
    hidden, hidden_bias, output, output_bias = weights
    first = equation_10(features, hidden, hidden_bias, masks).relu()
    return [convolve(first[:, k], output[k, 0]) + output_bias[k] for k in range(len(hidden))]


@pytest.mark.parametrize(
    ("height", "width", "grid", "kernel"), [(8, 8, 2, 5), (7, 9, 2, 5), (8, 8, 1, 3), (8, 9, 4, 9)]
)
def test_masked_convolution_is_equation_10(height, width, grid, kernel):
    blocks = random_masks(6, grid, 0.5, torch.Generator().manual_seed(1))
    shapes = [(2, 3, height, width), (6, 3, kernel, kernel), (6,)]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    literal = equation_10(*inputs, full_masks(blocks, height, width))
    assert_same_with_gradients(MaskedConvolution(blocks, CPU)(*inputs), literal, inputs)


def test_masks_are_bernoulli_blocks_and_never_empty():
    masks = random_masks(3000, 2, 0.5, torch.Generator().manual_seed(0)).flatten(1)
    assert masks.any(1).all()
    assert len(masks.unique(dim=0)) == 15
    assert masks.double().mean() == pytest.approx(8 / 15, abs=0.02)


@pytest.fixture
def network():
    generator = torch.Generator().manual_seed(2)
    blocks = random_masks(5, 2, 0.5, generator)
    learners = BaseLearners(blocks, 3, (5, 3), generator, CPU)
    with torch.no_grad():
        for weight in learners.weights:
            weight.normal_()
    return learners, full_masks(blocks, 8, 8), torch.randn(2, 3, 8, 8), torch.rand(2, 8, 8)


def test_testing_uses_the_members_and_no_masks(network):
    learners, masks, features, _ = network
    answers = equation_7(features, learners.weights, torch.ones_like(masks))
    assert_close(
        learners.mean(features, torch.tensor([0.0, 1, 0, 1, 0])), (answers[1] + answers[3]) / 2
    )


def test_first_training_is_equation_11_and_independent(network):
    learners, masks, features, labels = network
    answers = equation_7(features, learners.weights, masks)
    literal = torch.stack([((labels - it) ** 2).sum() / 2 for it in answers])
    fast = euclidean_loss(learners.masked(features), labels)
    assert_same_with_gradients(fast, literal, learners.weights)
    for gradient in torch.autograd.grad(fast[2], learners.weights):
        assert gradient.reshape(5, -1).any(1).tolist() == [False, False, True, False, False]


def test_sequential_losses_are_equation_13(network):
    learners, masks, features, labels = network
    members, candidates, eta = [4, 0], [1, 2, 3], 0.2
    answers = equation_7(features, learners.weights, masks)
    ensemble = sum(answers[i] for i in members) / len(members)
    literal = [((labels - ensemble) ** 2).sum() / 2]
    literal += [
        ((labels - answers[j] - eta * ensemble.detach()) ** 2).sum() / 2 for j in candidates
    ]
    own, others = sequential_losses(
        learners.masked(features), labels, torch.tensor([1.0, 0, 0, 0, 1]), eta
    )
    assert_same_with_gradients(
        torch.cat([own[None], others[candidates]]), torch.stack(literal), learners.weights
    )
    for gradient in torch.autograd.grad(others.sum(), learners.weights):
        assert not gradient[members].any()


def test_label_is_a_gaussian_on_the_target():
    label = gaussian_label(torch.empty(6, 8), (5.5, 2.5), sigma=2.0)
    assert label[2, 5] == 1
    assert label[2, 3] == label[4, 5] == pytest.approx(0.60653066)


def test_scales_span_the_papers_range():
    factors = scale_factors(11, 0.82, 1.21)
    assert (len(factors), factors[0], factors[5], factors[-1]) == (11, 0.82, 1.0, 1.21)
    assert all(1.038 < b / a < 1.041 for a, b in itertools.pairwise(factors))


@pytest.mark.parametrize("window", [Box(3.2, 2.7, 6.5, 4.1), Box(-2.0, 5.0, 9.0, 8.0)])
def test_scale_transform_resizes_every_feature_map(window):
    features = torch.randn(4, 10, 12, requires_grad=True)
    factors = scale_factors(5, 0.82, 1.21)
    literal = []
    for factor in factors:
        box = window.scaled(factor)
        x, y = box.centre
        affine = torch.tensor([[[box.width / 12, 0, x / 6 - 1], [0, box.height / 10, y / 5 - 1]]])
        grid = functional.affine_grid(affine, (1, 4, 7, 7), align_corners=False)
        literal.append(functional.grid_sample(features[None], grid, align_corners=False))
    shares = torch.tensor([window.centre, window[2:]]) / torch.tensor([12, 10])
    fast = scale_transform(features, shares, torch.tensor(factors), 7)
    assert_same_with_gradients(fast, torch.cat(literal), [features])


@pytest.mark.parametrize(("lead", "is_flat"), [(0.0, False), (0.03, False), (5.0, True)])
def test_hinge_gradient_is_that_of_equation_12(lead, is_flat):
    samples, true, decay = torch.randn(11, 30), 4, 0.01
    weight = (0.01 * torch.randn(30) + lead * samples[true]).requires_grad_()
    scores = [weight @ sample for sample in samples]
    hinge = (1 + max(it for i, it in enumerate(scores) if i != true) - scores[true]).clamp(min=0)
    (literal,) = torch.autograd.grad(hinge + decay / 2 * weight.square().sum(), weight)
    assert (hinge == 0) == is_flat
    assert_close(hinge_gradient(weight.detach(), samples, torch.tensor([true]), decay), literal)


@pytest.mark.parametrize("shape", [(1, 3, 8, 8), (2, 5, 7, 13), (1, 2, 1, 1), (1, 2, 70, 50)])
def test_winograd_is_a_convolution(shape):
    conv, maps = torch.nn.Conv2d(shape[1], 4, 3, padding=1), torch.randn(shape)
    assert_close(WinogradConv(conv)(maps), conv(maps))
