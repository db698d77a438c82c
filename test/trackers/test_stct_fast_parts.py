"""Motion, colours and the gallery, without the networks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stct_ros.trackers import Box
from stct_ros.trackers.motion import COAST, CameraMotion, Path
from stct_ros.trackers.stct_fast.colours import ColourSearch, histograms
from stct_ros.trackers.stct_fast.distractors import MAX_DISTRACTORS, Distractors
from stct_ros.trackers.stct_fast.identity import Gallery, Signature
from support import Scene

SCENE = Scene(640, 480)


@settings(max_examples=25)
@given(st.integers(-60, 60), st.integers(-40, 40))
def test_the_cameras_shift_is_measured_in_pixels(x, y):
    def seen(x, y):
        return SCENE.background[50 - y : 430 - y, 70 - x : 570 - x]

    assert abs(CameraMotion(seen(0, 0)).shift(seen(x, y)) - complex(x, y)) < 4


@pytest.mark.parametrize("other", [Scene(640, 480, seed=1).background, SCENE.background * 0])
def test_unrelated_pictures_give_no_shift(other):
    assert CameraMotion(SCENE.background).shift(other) is None


@given(st.floats(-300, 300), st.floats(-20, 20), st.sampled_from([10, 30, 120]))
def test_a_path_learns_its_own_speed_at_any_frame_rate_and_coasts_to_a_stop(speed, pan, rate):
    path = Path((0, 0))
    for step in range(1, 3 * rate + 1):
        path.advance(pan, 1 / rate)
        path.observe((step * (speed / rate + pan), 0))
    last = path.centre[0]
    path.advance(0, 1e6)
    assert path.centre[0] - last == pytest.approx(speed * COAST, rel=0.1, abs=1e-6)


def test_a_distractor_is_followed_and_then_forgotten():
    distractors, target = Distractors(), Path((0, 0))
    distractors.observe(Box(100, 0, 20, 20), 0.6, 0.5, proven=True)
    distractors.advance(50, 0.1)
    assert distractors.explains(Box(150, 0, 20, 20), 0.8, target)
    assert not distractors.explains(Box(150, 0, 20, 20), 0.9, target)
    assert not distractors.explains(Box(100, 0, 20, 20), 0.8, target)
    assert not distractors.explains(Box(155, 0, 20, 20), 0.8, Path((165, 10)))
    for _ in range(2):
        distractors.advance(0, 5)
    assert not distractors.explains(Box(150, 0, 20, 20), 0.8, target)


def test_a_crowd_of_distractors_is_bounded():
    distractors = Distractors()
    for index in range(100):
        distractors.observe(Box(50 * index, 0, 20, 20), 0.8, 0.5, proven=False)
        distractors.advance(0, 1e-3)
    assert len(distractors._all) == MAX_DISTRACTORS


@settings(max_examples=25)
@given(st.integers(0, 600), st.integers(0, 440))
def test_the_colour_search_looks_at_the_target_first_and_then_elsewhere(x, y):
    first, now = Box(100, 100, 40, 40), Box(x, y, 40, 40)
    histogram = histograms(SCENE.draw(first), first)[-1]
    search = ColourSearch(histogram / histogram.sum(), first)
    places = [search.next_box(SCENE.draw(now)) for _ in range(5)]
    assert places[0].centre == pytest.approx(now.centre, abs=40)
    assert len(set(places)) == 5


def signature(seed, box=None):
    features = np.random.default_rng(seed).normal(size=(40, 14, 14)).astype(np.float32)
    box = box or Box(50, 50, 40, 40)
    return Signature.of(Scene(seed=seed).background, box, features, Box(0, 0, 140, 140))


@settings(max_examples=25)
@given(*[st.floats(-200, 400)] * 2, *[st.floats(1, 400)] * 2)
def test_a_signature_is_most_like_itself_wherever_its_box_is(x, y, width, height):
    own, other = (signature(it, Box(x, y, width, height)) for it in (0, 1))
    assert own.likeness(own) == pytest.approx(1, abs=1e-4)
    assert 0 <= own.likeness(other) < 0.8


def test_the_gallery_keeps_the_first_for_ever_and_can_forget_the_newest():
    gallery = Gallery([signature(0)], seed=0)
    for seed in range(1, 100):
        gallery.add(signature(seed))
    assert gallery.stacked.likeness(signature(99)) == pytest.approx(1, abs=1e-4)
    gallery.forget_newest()
    assert gallery.stacked.likeness(signature(99)) < 0.6
    assert gallery.stacked.likeness(signature(0)) == pytest.approx(1, abs=1e-4)
