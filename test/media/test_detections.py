"""Conversion of `Detection2D` messages to boxes."""

import math

import pytest

from recordings import BagMaker
from stct_ros.media.bag_detections import read_detections
from stct_ros.media.bags import Bag


@pytest.mark.parametrize(("name", "storage"), [("run", "mcap"), ("run.bag", "ros1")])
def test_detection_in_a_bag_is_rotated_by_theta(tmp_path, name, storage):
    with BagMaker(tmp_path / name, storage) as writer:
        for step, theta in enumerate([0.0, math.pi / 2, -math.pi / 4, math.inf]):
            writer.detection("/truth", step, (30, 40, 40, 20), theta)
        writer.detection("/truth", 4, (30, 40, 0, 20), 1.0)

    with Bag(tmp_path / name) as bag:
        boxes = [detection.box for detection in read_detections(bag, "/truth")]

    side = 60 / math.sqrt(2)
    assert boxes[0] == (30, 40, 40, 20)
    assert boxes[1] == pytest.approx((40, 30, 20, 40))
    assert boxes[2] == pytest.approx((50 - side / 2, 50 - side / 2, side, side))
    assert boxes[3:] == [None, None]
