"""The whole tracker, with its shipped weights."""

import pickle

import cv2
import numpy as np
import pytest
import torch

from stct_ros.trackers import Box, State, create_tracker
from stct_ros.trackers.cnn_pf.classifier import Classifier
from support import Scene, lose, overlap

SCENE = Scene()


def started(box=None, **values):
    tracker = create_tracker("cnn_pf", "cpu", **{"particles": 300} | values)
    tracker.init(SCENE.draw(box or SCENE.box(0)), box or SCENE.box(0))
    return tracker


def weights(tracker):
    classifier = tracker._classifier
    layers = [*classifier.features.parameters(), *classifier.softmax.parameters()]
    return [it.detach().clone() for it in layers]


def memory(tracker):
    kept = [tracker._samples.newest, *tracker._samples.recent, *tracker._samples.alarms]
    return [it.grey.sum().item() for it in kept], tracker._gallery.known.tolist()


@pytest.fixture
def steps(monkeypatch):
    """The learning rate of each step that is taken."""
    rates, learn = [], Classifier.learn
    monkeypatch.setattr(Classifier, "learn", lambda *args: rates.append(args[3]) or learn(*args))
    return rates


def test_defaults_are_the_papers():
    parameters = create_tracker("cnn_pf", "cpu").parameters
    assert (parameters.particles, parameters.update_threshold) == (1000, 0.8)


@pytest.mark.parametrize("stride", [1, 6])
def test_it_follows_a_moving_target(stride):
    tracker = started(particles=1000)
    for step in range(stride, 15 * stride, stride):
        estimate = tracker.update(SCENE.frame(step), step / 30)
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, SCENE.box(step)) > 0.7


@pytest.mark.parametrize(
    ("growth", "values"),
    [((0.988, 0.988), {}), ((1.012, 1.012), {}), ((1.006, 0.994), {"aspect_noise": 0.03})],
)
def test_it_follows_a_change_of_size_and_shape(growth, values):
    tracker = started(Box.around((160, 120), 48, 48), **values)
    for step in range(50):
        box = Box.around((160, 120), *(48 * it**step for it in growth))
        estimate = tracker.update(SCENE.draw(box))
    assert estimate.box[2:] == pytest.approx(box[2:], rel=0.17)


def test_the_count_of_particles_changes_while_it_tracks():
    tracker = started()
    for step, count in enumerate([300, 2000, 60, 500], 1):
        tracker.tune(tracker.parameters.changed({"particles": count}))
        estimate = tracker.update(SCENE.frame(step))
        particles = estimate.overlay.particles
        assert particles.shape == (count, 3)
        assert overlap(estimate.box, SCENE.box(step)) > 0.6
        assert particles[particles[:, 2].argmax(), :2] == pytest.approx(estimate.box.centre, abs=6)


def test_a_particles_weight_is_its_odds_to_the_power_of_the_sharpness():
    tracker = started(first_iterations=4, sharpness=3)
    tracker.update(SCENE.frame(1))
    odds = tracker._found.particles[:, 4].double().exp() ** 3
    assert tracker._found.weights.tolist() == pytest.approx((odds / odds.sum()).tolist(), abs=1e-6)


def test_it_learns_only_while_tracking_under_the_update_threshold(steps):
    tracker, scene, seen = started(), Scene(), set()
    other = np.ascontiguousarray(SCENE.target[::-1, :, ::-1])
    for step in range(60):
        scene.target = cv2.addWeighted(SCENE.target, 1 - step / 90, other, step / 90, 0)
        steps.clear()
        estimate = tracker.update(scene.frame(step) if step < 55 else scene.background)
        case = (estimate.state is State.TRACKING, estimate.confidence < 0.8)
        assert len(steps) == (2 if all(case) else 0)
        seen.add(case)
    assert seen == {(True, False), (True, True), (False, True)}


def test_an_update_changes_every_layer_and_keeps_its_interval(steps):
    tracker = started(update_threshold=1, update_interval=0.25, update_iterations=1)
    before = weights(tracker)
    steps.clear()
    for step in range(1, 9):
        tracker.update(SCENE.frame(step), step / 10)
    assert len(steps) == 3
    assert not any(map(torch.equal, before, weights(tracker)))


def test_a_poor_frame_starts_an_update_but_is_not_learned_from(steps):
    tracker = started(update_threshold=1, sample_threshold=1)
    before = memory(tracker)
    steps.clear()
    for step in range(1, 6):
        tracker.update(SCENE.frame(step))
    assert (len(steps), memory(tracker)) == (10, before)


