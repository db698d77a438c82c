import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.following import mount
from stct_ros.following.health import InputError, InputState
from stct_ros.following.orientation import CameraOrientation
from stct_ros.following.parameters import FollowerParameters

IMU, GIMBAL = FollowerParameters(camera_motion="imu"), FollowerParameters(camera_motion="gimbal")
Z_DOWN = mount.turned(math.pi, 0, 0)
angles = st.floats(-3, 3)


def create_quaternion(rotation):
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = np.linalg.norm(vector)
    x, y, z = vector * math.sin(angle / 2) / (angle or 1)
    return SimpleNamespace(x=x, y=y, z=z, w=math.cos(angle / 2))


def create_header(frame_id, second=5):
    return SimpleNamespace(frame_id=frame_id, stamp=SimpleNamespace(sec=second, nanosec=0))


def create_orientation(rotation, frame_id, transforms=(), covariance=0.0):
    orientation, quaternion = CameraOrientation(), create_quaternion(rotation)
    fields = {
        "orientation": quaternion,
        "quaternion": quaternion,
        "header": create_header(frame_id),
    }
    orientation.add_message(SimpleNamespace(orientation_covariance=[covariance], **fields))
    messages = [
        SimpleNamespace(
            header=create_header(parent),
            child_frame_id=child,
            transform=SimpleNamespace(rotation=create_quaternion(parent_from_child)),
        )
        for parent, child, parent_from_child in transforms
    ]
    orientation.add_static_transforms(SimpleNamespace(transforms=messages))
    return orientation


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), angles, st.tuples(angles, angles, angles))
def test_imu_in_any_mounting_gives_the_bases_tilt(roll, pitch, heading, mounting_angles):
    base_from_imu, plate = mount.turned(*mounting_angles), mount.turned(0.3, 0.2, 1)
    transforms = [
        ("footprint", "base_link", mount.turned(0, 0.1, 0)),
        ("base_link", "plate", plate),
        ("plate", "imu", plate.T @ base_from_imu),
    ]
    world_from_imu = mount.turned(roll, pitch, heading) @ base_from_imu
    rotation = create_orientation(world_from_imu, "imu", transforms).get_rotation(IMU, 5, 0.3)
    assert rotation == pytest.approx(mount.turned(roll, pitch, 0) @ mount.FROM_OPTICAL, abs=1e-4)


@pytest.mark.parametrize(
    ("parameters", "orientation", "text"),
    [
        (IMU, create_orientation(Z_DOWN, "base_link"), "180 degrees"),
        (IMU, create_orientation(Z_DOWN, ""), "180 degrees"),
        (IMU, create_orientation(np.eye(3), "imu_link_ned"), "does not connect"),
        (IMU, create_orientation(np.eye(3), "frd", [("base_link", "frd", Z_DOWN)]), "180 degrees"),
        (IMU, create_orientation(np.eye(3), "a", [("a", "b", Z_DOWN), ("b", "a", Z_DOWN)]), "conn"),
        (IMU, create_orientation(np.eye(3), "base_link", covariance=-1), "no orientation"),
        (GIMBAL, create_orientation(np.eye(3), "map"), "level frame"),
        (GIMBAL, create_orientation(np.eye(3), "uav1/base_link_frd"), "level frame"),
    ],
)
def test_orientation_in_an_unknown_frame_is_refused(parameters, orientation, text):
    with pytest.raises(InputError, match=text):
        orientation.get_rotation(parameters, 5, 0.3)
    assert orientation.find_error(parameters, 5, 0.3).state is InputState.IMPLAUSIBLE


def test_orientation_from_another_time_is_stale():
    orientation = create_orientation(np.eye(3), "base_link")
    assert orientation.find_error(IMU, 5.2, 0.3) is None
    assert orientation.find_error(IMU, 6, 0.3).state is InputState.STALE
    with pytest.raises(InputError, match="has no message"):
        orientation.get_rotation(IMU, 6, 0.3)
