"""What the tracker node reads beside the images, and the health of each such input."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2D

from stct_ros.following.health import InputError, InputHealth, InputState
from stct_ros.ros.depth_buffer import STOPPED_SECONDS
from stct_ros.ros.inlet import TopicInput
from stct_ros.ros.locator import ORIENTATION_TOLERANCE_SECONDS, Locator
from stct_ros.ros.orientation_input import OrientationInput

REFUSAL_REPORT_SECONDS = 3.0  # long enough for /diagnostics to carry a refused detection


class SideInputs:
    """Call `refresh` regularly. `on_detection` may raise ValueError to refuse a detection."""

    def __init__(self, node: Node, locator: Locator, on_detection: Callable[[Any], None]) -> None:
        self._node, self._locator, self._accept_detection = node, locator, on_detection
        self._calibration = TopicInput(
            node, "calibration", "camera_info", CameraInfo, locator.add_info, latched=True
        )
        self._depth = TopicInput(node, "depth", "depth", Image, self._on_depth)
        self._target = TopicInput(node, "target", "~/target", Detection2D, self._on_detection)
        self._orientation: OrientationInput | None = None
        self._target_error: InputError | None = None
        self._target_error_time = 0.0

    def refresh(self, image_topic: str) -> None:
        namespace, _, name = image_topic.removesuffix("/compressed").rpartition("/")
        self._locator.named_rectified = "_rect" in f"_{name}" and "unrect" not in name
        self._calibration.refresh(f"{namespace}/camera_info")  # where image_transport puts it
        self._depth.refresh()
        self._target.refresh()
        self._locator.expects_depth = self._depth.is_configured
        # Only a range from the height needs the orientation, and an IMU's rate costs CPU time.
        parameters = self._locator.rules
        if not parameters.target_height or parameters.camera_motion == "none":
            self._close_orientation()
            return
        self._orientation = self._orientation or OrientationInput(
            self._node, parameters.camera_motion, self._locator.orientation
        )
        self._orientation.refresh()

    def close(self) -> None:
        for topic_input in (self._calibration, self._depth, self._target):
            topic_input.close()
        self._close_orientation()

    def get_health(self) -> list[InputHealth]:
        """Return an entry for each configured input. Any thread may call it."""
        locator, parameters = self._locator, self._locator.rules
        inputs = []
        has_range_source = self._depth.is_configured or parameters.target_height
        if self._calibration.is_configured or (has_range_source and not parameters.field_of_view):
            inputs.append(self._get_calibration_health())
        if self._depth.is_configured:
            inputs.append(self._depth.get_health(STOPPED_SECONDS).with_error(locator.depth_error))
        if self._target.is_configured:
            inputs.append(self._get_target_health())
        if orientation := self._orientation:
            inputs.append(orientation.get_health(parameters, ORIENTATION_TOLERANCE_SECONDS))
        return inputs

    def _get_calibration_health(self) -> InputHealth:
        """A simulator's color and depth sensors may both publish one calibration."""
        health = self._calibration.get_health()
        if health.state is InputState.DUPLICATED and not self._locator.has_differing_calibrations():
            health = InputHealth(health.name, health.topic)
        return health.with_error(self._locator.calibration_error)

    def _get_target_health(self) -> InputHealth:
        """A detector may be silent for any time, and there may be several."""
        health = self._target.get_health()
        if not self._target.monitor.is_advertised:
            return health.with_state(InputState.MISSING, "it has no publisher")
        if health.state is not InputState.WRONG_TYPE:
            health = InputHealth(health.name, health.topic)
        is_recent = time.monotonic() - self._target_error_time < REFUSAL_REPORT_SECONDS
        return health.with_error(self._target_error if is_recent else None)

    def _on_depth(self, message: Any) -> None:
        self._depth.monitor.record_content(message.data)
        self._locator.is_depth_duplicated = self._depth.monitor.is_duplicated
        self._locator.add_depth(message)

    def _on_detection(self, detection: Any) -> None:
        try:
            self._accept_detection(detection)
        except ValueError as error:
            text = f"a detection was refused as the target: {error}"
            self._target_error = InputError(InputState.IMPLAUSIBLE, text)
            self._target_error_time = time.monotonic()
            self._node.get_logger().warning(text, throttle_duration_sec=1.0)

    def _close_orientation(self) -> None:
        if self._orientation is not None:
            self._orientation.close()
        self._orientation = None
