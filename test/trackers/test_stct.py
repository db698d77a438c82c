"""The whole tracker, with its real weights."""

import numpy as np
import pytest
import torch

from stct_ros.trackers import Box, State, create_tracker
from stct_ros.trackers.vgg import IMAGENET_MEAN, IMAGENET_STD, load_vgg, plain_layers
from support import SMALL_STCT, Scene, overlap

SCENE = Scene()


def started(device="cpu", **values):
    tracker = create_tracker("stct", device, **SMALL_STCT | values)
    tracker.init(SCENE.frame(0), SCENE.box(0))
    return tracker


def weights(tracker):
    tensors = [
        *tracker._appearance._ensemble.learners.weights,
        tracker._appearance._scale._weight,
        tracker._appearance._scale._template,
    ]
    return torch.cat([it.detach().flatten() for it in tensors])


def test_cnn_e_is_torchvisions_vgg_on_rgb():
    crop = np.ascontiguousarray(SCENE.frame(0)[70:158, 110:198])
    rgb = (crop[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    layers = pytest.importorskip("torchvision.models").vgg16(init_weights=False).features[:23]
    layers.load_state_dict(plain_layers().state_dict())
    layers, batch = layers.requires_grad_(False), torch.tensor(rgb).float().permute(2, 0, 1)[None]
    conv3, conv4 = load_vgg("", torch.device("cpu"))(torch.from_numpy(crop))
    assert conv4.shape == (512, 11, 11)
    torch.testing.assert_close(conv3, layers[:16](batch)[0], atol=0.005, rtol=0.001)
    torch.testing.assert_close(conv4, layers(batch)[0], atol=0.005, rtol=0.001)


@pytest.mark.parametrize(
    "values",
    [{}, {"masks": False}, {"masks": False, "sequential": False}, {"scale_layer": "conv4_3"}],
    ids=["STCT", "STCT-um", "OTCT", "conv4_3"],
)
def test_it_follows_a_moving_target(values):
    tracker = started(**values)
    for step in range(2, 40, 2):
        estimate = tracker.update(SCENE.frame(step))
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, SCENE.box(step)) > 0.7


@pytest.mark.parametrize("growth", [0.985, 1.015])
def test_it_follows_a_change_of_size(growth):
    tracker = started()
    for step in range(30):
        box = SCENE.box(0).scaled(growth**step)
        estimate = tracker.update(SCENE.draw(box))
    assert estimate.box.width == pytest.approx(box.width, rel=0.12)


def test_a_covered_lens_is_lost_teaches_nothing_and_ends_with_the_target_found_elsewhere():
    tracker = started()
    before = weights(tracker)
    estimates = [tracker.update(SCENE.covered(step), stamp=step / 10) for step in range(1, 15)]
    assert [it.state for it in estimates] == [State.UNCERTAIN] * 5 + [State.LOST] * 9
    assert len({it.box for it in estimates[4:]}) == 1
    assert torch.equal(weights(tracker), before)
    elsewhere = Box(255, 180, 48, 48)
    estimates = [tracker.update(SCENE.draw(elsewhere)) for _ in range(30)]
    assert estimates[-1].state is State.TRACKING
    assert all(overlap(it.box, elsewhere) > 0.6 for it in estimates if it.state is State.TRACKING)
    assert not torch.equal(weights(tracker), before)


def test_a_seed_repeats_a_run_even_inside_no_grad():
    def run(seed):
        tracker = started(seed=seed)
        return [(it.box, it.confidence) for it in map(tracker.update, map(SCENE.frame, range(5)))]

    first = run(3)
    with torch.no_grad():
        assert run(3) == first
    with torch.inference_mode():
        assert run(3) == first
    assert run(4) != first


@pytest.mark.parametrize(
    "box", [(0, 0, 320, 240), (-24, 90, 48, 48), (10, 100, 300, 4), (150, 110, 4, 4)]
)
def test_extreme_boxes_stay_finite_and_near_the_frame(box):
    tracker = create_tracker("stct", "cpu", **SMALL_STCT)
    tracker.init(SCENE.frame(0), box)
    for step in range(4):
        found = tracker.update(SCENE.frame(step)[..., ::-1][..., ::-1]).box
        assert 0 <= found.centre[0] <= 320
        assert 3.9 < found.width <= 320
        assert 3.9 < found.height <= 240
