import cv2
import numpy as np
import pytest

from stct_ros.media.drawing import COLOURS, annotate
from stct_ros.media.sources import open_source
from stct_ros.trackers import Box, Estimate, Overlay, State
from support import Scene, write_video


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    for name, shade in [("10.png", 3), ("2.PNG", 2), ("1.png", 1)]:
        (tmp_path / name).write_bytes(cv2.imencode(".png", np.full((4, 4), shade, np.uint8))[1])
    for stray in ("._1.png", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    frames = list(open_source(tmp_path, fps=10).frames)
    assert [(it.image[0, 0, 2], it.stamp) for it in frames] == [(1, 0), (2, 0.1), (3, 0.2)]


def test_a_video_has_its_own_times(tmp_path):
    source = open_source(write_video(tmp_path / "a.mp4", [Scene().frame(0)] * 4, fps=25))
    assert (source.fps, source.count) == (25, 4)
    assert [it.stamp for it in source.frames] == pytest.approx([0, 0.04, 0.08, 0.12])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("missing.mp4", "does not exist"),
        ("empty", "holds no images"),
        ("text.mp4", "cannot read a frame"),
        ("bad", "1.jpg"),
    ],
)
def test_bad_sources_are_named(tmp_path, name, reason):
    for folder in ("empty", "bad"):
        (tmp_path / folder).mkdir()
    for file in ("text.mp4", "bad/1.jpg"):
        (tmp_path / file).write_text("text")
    with pytest.raises(ValueError, match=reason):
        list(open_source(tmp_path / name).frames)


def test_a_missing_webcam_is_named():
    with pytest.raises(ValueError, match="the webcam 63"):
        open_source("63")


@pytest.mark.parametrize(("height", "dot"), [(240, 2), (1080, 3)])
def test_particles_are_dots_with_the_best_on_top(height, dot):
    def drawn(*particles):
        overlay = Overlay(Box(-9, -9, 9999, 9999), particles=np.float32(particles).reshape(-1, 3))
        image = np.zeros((height, height, 3), np.uint8)
        return annotate(image, Estimate(Box(0, 0, 9, 9), 0, State.LOST, overlay))[160:]

    picture = drawn((50, 170, 1), (50, 170, 0), (90, 200, 0), (np.nan, 180, 1), (9, 180, np.nan))
    assert picture.any(2).sum() == 2 * dot**2
    assert picture[10, 50].sum() > picture[40, 90].sum() > 0
    assert drawn((height, height, 1))[-1, -1].any()
    assert not drawn().any()


@pytest.mark.parametrize("state", State)
def test_a_box_is_drawn_unless_the_target_is_lost(state):
    image = np.zeros((120, 160, 3), np.uint8)
    overlay = Overlay(Box(-50, 60, 100, 100), np.ones((8, 8), np.float32))
    picture = annotate(image, Estimate(Box(80, 50, 40, 40), 0.5, state, overlay))
    assert (tuple(picture[70, 80]) == COLOURS[state]) == (state is not State.LOST)
    assert picture[100, 20].any()
    assert not image.any()
