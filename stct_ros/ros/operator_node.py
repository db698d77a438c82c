"""The node `operator`: the robot as the page's server sees it."""

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from stct_ros.msg import FollowerStatus, TrackerStatus
from stct_ros.ros.camera import Camera
from stct_ros.ros.messages import target_request
from stct_ros.ros.parameters import RosParameters
from stct_ros.ros.screen import Screen
from stct_ros.srv import EnableFromPage, SetTarget
from stct_ros.trackers import Box
from stct_ros.web.access import TOKEN_VARIABLE
from stct_ros.web.parameters import OperatorParameters
from stct_ros.web.robot import Answer, Picture
from stct_ros.web.server import Server
from stct_ros.web.status import create_status

WATCH_SECONDS, CAMERA_SECONDS = 0.2, 0.8
# After this long without a message, each counts as gone. A tracker at rest speaks once a second.
SILENCES = {"tracker": 2.5, "follower": 1.0, "pose": 0.5}
SERVICES = {
    "tracker/set_target": SetTarget,
    "tracker/clear_target": Trigger,
    "follower/enable": SetBool,
    "follower/enable_from_page": EnableFromPage,
}


class OperatorNode(Node):
    """It reads the camera only while a page is open."""

    def __init__(self) -> None:
        super().__init__("operator")
        self.rules = RosParameters(self, OperatorParameters(), self._apply).settings
        self.picture: Picture | None = None
        self.viewers = 0
        self._screen, self._camera = Screen(), Camera(self, self._on_image)
        self._camera_fault = ""
        self._heard: dict[str, tuple[Any, float]] = dict.fromkeys(SILENCES, (None, -math.inf))
        self._callers = {name: self.create_client(kind, name) for name, kind in SERVICES.items()}
        self._heartbeats = self.create_publisher(String, "follower/heartbeat", 10)
        for name, kind, topic in (
            ("tracker", TrackerStatus, "tracker/status"),
            ("follower", FollowerStatus, "follower/status"),
            ("pose", PoseStamped, "tracker/pose"),
        ):
            # Best effort, so that no publisher ever waits for this node.
            hear = partial(self._hear, name)
            self.create_subscription(kind, topic, hear, qos_profile_sensor_data)
        # The server's thread leaves all calls to rclpy to this one.
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._bell = self.create_guard_condition(self._work)
        self.create_timer(WATCH_SECONDS, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self.get_logger().info(f"the page is at {Server(self, token).url}")

    def news(self) -> dict[str, Any]:
        status = create_status(*map(self._recent, ("tracker", "follower", "pose")))
        follower_seen = self._heard["follower"][0] is not None
        return status | {"follower_seen": follower_seen, "camera": self._camera_fault}

    def set_target(self, box: Box, stamp: int) -> Future[Answer]:
        request = target_request(box, Time(nanoseconds=stamp).to_msg())
        return self._call("tracker/set_target", request)

    def clear_target(self) -> Future[Answer]:
        return self._call("tracker/clear_target", Trigger.Request())

    def follow(self, page: str, target_id: str) -> Future[Answer]:
        request = EnableFromPage.Request(page=page, target_id=target_id)
        return self._call("follower/enable_from_page", request)

    def disable(self) -> Future[Answer]:
        return self._call("follower/enable", SetBool.Request(data=False))

    def heartbeat(self, page: str) -> None:
        self._later(lambda: self._heartbeats.publish(String(data=page)))

    def _call(self, name: str, request: Any) -> Future[Answer]:
        answer: Future[Answer] = Future()

        def answered(call: Any) -> None:
            answer.set_result(Answer(call.result().success, call.result().message))

        def ask() -> None:
            client = self._callers[name]
            if client.service_is_ready():
                client.call_async(request).add_done_callback(answered)
            else:  # never queued: it would act whenever the node came back
                absence = f"nothing serves {self.resolve_service_name(name)}"
                answer.set_result(Answer(False, absence))

        self._later(ask)
        return answer

    def _later(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        self._bell.trigger()

    def _work(self) -> None:
        while not self._jobs.empty():
            self._jobs.get()()

    def _apply(self, rules: OperatorParameters) -> None:
        self.rules = rules

    def _recent(self, name: str) -> Any:
        message, heard = self._heard[name]
        return message if time.monotonic() - heard < SILENCES[name] else None

    def _hear(self, name: str, message: Any) -> None:
        self._heard[name] = message, time.monotonic()
        if name == "tracker":
            self.picture = self._screen.add_status(message, self.rules) or self.picture

    def _on_image(self, message: Any, _: int) -> None:
        self.picture = self._screen.add_image(message, self.rules) or self.picture

    def _watch(self) -> None:
        if not self.viewers:
            self._camera.close()
            self.picture, self._screen, self._camera_fault = None, Screen(), ""
            return
        self._camera.refresh(self.rules.transport)
        self._camera_fault = self._find_camera_fault()
        if self._camera_fault:
            self.picture = None  # a page that opens now must not take it for live

    def _find_camera_fault(self) -> str:
        """Return why no new frame has arrived within CAMERA_SECONDS; empty if one has."""
        timeline, now = self._screen.timeline, time.monotonic()
        if timeline.newest and now - timeline.newest.arrival <= CAMERA_SECONDS:
            return ""
        if now - timeline.heard > CAMERA_SECONDS:
            return self._camera.describe_silence()
        return timeline.note or f"no new image arrives on {self._camera.topic}"
