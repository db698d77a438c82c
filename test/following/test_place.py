import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stct_ros.following import mount
from stct_ros.following.depth import TooCloseError
from stct_ros.following.health import InputError
from stct_ros.following.lens import Lens
from stct_ros.following.measurement import NoRangeError
from stct_ros.following.place import Outline
from stct_ros.media.encodings import Depth, decode_depth
from stct_ros.trackers import Box

SIZE, FOCAL = (640, 480), 320
LENS, BOX = Lens.from_view(90, SIZE), Box(380, 140, 60, 200)
BODY = np.s_[140:340, 390:430]


def room(*layers):
    """A wall at 8 m, and a floor 1 m under the camera."""
    rows = np.arange(480)[:, None] - 239.5
    depth = np.tile(np.where(rows > 40, FOCAL / rows, 8.0), (1, 640))
    for where, metres in layers:
        depth[where] = metres
    return depth


def depth_of(values):
    return Outline(LENS, BOX, SIZE).by_depth(Depth(values)).point[2]


SCENES = {
    "plain": room((BODY, 3)),
    "thin": room((np.s_[140:340, 400:409], 3)),
    "a ring, with the wall in its middle": room(
        (np.s_[140:340, 380:440], 3), (np.s_[160:320, 388:432], 8)
    ),
    "a pole before it": room((BODY, 3), (np.s_[:, 400:420], 1.5)),
    "half behind a wall": room((BODY, 3), (np.s_[:, :415], 1.5)),
    "behind a low fence": room((BODY, 3), (np.s_[230:], 2)),
    "against the sky": room((np.s_[:], np.inf), (BODY, 3)),
    "flat on a wall": room((np.s_[:], 3)),
    "larger than its box": room((np.s_[50:400, 300:520], 3)),
    "a hole in its middle": room((BODY, 3), (np.s_[180:300, 395:425], 0)),
}


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("holes", [0, 0.3])
def test_the_range_is_the_targets(name, holes):
    random = np.random.default_rng(0)
    depth = SCENES[name] * random.normal(1, 0.01, (480, 640))
    depth[random.random(depth.shape) < holes] = np.nan
    assert depth_of(depth) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -1])
@pytest.mark.parametrize("where", [BODY, np.s_[140:340, 400:420], np.s_[:]])
def test_a_target_that_depth_cannot_see_does_not_get_the_backgrounds(where, hole):
    with pytest.raises(ValueError, match="does not show the target"):
        depth_of(room((where, hole)))


@pytest.mark.parametrize("region", [BODY, np.s_[140:340, 400:420], np.s_[:]])
def test_negative_infinity_is_too_close(region):
    with pytest.raises(TooCloseError):
        depth_of(room((BODY, 3), (region, -np.inf)))


@pytest.mark.parametrize("factor", [1000, 100, 0.001])
def test_depth_in_a_wrong_unit_is_implausible(factor):
    with pytest.raises(InputError, match="32FC1 in meters"):
        depth_of(factor * SCENES["plain"])


def message(values, encoding, padding=0):
    rows = np.pad(values.view(np.uint8), ((0, 0), (0, padding)))
    big = values.dtype.byteorder == ">"
    size = {"height": values.shape[0], "width": values.shape[1], "step": rows.shape[1]}
    return SimpleNamespace(encoding=encoding, is_bigendian=big, data=rows.tobytes(), **size)


@given(st.sampled_from("<>"), st.integers(0, 5), st.sampled_from([1, 2]), st.booleans())
def test_depth_in_any_unit_layout_and_scale_gives_one_point(order, padding, shrink, metric):
    metres = SCENES["plain"][::shrink, ::shrink]
    values = metres.astype(f"{order}f4") if metric else (1000 * metres).astype(f"{order}u2")
    depth = decode_depth(message(values, "32FC1" if metric else "16UC1", padding))
    point = Outline(LENS, BOX, SIZE).by_depth(depth).point
    assert point == pytest.approx([3 * 90 / FOCAL, 0, 3])  # along z, not along the ray


def test_what_is_not_aligned_depth_is_refused():
    with pytest.raises(ValueError, match="16UC1 or 32FC1, not mono8"):
        decode_depth(message(np.ones((480, 640), np.uint8), "mono8"))
    with pytest.raises(ValueError, match="not aligned"):
        depth_of(np.ones((480, 848)))
    saturated = decode_depth(message(np.full((480, 640), 65535, np.uint16), "16UC1"))
    with pytest.raises(ValueError, match="does not show"):
        Outline(LENS, BOX, SIZE).by_depth(saturated)


@given(st.floats(-0.8, 0.8), st.floats(-0.2, 0.2), st.floats(2, 30))
def test_a_known_height_gives_the_place(across, down, z):
    box = Box.around((320 + FOCAL * across, 240 + FOCAL * down), 160 / z, FOCAL * 1.7 / z)
    position = Outline(LENS, box, SIZE).by_height(1.7, mount.FROM_OPTICAL)
    assert position.point == pytest.approx([across * z, down * z, z], abs=1e-6)

    variances, axes = np.linalg.eigh(position.covariance)
    distance = np.linalg.norm(position.point)
    assert variances.min() > 0
    assert abs(axes[:, -1] @ position.point) == pytest.approx(distance)  # longest along the ray
    turn = mount.from_quaternion(*position.orientation)
    assert turn[:, 0] == pytest.approx(np.array([across, 0, 1]) / math.hypot(across, 1), abs=1e-6)
    assert turn[:, 2] == pytest.approx([0, -1, 0], abs=1e-6)


@pytest.mark.parametrize("box", [Box(300, 0, 60, 300), Box(300, 200, 60, 300)])
def test_a_target_that_is_cut_off_has_no_range_by_height(box):
    with pytest.raises(ValueError, match="cut off"):
        Outline(LENS, box, SIZE).by_height(1.7, mount.FROM_OPTICAL)


def project_vertical_target(level_from_optical, x, y, camera_height):
    """Return the outline of a thin target, 1.7 m tall, or None if it is not wholly in view."""
    points = np.array([[x, y, -camera_height], [x, y, 1.7 - camera_height]]) @ level_from_optical
    pixels = FOCAL * points[:, :2] / points[:, 2:].clip(1e-3) + np.divide(SIZE, 2)
    if (pixels < 10).any() or (pixels > np.subtract(SIZE, 10)).any():
        return None
    return Outline(LENS, Box(*pixels.min(0) - 1e-3, *np.ptp(pixels, axis=0) + 2e-3), SIZE)


@given(
    st.floats(-20, 20),
    st.sampled_from([0, 10, 90, 180]),
    st.floats(3, 15),
    st.floats(-0.4, 0.4),
    st.floats(-0.1, 1.3),
)
def test_range_from_height_is_right_at_any_pitch_and_roll(pitch_offset, roll, x, side, slope):
    pitch = math.atan(slope) + math.radians(pitch_offset)
    rotation = mount.turned(math.radians(roll), pitch, 0) @ mount.FROM_OPTICAL
    outline = project_vertical_target(rotation, x, side * x, 0.85 + slope * x)
    assume(outline is not None)
    point = rotation @ outline.by_height(1.7, rotation).point
    assert point[:2] == pytest.approx([x, side * x], abs=1e-3 * x)


def test_target_almost_below_the_camera_has_no_range_from_height():
    rotation = mount.turned(0, math.radians(70), 0) @ mount.FROM_OPTICAL
    with pytest.raises(NoRangeError, match="elevation"):
        project_vertical_target(rotation, 0.95, 0, 4).by_height(1.7, rotation)
