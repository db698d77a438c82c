"""What breaks trackers in the field, for each tracker that it concerns."""

import gc
import math
import sys
import types

import cv2
import numpy as np
import pytest
import torch

from cameras import thermal
from conftest import shared_folder
from stct_ros.media.tones import eight_bits
from stct_ros.trackers import Box, State, create_tracker
from support import SMALL_STCT, Scene, overlap

SCENE = Scene()
IMAGE, BOX = SCENE.frame(0), SCENE.box(0)
OURS = {
    "stct": SMALL_STCT | {"input_size": 96},
    "stct_fast": {"search_views": 1},
    "cnn_pf": {"particles": 150},
}
ours = pytest.mark.parametrize("name", OURS)
every = pytest.mark.parametrize("name", [*OURS, "csrt", "nano", "vit"])


def made(name):
    if name in ("nano", "vit"):
        if not hasattr(cv2, f"Tracker{name.title()}"):
            pytest.skip("needs a newer OpenCV")
        return create_tracker(name, weights_dir=shared_folder("peer_models"))
    return create_tracker(name, "cpu", **OURS.get(name, {}))


def started(name, image=IMAGE):
    tracker = made(name)
    tracker.init(image, BOX)
    return tracker


def finds(tracker, image, box=BOX):
    estimates = (tracker.update(image) for _ in range(60))
    found = next(it for it in estimates if it.state is State.TRACKING)
    return overlap(found.box, box) > 0.5


def held_bytes(tracker):
    seen, todo, total = set(), [tracker], 0
    while todo:
        it = todo.pop()
        if id(it) not in seen and not isinstance(it, (type, types.ModuleType, types.FunctionType)):
            seen.add(id(it))
            total += it.nbytes if isinstance(it, (np.ndarray, torch.Tensor)) else sys.getsizeof(it)
            todo += gc.get_referents(it)
    return total


@every
def test_a_box_may_be_dragged_backwards_and_a_bad_one_keeps_the_target(name):
    tracker = made(name)
    assert tracker.init(IMAGE, (BOX.x + 48, BOX.y + 48, -48, -48)).box == BOX
    for box, reason in [
        ((50, 50, 0, 0), "too small"),
        ((math.nan, 5, 20, 20), "not finite"),
        ((400, 300, 20, 20), "outside the 320x240 image"),
    ]:
        with pytest.raises(ValueError, match=reason):
            tracker.init(IMAGE, box)
    with pytest.raises(ValueError, match="blank"):
        tracker.init(np.zeros((720, 1280, 3), np.uint8), (300, 300, 500, 10))
    with pytest.raises(ValueError, match="the target was set in one of 320x240"):
        tracker.update(IMAGE[:200])
    with pytest.raises(ValueError, match="too large"):
        tracker.init(np.broadcast_to(IMAGE[:1, :1], (9000, 9000, 3)), BOX)
    estimate = tracker.update(IMAGE)
    assert estimate.state is State.TRACKING
    assert overlap(estimate.box, BOX) > 0.7


@pytest.mark.parametrize("name", ["csrt", "nano", "vit"])  # ours have longer lists of their own
def test_odd_boxes_give_finite_answers(name):
    image = Scene(1280, 720).frame(0)
    if name == "csrt":
        with pytest.raises(ValueError, match="too thin"):
            made(name).init(image, (300, 300, 500, 10))
    for box in [(300, 300, 500, 14), (-40, 100, 80, 80), (0, 0, 1280, 720)]:
        tracker = made(name)
        tracker.init(image, box)
        assert all(np.isfinite(tracker.update(image).box).all() for _ in range(2))


@every
def test_a_lens_that_is_covered_for_1000_frames(name):
    tracker, covers = started(name), [SCENE.covered(it) for it in range(10)]
    sizes, stride = [], 1 if name in ("stct_fast", "csrt") else 5  # as a slow robot sees them
    for step in range(0, 1000, stride):
        estimate = tracker.update(covers[step // stride % 10], (step + 1) / 30)
        assert estimate.state is State.LOST or (estimate.state is State.UNCERTAIN and step < 20)
        assert Box(0, 0, 320, 240).contains(estimate.box.centre)
        assert max(estimate.box[2:]) <= 320
        if step % 425 == 100:
            sizes.append(held_bytes(tracker))
    assert max(sizes) < sizes[0] + 20_000
    if name in OURS:  # OpenCV's trackers do not search
        assert finds(tracker, IMAGE)


@pytest.mark.parametrize("name", [*OURS, "csrt", "vit"])  # Nano claims the background
@pytest.mark.parametrize("way", [(1, 0), (-1, 0), (0, 1), (0, -1)], ids=str)
def test_a_target_that_leaves_by_any_edge_is_lost(name, way):
    tracker = started(name)
    for step in range(40):
        box = BOX._replace(x=BOX.x + 10 * step * way[0], y=BOX.y + 10 * step * way[1])
        estimate = tracker.update(SCENE.draw(box))
        assert min(box.clipped(320, 240)[2:]) > 0 or estimate.state is not State.TRACKING
    assert estimate.state is State.LOST


@ours
def test_after_a_break_in_time_it_claims_nothing_else_and_finds_its_target(name):
    tracker = started(name)
    for stamp in (0.0, 0.0, -5.0, 1.8e9):  # standing still, jumping back, and the clock being set
        assert overlap(tracker.update(IMAGE, stamp).box, BOX) > 0.7
    tracker.lose()
    assert tracker.update(SCENE.background).state is State.LOST
    elsewhere = BOX._replace(x=30, y=150)
    assert finds(tracker, SCENE.draw(elsewhere), elsewhere)


@ours
def test_a_thermal_camera_is_followed_and_its_shutter_is_not(name):
    def seen(image, step):
        return cv2.cvtColor(eight_bits(thermal(image, step)), cv2.COLOR_GRAY2BGR)

    tracker = started(name, seen(IMAGE, 0))
    for step in range(1, 12):
        estimate = tracker.update(seen(SCENE.frame(step), step))
        assert estimate.state is State.TRACKING
        assert overlap(estimate.box, SCENE.box(step)) > 0.6
    shut = [tracker.update(seen(0 * IMAGE, step)).state for step in range(20)]
    assert State.TRACKING not in shut
    assert finds(tracker, seen(SCENE.frame(11), 0), SCENE.box(11))
