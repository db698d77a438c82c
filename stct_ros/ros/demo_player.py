"""The demo's other end of DDS: a camera, an operator and a viewer in one node."""

import time
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from stct_ros.media.detections import parse_detection_box
from stct_ros.media.frames import Frame
from stct_ros.msg import TrackerStatus
from stct_ros.ros.camera import is_matched
from stct_ros.ros.messages import raw_image, target_request
from stct_ros.ros.processes import Process, node_process, private_ros
from stct_ros.srv import SetTarget
from stct_ros.trackers import Box, Estimate, State
from stct_ros.trackers.parameters import Value

TIMEOUT_SECONDS = 300.0
RESEND_SECONDS = 1.0


def play(
    frames: Iterable[Frame], box: Box, parameters: Mapping[str, Value]
) -> Generator[tuple[Frame, Estimate], None, None]:
    """Start a tracker node, and send it each frame once it has answered the one before."""
    patient = {**parameters, **dict.fromkeys(("image_timeout", "max_latency"), TIMEOUT_SECONDS)}
    with private_ros() as namespace, node_process("main", namespace, patient) as process:
        player = _Player(namespace, process)
        for index, frame in enumerate(frames):
            yield frame, player.track(frame) if index else player.start(frame, box)


class _Player:
    def __init__(self, namespace: str, process: Process) -> None:
        self._process = process
        self._node = Node("player", namespace=namespace)
        self._status = TrackerStatus()
        self._detections = Detection2DArray()
        self._camera = self._node.create_publisher(ImageMessage, "image", 1)
        self._set_target = self._node.create_client(SetTarget, "tracker/set_target")
        self._node.create_subscription(TrackerStatus, "tracker/status", self._on_status, 10)
        self._node.create_subscription(
            Detection2DArray, "tracker/detections", self._on_detections, 10
        )
        self._started = False
        self._origin = 0.0  # the wall time of stamp 0

    def start(self, frame: Frame, box: Box) -> Estimate:
        self._wait(lambda: bool(self._set_target.service_is_ready() and self._status.state))
        self._wait(lambda: is_matched(self._node, self._camera))
        message = self._message(frame)
        # Discovery may still be under way at the node's end, so repeat the first frame.
        while not self._answered(message):
            self._camera.publish(message)
            resend = time.monotonic() + RESEND_SECONDS
            self._wait(lambda: self._answered(message) or time.monotonic() > resend)  # noqa: B023
        answer = self._set_target.call_async(target_request(box, message.header.stamp))
        self._wait(answer.done)
        if not answer.result().success:
            raise ValueError(answer.result().message)
        self._wait(
            lambda: bool(self._detections.detections and self._status.confidence) or self._failed()
        )
        self._origin = time.time() - frame.stamp
        return self._estimate()

    def track(self, frame: Frame) -> Estimate:
        time.sleep(max(0.0, self._origin + frame.stamp - time.time()))  # no faster than filmed
        message = self._message(frame)
        self._camera.publish(message)
        self._wait(lambda: self._answered(message))
        return self._estimate()

    def _message(self, frame: Frame) -> Any:
        # The clip's own times, however slowly it plays; a stamp of 0 would mean none.
        stamp = Time(nanoseconds=round((1 + frame.stamp) * 1e9)).to_msg()
        return raw_image(frame.image, Header(stamp=stamp, frame_id="camera"))

    def _answered(self, message: Any) -> bool:
        answered = self._status.header == self._detections.header == message.header
        return bool(answered) or self._failed()

    def _failed(self) -> bool:
        return bool(self._status.state == TrackerStatus.IDLE and self._started)

    def _estimate(self) -> Estimate:
        status = self._status
        if self._failed():
            raise ValueError(status.reason)
        box = Box(status.x, status.y, status.width, status.height)
        for detection in self._detections.detections:
            box = parse_detection_box(detection)
        return Estimate(box, status.confidence, State[status.state])

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not done():
            if self._process.poll() is not None:
                raise ChildProcessError("the tracker node has stopped")
            if time.monotonic() > deadline:
                raise TimeoutError(f"the tracker node did not answer in {TIMEOUT_SECONDS:.0f} s")
            rclpy.spin_once(self._node, timeout_sec=0.1)

    def _on_status(self, message: TrackerStatus) -> None:
        self._status = message
        self._started |= bool(message.target_id)

    def _on_detections(self, message: Detection2DArray) -> None:
        self._detections = message
