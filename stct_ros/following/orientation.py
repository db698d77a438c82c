"""The camera's orientation at an image's time, from its mounting and an IMU or a gimbal."""

import math
from collections import deque
from typing import Any, Protocol

import numpy as np

from stct_ros.following import mount
from stct_ros.following.health import InputError, InputState
from stct_ros.following.lens import Doubles
from stct_ros.media.frames import seconds_of

MAX_MESSAGE_COUNT = 1024  # 1 s of a 1 kHz IMU
MAX_TILT_DEGREES = 75.0  # beyond it the robot has overturned, or the IMU's z axis is not up
# A gimbal's angle in one of these includes the robot's heading, or has z down.
WORLD_FRAMES, Z_DOWN_SUFFIXES = ("earth", "map", "odom", "world"), ("ned", "frd")


class Mounting(Protocol):
    """The parameters that the tracker and the follower share. Angles are in degrees."""

    @property
    def base_frame(self) -> str: ...
    @property
    def camera_roll(self) -> float: ...
    @property
    def camera_pitch(self) -> float: ...
    @property
    def camera_yaw(self) -> float: ...
    @property
    def camera_motion(self) -> str: ...


class CameraOrientation:
    """One thread adds messages while another may look up rotations."""

    def __init__(self) -> None:
        self._messages: deque[Any] = deque(maxlen=MAX_MESSAGE_COUNT)
        self._static_transforms: dict[str, Any] = {}  # by child frame

    def add_message(self, message: Any) -> None:
        """Store a `sensor_msgs/Imu`, or a gimbal's `geometry_msgs/QuaternionStamped`."""
        self._messages.append(message)

    def add_static_transforms(self, message: Any) -> None:
        for transform in message.transforms:
            self._static_transforms[transform.child_frame_id.lstrip("/")] = transform

    def get_rotation(self, mounting: Mounting, stamp: float, tolerance: float) -> Doubles:
        """Return the rotation (3, 3) from the optical to the level frame at `stamp`.

        Raises InputError if no valid message is within `tolerance` seconds of `stamp`.
        """
        angles = np.radians([mounting.camera_roll, mounting.camera_pitch, mounting.camera_yaw])
        rotation: Doubles = mount.turned(*angles) @ mount.FROM_OPTICAL
        if mounting.camera_motion == "none":
            return rotation
        nearest, nearest_offset = None, math.inf
        for message in reversed(self._messages.copy()):
            if (offset := abs(seconds_of(message) - stamp)) > nearest_offset:
                break
            nearest, nearest_offset = message, offset
        if nearest_offset > tolerance:
            cause = f"the {mounting.camera_motion} has no message within {tolerance:g} s"
            raise InputError(InputState.STALE, f"{cause} of the image's stamp")
        return np.asarray(self._convert_message(nearest, mounting) @ rotation)

    def find_error(self, mounting: Mounting, now: float, tolerance: float) -> InputError | None:
        """Return the newest message's defect, if any. `now` is the ROS time in seconds."""
        if not self._messages:
            return None
        message = self._messages[-1]
        try:
            self._convert_message(message, mounting)
        except InputError as error:
            return error
        if abs(age := now - seconds_of(message)) > tolerance:
            return InputError(InputState.STALE, f"its stamp is {age:.1f} s behind the node's clock")
        return None

    def _convert_message(self, message: Any, mounting: Mounting) -> Doubles:
        frame_id = message.header.frame_id.lstrip("/")
        if mounting.camera_motion == "gimbal":
            name = frame_id.lower().replace("/", "_").rpartition("_")[2]
            if name in WORLD_FRAMES + Z_DOWN_SUFFIXES:
                cause = f"its frame_id is {frame_id!r}; expected the robot's level frame"
                raise InputError(InputState.IMPLAUSIBLE, cause)
            return _convert_quaternion(message.quaternion)
        if message.orientation_covariance[0] == -1:
            raise InputError(InputState.IMPLAUSIBLE, "the IMU gives no orientation")
        # REP 145: the orientation is that of the sensor's frame.
        base_from_imu = self._look_up_rotation(mounting.base_frame.lstrip("/"), frame_id)
        world_from_base = _convert_quaternion(message.orientation) @ base_from_imu.T
        tilt_degrees = math.degrees(math.acos(np.clip(world_from_base[2, 2], -1, 1)))
        if tilt_degrees > MAX_TILT_DEGREES:
            raise InputError(
                InputState.IMPLAUSIBLE,
                f"it tilts the robot by {tilt_degrees:.0f} degrees; its frame_id {frame_id!r} "
                "must have z up, or a static transform that says otherwise",
            )
        return mount.without_heading(world_from_base)

    def _look_up_rotation(self, base_frame: str, frame_id: str) -> Doubles:
        """Return the rotation from `frame_id` to `base_frame`. An empty one is the base's."""
        base_root, root_from_base = self._find_root(base_frame)
        sensor_root, root_from_sensor = self._find_root(frame_id or base_frame)
        if base_root != sensor_root:
            raise InputError(
                InputState.IMPLAUSIBLE,
                f"/tf_static does not connect its frame_id {frame_id!r} to base_frame "
                f"{base_frame!r}",
            )
        return np.asarray(root_from_base.T @ root_from_sensor)

    def _find_root(self, frame_id: str) -> tuple[str, Doubles]:
        rotation = np.eye(3)
        for _ in range(len(self._static_transforms)):  # bounded, since a bad tree may have a cycle
            if (transform := self._static_transforms.get(frame_id)) is None:
                break
            rotation = _convert_quaternion(transform.transform.rotation) @ rotation
            frame_id = transform.header.frame_id.lstrip("/")
        return frame_id, rotation


def _convert_quaternion(quaternion: Any) -> Doubles:
    try:
        return mount.from_quaternion(quaternion.x, quaternion.y, quaternion.z, quaternion.w)
    except ValueError as error:
        raise InputError(InputState.IMPLAUSIBLE, str(error)) from error
