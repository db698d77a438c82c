"""The whole tracker, with its shipped weights."""

import pickle

import cv2
import numpy as np
import pytest
import torch

from stct_ros.trackers import DEFAULT_TRACKER, Box, State, create_tracker
from stct_ros.trackers.stct_fast.appearance import Appearance
from support import Scene, lose, overlap

SCENE, WIDE = Scene(), Scene(1280, 720)


def started(scene=SCENE, box=None, **values):
    tracker, box = create_tracker("stct_fast", "cpu", **values), box or scene.box(0)
    tracker.init(scene.draw(box), box)
    return tracker


def knowledge(tracker):
    appearance = tracker._appearance
    tensors = [*appearance._ensemble.learners.weights, *appearance._recent]
    arrays = [*(it.detach().numpy() for it in tensors), *appearance.gallery.stacked]
    return np.concatenate([it.ravel() for it in arrays]).tobytes()


def test_it_is_the_default():
    assert DEFAULT_TRACKER == "stct_fast"


@pytest.mark.parametrize("stride", [1, 6])
def test_it_follows_a_moving_target(stride):
    tracker = started()
    for step in range(stride, 40 * stride, stride):
        estimate = tracker.update(SCENE.frame(step), step / 30)
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, SCENE.box(step)) > 0.7


def test_the_box_does_not_creep_onto_the_most_object_like_part():
    tracker = started()
    sides = [tracker.update(SCENE.frame(step)).box.side for step in range(1, 70)]
    assert np.mean(sides[-20:]) == pytest.approx(48, rel=0.08)  # the face within it has 36


@pytest.mark.parametrize("growth", [(0.985, 0.985), (1.015, 1.015), (1.012, 0.992)])
def test_it_follows_a_change_of_size_and_shape(growth):
    tracker = started()
    for step in range(40):
        box = Box.around((160, 120), *(48 * it**step for it in growth))
        estimate = tracker.update(SCENE.draw(box))
    assert estimate.box[2:] == pytest.approx(box[2:], rel=0.15)


def test_it_follows_a_jolt_of_the_camera_that_is_wider_than_its_view():
    box = Box(600, 340, 32, 32)
    tracker, image = started(WIDE, box), WIDE.draw(box)
    for shift in (0, 110, 0, -130):
        estimate = tracker.update(np.roll(image, shift, 1))
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, box._replace(x=box.x + shift)) > 0.6


@pytest.mark.parametrize("direction", [1, -1])
def test_it_keeps_to_its_target_when_a_twin_crosses(direction):
    tracker = create_tracker("stct_fast", "cpu")
    for step in range(50):
        target = Box(136 + direction * (4 * step - 100), 80, 48, 48)
        twin = Box(136 - direction * (4 * step - 100), 114, 48, 48)
        image = SCENE.draw(target, SCENE.draw(twin))
        estimate = tracker.update(image) if step else tracker.init(image, target)
    assert estimate.state is State.TRACKING
    assert overlap(estimate.box, target) > 0.6


@pytest.mark.parametrize("direction", [-1, 1])
def test_a_look_alike_that_passes_in_front_does_not_carry_the_box_off(direction):
    double, target = Scene(), Box(136, 90, 48, 48)
    double.target[(double.target == (20, 20, 200)).all(2)] = 160, 40, 160
    tracker = started(box=target)
    for step in range(80):
        place = Box(128 + direction * 2 * (step - 40), 82, 64, 64)
        estimate = tracker.update(double.draw(place, SCENE.draw(target)))
    assert estimate.state is State.TRACKING
    assert overlap(estimate.box, target) > 0.6


def test_a_twin_that_stood_beside_the_target_does_not_inherit_it():
    beside = SCENE.draw(Box(195, 90, 48, 48))
    tracker = create_tracker("stct_fast", "cpu")
    tracker.init(SCENE.draw(SCENE.box(0), beside), SCENE.box(0))
    for _ in range(15):
        tracker.update(SCENE.draw(SCENE.box(0), beside))
    assert State.TRACKING not in [tracker.update(beside).state for _ in range(60)]


def test_a_covered_lens_is_lost_and_teaches_nothing():
    tracker = started(first_pace=1000)
    tracker.update(SCENE.frame(0), stamp=0)
    before = knowledge(tracker)
    estimates = [tracker.update(SCENE.covered(step), stamp=step / 10) for step in range(1, 15)]
    assert [it.state for it in estimates] == [State.UNCERTAIN] * 5 + [State.LOST] * 9
    assert len({it.box for it in estimates[4:]}) == 1
    assert knowledge(tracker) == before
    assert [tracker.update(SCENE.frame(0)) for _ in range(10)][-1].state is State.TRACKING
    assert knowledge(tracker) != before


def test_a_target_behind_a_wall_is_not_claimed_and_is_found_as_it_comes_out():
    tracker, wall = create_tracker("stct_fast", "cpu"), Scene(seed=5).background[:, 110:230]
    for step in range(80):
        box = Box(20 + 3 * step, 90, 48, 48)
        image = SCENE.draw(box)
        image[:, 110:230] = wall
        estimate = tracker.update(image) if step else tracker.init(image, box)
        assert estimate.state is not State.TRACKING or not 113 <= box.x <= 182
    assert estimate.state is State.TRACKING
    assert overlap(estimate.box, box) > 0.6


