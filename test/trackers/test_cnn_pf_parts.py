"""The network, its patches and the filter, each against a plain form of itself."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from stct_ros.trackers import Box
from stct_ros.trackers.cnn_pf.classifier import BETAS, WEIGHT_DECAY, Adam, Classifier
from stct_ros.trackers.cnn_pf.network import Features
from stct_ros.trackers.cnn_pf.parameters import CnnPfParameters
from stct_ros.trackers.cnn_pf.particles import ParticleFilter, mode
from stct_ros.trackers.cnn_pf.patches import Planes, cut, normalised
from stct_ros.trackers.cnn_pf.samples import VIEW_PATCHES, Samples
from stct_ros.trackers.cnn_pf.views import as_batch, overlaps, view_around
from stct_ros.trackers.quantised import QuantisedLinear
from stct_ros.weights.trained import load_trained
from support import Scene, overlap

CPU, SCENE = torch.device("cpu"), Scene()
BOX, FIELD = Box(480, 490, 40, 20), Box(0, 0, 1000, 1000)
boxes = st.builds(Box, *[st.floats(-50, 50)] * 2, *[st.floats(4, 100)] * 2)


def patches_of(count):
    torch.manual_seed(0)
    return Planes(torch.randn(count, 1, 32, 32), torch.randn(count, 2, 16, 16))


def test_the_network_has_the_papers_sizes_and_its_fast_form_is_exact():
    network, patches = Features(), patches_of(3)
    first = network.first(patches.grey)
    pooled = (functional.max_pool2d(first, 2) + network.first_colour(patches.colour)).relu()
    second = network.second(pooled).relu()
    last = functional.max_pool2d(second, 2, ceil_mode=True)
    plain = network.hidden(last.permute(0, 2, 3, 1).flatten(1)).relu()
    shapes = [tuple(it.shape[1:]) for it in (first, pooled, second, last, plain)]
    assert shapes == [(10, 22, 22), (10, 11, 11), (160, 7, 7), (160, 4, 4), (1024,)]
    assert (network.first.kernel_size, network.second.weight.shape) == ((11, 11), (160, 1, 5, 5))
    torch.testing.assert_close(network(patches), plain)
    weights = list(network.parameters())
    gradients = [
        torch.autograd.grad(it.square().sum(), weights) for it in (network(patches), plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_quantised_layer_is_close_even_at_full_scale_and_follows_a_refresh():
    torch.manual_seed(0)
    layer, values = nn.Linear(256, 8).requires_grad_(False), torch.rand(5, 256)
    quantised = QuantisedLinear(layer)
    torch.testing.assert_close(quantised(values), layer(values), atol=0.02, rtol=0)
    layer.weight[:4], layer.weight[4], values[0] = 1, 0, 1  # the largest sums, and a dead unit
    quantised.refresh()
    torch.testing.assert_close(quantised(values), layer(values), atol=0.02, rtol=0.002)


def test_scores_are_those_of_the_fine_tuned_network_in_floats():
    pretrained = Features()
    load_trained(pretrained, "cnn_pf", part="features.")
    view, _, field = view_around(SCENE.frame(0), SCENE.box(0), 0.3, VIEW_PATCHES)
    classifier, samples = Classifier(pretrained, CPU), Samples([view.planes()], (0.77, 0.77), 0)
    classifier.restart()
    particles = ParticleFilter(BOX, (320, 240), 0, CPU)
    particles.scatter(SCENE.box(0), field, 600)
    patches = view.patches(view.planes(), particles.boxes)
    for _ in range(20):
        classifier.learn(*samples.batch(), 3e-4)
    plain = classifier.softmax(classifier.features(patches)).softmax(1)[:, 1]
    assert plain.max() > 0.5 > 0.05 > plain.median()
    torch.testing.assert_close(classifier.log_odds(patches).sigmoid(), plain, atol=0.01, rtol=0)


@given(st.floats(-0.4, 0.4), st.floats(-0.4, 0.4), st.floats(0.1, 1), st.floats(0.1, 1))
def test_a_patch_samples_its_box_evenly(x, y, width, height):
    def ramps(size):
        places = (2 * torch.arange(size) + 1) / size - 1
        return torch.stack(torch.meshgrid(places, places, indexing="xy"))[None]

    boxes = torch.tensor([[[0, 0, 2, 2], [x, y, width, height]]])
    grey, colour = cut(Planes(ramps(96)[:, :1], ramps(48)), boxes)
    torch.testing.assert_close(grey[1, 0], x + ramps(32)[0, 0] * width / 2)
    torch.testing.assert_close(colour[1, 1], y + ramps(16)[0, 1] * height / 2)


def test_a_particles_patch_is_what_a_view_of_its_own_shows():
    box = SCENE.box(0)
    view, own = (
        view_around(SCENE.frame(0), it, 0.3, 4)[0] for it in (box.moved_to((140, 130)), box)
    )
    own = own.planes().grey[0, 0, 48:80, 48:80]
    patch = view.patches(view.planes(), as_batch(box)).grey[0, 0]
    assert np.corrcoef(patch.flatten(), own.flatten())[0, 1] > 0.95


def test_dimmer_light_changes_a_patch_little_and_a_flat_one_is_empty():
    image = torch.from_numpy(SCENE.frame(0)[80:144, 120:184]).float()
    for bright, dim, flat in normalised(torch.stack([image, 0.6 * image, 0 * image + 90])):
        assert (bright - dim).norm() < 0.2 * bright.norm()
        assert flat.abs().max() < 1e-4


@given(boxes, boxes)
def test_overlap_is_the_benchmarks(first, second):
    ours = overlaps(as_batch(first), as_batch(second)).item()
    assert ours == pytest.approx(overlap(first, second), abs=1e-4)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.integers(20, 500))
def test_resampling_copies_each_particle_by_its_weight(masses, count):
    weights = np.array([1, *masses], np.float32) / np.float32(1 + sum(masses))
    particles = ParticleFilter(BOX, (1000, 1000), 0, CPU)
    particles.boxes = torch.tensor([[it, 0.0, 9, 9] for it in range(len(weights))])
    particles.weights = torch.tensor(weights)
    particles.predict(
        0, 0.1, FIELD, CnnPfParameters(particles=count, position_noise=0, scout_share=0)
    )
    copies = np.bincount(particles.boxes[:, 0].int(), minlength=len(weights))
    assert copies.sum() == count
    assert np.abs(copies - count * weights).max() < 1.001


def test_the_estimate_is_the_heaviest_cluster_not_a_place_between_two():
    boxes = torch.tensor([[100.0, 50, 40, 40], [104, 50, 40, 40], [300, 50, 40, 40]])
    assert mode(boxes, torch.tensor([0.3, 0.3, 0.4]))[0].tolist() == pytest.approx(
        [102, 50, 40, 40]
    )


def test_adam_takes_the_steps_of_torchs_class_and_forgets_them_at_a_restart():
    torch.manual_seed(0)
    own = torch.zeros(4, 2, 3, 3)
    adam = Adam([own])
    for _ in range(2):
        adam.restart()
        reference = own.clone()
        optimiser = torch.optim.Adam([reference], 0.1, BETAS, weight_decay=WEIGHT_DECAY)
        for _ in range(3):
            reference.grad = torch.randn_like(own)
            adam.step([reference.grad.to(memory_format=torch.channels_last)], torch.tensor(0.1))
            optimiser.step()
        torch.testing.assert_close(own, reference)


@pytest.mark.parametrize(("seconds", "gain"), [(1 / 30, 1), (1 / 120, 0.5), (60, 2)])
def test_the_motion_noise_is_as_its_parameters_say(seconds, gain):
    particles = ParticleFilter(BOX, (1000, 1000), 0, CPU)
    rules = CnnPfParameters(
        particles=5000, position_noise=0.3, scale_noise=0.05, aspect_noise=0.1, scout_share=0
    )
    particles.predict(7 - 3j, seconds, FIELD, rules)
    x, y, width, height = particles.boxes.T
    assert [x.mean(), y.mean()] == pytest.approx([507, 497], abs=1)
    changes = (x / BOX.side, y / BOX.side, (width * height).log() / 2, (width / height).log())
    assert [it.std() / gain for it in changes] == pytest.approx([0.3, 0.3, 0.05, 0.1], rel=0.05)


def test_scouts_cover_the_window_and_no_particle_leaves_it():
    particles, field = ParticleFilter(BOX, (1000, 1000), 0, CPU), Box(490, 490, 400, 400)
    particles.predict(0, 1 / 30, field, CnnPfParameters(position_noise=0.15, scout_share=0.3))
    centres = particles.boxes[:, :2]
    assert all(field.contains(it) for it in centres.tolist())
    assert ((centres - 500).norm(dim=1) > 30).float().mean() == pytest.approx(0.3, abs=0.03)