def test_a_covered_lens_is_lost_and_teaches_nothing():
    tracker = started()
    before, remembered = weights(tracker), memory(tracker)
    estimates = [tracker.update(SCENE.covered(step), stamp=step / 10) for step in range(1, 15)]
    assert [it.state for it in estimates] == [State.UNCERTAIN] * 5 + [State.LOST] * 9
    assert len({it.box for it in estimates[4:]}) == 1
    assert all(map(torch.equal, before, weights(tracker)))
    assert memory(tracker) == remembered
    found = [tracker.update(SCENE.frame(0)) for _ in range(6)][-1]
    assert found.state is State.TRACKING
    assert overlap(found.box, SCENE.box(0)) > 0.7


@pytest.mark.parametrize(("seed", "paint"), [(1, 5), (0, 9)])
def test_a_target_behind_a_wall_is_not_claimed_and_is_found_as_it_comes_out(seed, paint):
    tracker = create_tracker("cnn_pf", "cpu", particles=500, seed=seed)
    wall = Scene(seed=paint).background[:, 110:230]
    for step in range(85):
        box = Box(20 + 3 * min(step, 78), 90, 48, 48)
        image = SCENE.draw(box)
        image[:, 110:230] = wall
        estimate = tracker.update(image) if step else tracker.init(image, box)
        assert estimate.state is not State.TRACKING or not 113 <= box.x <= 182
    assert estimate.state is State.TRACKING
    assert overlap(estimate.box, box) > 0.5


def test_other_scenes_are_not_claimed_and_it_finds_its_target_elsewhere():
    tracker, box = started(), Box(255, 175, 54, 54)
    for seed in (1, 2):
        lose(tracker, Scene(seed=seed).background)
    estimates = [tracker.update(SCENE.draw(box)) for _ in range(20)]
    assert estimates[-1].state is State.TRACKING
    assert all(overlap(it.box, box) > 0.5 for it in estimates if it.state is State.TRACKING)


def test_what_it_keeps_stops_growing():
    tracker, sizes = started(particles=100, update_iterations=0), []
    tracker._samples.alarms.extend([tracker._samples.alarms[0]] * 1000)
    for step in range(1, 81):
        tracker.update(SCENE.frame(step), step / 10)
        if step % 40 == 0:
            sizes.append(len(pickle.dumps([tracker._samples.recent, tracker._gallery.known])))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)
    assert len(tracker._samples.alarms) < 1000


def test_a_seed_repeats_a_run_even_inside_no_grad_and_an_old_target_leaves_no_trace():
    def run(tracker):
        tracker.init(SCENE.frame(40), SCENE.box(40))
        return [tracker.update(SCENE.frame(step)).box for step in range(41, 45)]

    def made(**values):
        quick = {"particles": 100, "first_iterations": 12, "update_threshold": 1, "seed": 3}
        return create_tracker("cnn_pf", "cpu", **quick | values)

    state, tracker = torch.get_rng_state(), made()
    first = run(tracker)
    assert torch.equal(torch.get_rng_state(), state)
    lose(tracker, SCENE.covered(0))
    with torch.no_grad():
        assert run(tracker) == first
    with torch.inference_mode():
        assert run(made()) == first
    assert first != run(made(seed=4))
    assert first != run(made(pretrained=False)) == run(made(pretrained=False))


@pytest.mark.parametrize("layer", ["first", "hidden"])
def test_learning_that_diverges_claims_nothing(layer):
    tracker = started(first_iterations=4)
    getattr(tracker._classifier.features, layer).weight.data.fill_(torch.nan)
    tracker._classifier._changed = True
    estimates = [tracker.update(SCENE.frame(step), step / 5) for step in range(1, 7)]
    assert {it.confidence for it in estimates} == {0}
    assert np.isfinite([it.box for it in estimates]).all()


@pytest.mark.parametrize(
    ("size", "box", "values"),
    [
        ((320, 240), (0, 0, 320, 240), {}),
        ((320, 240), (-24, 90, 48, 48), {"context": 0, "window": 1.5, "particles": 20}),
        ((320, 240), (10, 100, 300, 4), {"context": 2, "window": 8, "scout_share": 1}),
        ((320, 240), (150, 110, 4, 4), {"scale_noise": 0.5, "sharpness": 50}),
        ((4, 4), (0, 0, 4, 4), {"first_iterations": 1}),
        ((2000, 5), (900, 0, 200, 5), {"position_noise": 2, "aspect_noise": 0.5}),
    ],
)
def test_extreme_boxes_and_parameters_stay_finite_and_near_the_frame(size, box, values):
    quick = {"doubt_timeout": 0, "first_iterations": 4, "particles": 100}
    tracker = create_tracker("cnn_pf", "cpu", **quick | values)
    tracker.init(cv2.resize(SCENE.frame(0), size), box)
    for step in range(9):
        image = cv2.resize((SCENE.covered if step in (3, 4, 5) else SCENE.frame)(step), size)
        found = tracker.update(image[..., ::-1][..., ::-1]).box
        assert 0 <= found.centre[0] <= size[0]
        assert 3.9 < found.width < size[0] + 0.1
        assert 3.9 < found.height < size[1] + 0.1