@pytest.mark.parametrize("side", [24, 48, 100])
def test_it_finds_its_target_anywhere_and_at_another_size(side):
    tracker = started(WIDE)
    lose(tracker, WIDE.background)
    box = Box(1120, 590, side, side)
    estimates = [tracker.update(WIDE.draw(box)) for _ in range(30)]
    assert estimates[-1].state is State.TRACKING
    assert all(overlap(it.box, box) > 0.5 for it in estimates if it.state is State.TRACKING)


def test_the_same_shape_in_other_colours_is_not_taken_for_it():
    tracker, stranger = started(), Scene()
    stranger.target = np.ascontiguousarray(SCENE.target[..., ::-1])
    lose(tracker, SCENE.background)
    assert {tracker.update(stranger.frame(step)).state for step in range(40)} == {State.LOST}


@pytest.mark.parametrize("views", [1, 4])
def test_a_search_takes_a_bounded_number_of_views(monkeypatch, views):
    tracker, regions, look = started(WIDE, search_views=views), [], Appearance.look
    lose(tracker, WIDE.background)
    monkeypatch.setattr(Appearance, "look", lambda *args: regions.extend(args[2]) or look(*args))
    for _ in range(12):
        tracker.update(WIDE.background)
    assert len(regions) == 12 * views
    assert len(set(regions)) > 6 * views


def test_what_it_keeps_stops_growing():
    tracker, sizes = started(memory=10, update_interval=0, template_interval=0), []
    for step in range(1, 181):
        tracker.update(SCENE.frame(step))
        if step % 60 == 0:
            kept = vars(tracker._appearance) | {"_networks": None}
            sizes.append(len(pickle.dumps([kept, tracker._distractors])))
    assert sizes[-1] == pytest.approx(sizes[0], rel=0.02)


def test_a_seed_repeats_a_run_even_inside_no_grad():
    def run(seed):
        tracker = started(seed=seed)
        return [(it.box, it.confidence) for it in map(tracker.update, map(SCENE.frame, range(9)))]

    first = run(3)
    with torch.no_grad():
        assert run(3) == first
    with torch.inference_mode():
        assert run(3) == first
    assert run(4) != first


def test_a_new_target_owes_nothing_to_the_old():
    def run(tracker):
        tracker.init(SCENE.frame(40), SCENE.box(40))
        return [tracker.update(SCENE.frame(step)).box for step in range(41, 50)]

    used = started(WIDE)
    lose(used, WIDE.background)
    assert run(used) == run(create_tracker("stct_fast", "cpu"))


def test_it_answers_while_it_learns_the_first_frame():
    tracker = started(first_iterations=14, first_pace=4)
    ensemble, progress = tracker._appearance._ensemble, []
    for step in range(1, 5):
        estimate = tracker.update(SCENE.frame(step))
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, SCENE.box(step)) > 0.7
        progress.append((ensemble.steps_left, int(ensemble.members.sum())))
    assert progress == [(6, 12), (2, 12), (0, 12), (0, 6)]


def test_a_slow_camera_whose_every_frame_is_learned_still_ends_the_first_training():
    tracker = started(first_iterations=5, first_pace=1)
    for step in range(1, 6):
        tracker.update(SCENE.frame(step), stamp=step)
    assert tracker._appearance._ensemble.selected


def test_a_first_rate_that_diverges_is_named():
    tracker = started(first_rate=1.0, first_pace=40)
    with pytest.raises(ValueError, match="diverged; lower first_rate"):
        tracker.update(SCENE.frame(1))
    assert tracker.update(SCENE.frame(2)).state is State.UNCERTAIN


def test_learning_that_diverges_claims_nothing():
    tracker = started()
    tracker._appearance._ensemble.learners.weights[0].data.fill_(torch.nan)
    estimate = tracker.update(SCENE.frame(1))
    assert estimate.state is State.UNCERTAIN
    assert np.isfinite(estimate.box).all()


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((320, 240), (0, 0, 320, 240)),
        ((320, 240), (-24, 90, 48, 48)),
        ((320, 240), (10, 100, 300, 4)),
        ((320, 240), (150, 110, 4, 4)),
        ((4, 4), (0, 0, 4, 4)),
        ((2000, 5), (900, 0, 200, 5)),
    ],
)
def test_extreme_boxes_stay_finite_and_near_the_frame(size, box):
    tracker = create_tracker("stct_fast", "cpu", doubt_timeout=0)
    tracker.init(cv2.resize(SCENE.frame(0), size), box)
    for step in range(9):
        image = cv2.resize((SCENE.covered if step % 9 in (3, 4, 5) else SCENE.frame)(step), size)
        found = tracker.update(image[..., ::-1][..., ::-1]).box
        assert 0 <= found.centre[0] <= size[0]
        assert 3.9 < found.width <= size[0]
        assert 3.9 < found.height <= size[1]
