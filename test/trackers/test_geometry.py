import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.trackers.boxes import MIN_SIDE, Box, trackable_box
from stct_ros.trackers.crops import crop
from stct_ros.trackers.search import SCALES, search_boxes, search_centres
from stct_ros.trackers.stct.peaks import find_peak, motion_prior


def test_a_box_dragged_backwards_is_the_same_box():
    assert trackable_box((21, 473, -15, -15), 640, 480) == (6, 458, 15, 15)


def test_a_box_half_outside_is_clipped():
    assert trackable_box((-20, 460, 40, 40), 640, 480) == (0, 460, 20, 20)


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ((5, 5, 0, 0), "too small"),
        ((5, 5, math.nan, 9), "not finite"),
        ((700, 5, 20, 20), "outside the 640x480 image"),
        ((1, 2, 3), "four numbers"),
        (None, "four numbers"),
    ],
)
def test_bad_boxes_are_refused_with_the_reason(box, reason):
    with pytest.raises(ValueError, match=reason):
        trackable_box(box, 640, 480)


@given(st.tuples(*[st.floats() | st.floats(-700, 700)] * 4))
def test_any_box_is_refused_or_lies_in_the_image(values):
    try:
        x, y, width, height = trackable_box(values, 640, 480)
    except ValueError:
        return
    assert min(x, y) >= 0
    assert min(width, height) >= MIN_SIDE - 1e-5
    assert max(x + width - 640, y + height - 480) < 1e-9


@given(st.floats(0, 50), st.floats(0, 50), st.floats(16, 190), st.floats(16, 190), st.booleans())
def test_a_crop_shows_exactly_its_region(x, y, width, height, mirror):
    rows, columns = np.mgrid[:250, :250].astype(np.uint8)
    patch = crop(np.dstack([columns, rows, rows]), Box(x, y, width, height), 32, mirror=mirror)
    # Each pixel's value is the position of its middle, less a half.
    middles = (np.arange(32) + 0.5) / 32
    across = patch[5, ::-1, 0] if mirror else patch[5, :, 0]
    assert across == pytest.approx(x + width * middles - 0.5, abs=1.05)
    assert patch[:, 5, 1] == pytest.approx(y + height * middles - 0.5, abs=1.05)


def test_a_crop_at_full_size_is_a_slice_and_repeats_the_edge():
    image = np.random.default_rng(0).integers(0, 255, (40, 40, 3), np.uint8)
    expected = np.pad(image, ((0, 0), (4, 0), (0, 0)), "edge")[10:26, :16]
    assert np.array_equal(crop(image, Box(-4, 10, 16, 16), 16), expected)


def peak(heat, prior_weight=0.0):
    heat = torch.from_numpy(heat)
    return torch.cat(find_peak(heat, motion_prior(heat, prior_weight, 0.2))).tolist()


def test_a_peak_on_the_edge_is_refined_only_along_the_edge():
    heat = np.zeros((16, 16), np.float32)
    heat[0, 4:6], heat[1, 4] = 0.8, 0.5
    assert peak(heat) == pytest.approx((5, 0.5, 0.9))


@given(st.floats(2, 14), st.floats(2, 14))
def test_a_peak_is_found_between_cells(x, y):
    cells = np.arange(16) + 0.5
    heat = np.exp(-((cells - x) ** 2 + (cells[:, None] - y) ** 2) / (2 * 1.2**2))
    assert peak(heat) == pytest.approx((x, y, 1), abs=0.06)


def test_the_prior_prefers_the_nearer_of_two_peaks_but_keeps_its_height():
    heat = np.zeros((16, 16), np.float32)
    heat[8, 8], heat[1, 1] = 0.7, 0.9
    assert peak(heat, 0.5) == pytest.approx((8.5, 8.5, 0.7))


@given(st.floats(60, 900), st.floats(60, 900), st.floats(0, 640), st.floats(0, 480))
def test_the_search_reaches_every_place_and_keeps_coming_back(step_x, step_y, x, y):
    last = Box(100, 100, 20, 20)
    centres = list(itertools.islice(search_centres(last, (step_x, step_y), (640, 480)), 200))
    assert set(centres[::2]) == {last.centre}
    assert any(
        2 * abs(a - x) <= step_x + 1e-6 and 2 * abs(b - y) <= step_y + 1e-6 for a, b in centres
    )


@given(st.floats(40, 900), st.floats(0, 640), st.floats(0, 480), st.sampled_from(SCALES))
def test_the_search_over_scale_reaches_every_place_at_every_scale(step, x, y, scale):
    boxes = itertools.islice(search_boxes(Box(100, 100, 20, 20), step, (640, 480)), 3000)
    assert any(
        2 * max(abs(it.centre[0] - x), abs(it.centre[1] - y)) <= step * scale + 1e-6
        for it in boxes
        if it.width == pytest.approx(20 * scale)
    )


def test_the_search_over_scale_keeps_coming_back_near():
    last = Box(300, 200, 10, 10)
    boxes = list(itertools.islice(search_boxes(last, 28, (3840, 2160)), 300))
    assert max(abs(a - b) for a, b in zip(boxes[0], last, strict=True)) <= 14
    assert boxes.count(boxes[0]) == 10
