"""A real operator node, with one stub node in place of the camera, the tracker and the follower."""

import itertools
import re
import subprocess
import threading
import time

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger
from web.page_driver import IMAGE_SIZE, TIMEOUT_SECONDS

from stct_ros.msg import FollowerStatus, TrackerStatus
from stct_ros.ros.messages import raw_image
from stct_ros.srv import SetTarget

FRAME_PERIOD_SECONDS = 0.1
INDEX_BITS, BIT_PIXELS = 16, 20  # the top rows of each image encode its index, lowest bit first
NAMESPACES = (f"/stub{index}" for index in itertools.count())


class StubRobot:
    """Publishes its attributes periodically on a thread. An attribute of None is not published."""

    def __init__(self, log_path):
        self.reset()
        self.stamps = []  # by image index
        self._log_path, self._is_closed = log_path, False
        self._context = rclpy.Context()
        rclpy.init(context=self._context)
        self._node = node = rclpy.create_node(
            "stub", namespace=next(NAMESPACES), context=self._context
        )
        self.image_topic = node.resolve_topic_name("image")
        self._image_publisher = node.create_publisher(Image, "image", 5)
        self._publishers = {
            "tracker": node.create_publisher(TrackerStatus, "tracker/status", 5),
            "follower": node.create_publisher(FollowerStatus, "follower/status", 5),
            "pose": node.create_publisher(PoseStamped, "tracker/pose", 5),
        }
        self._services = {}
        self._handlers = {
            "tracker/set_target": (SetTarget, self._on_set_target),
            "tracker/clear_target": (Trigger, self._on_clear_target),
            "follower/enable": (SetBool, self._on_enable),
        }
        node.create_timer(FRAME_PERIOD_SECONDS, self._publish_messages)
        self._thread = threading.Thread(target=self._spin_node)
        self._thread.start()
        self.operator = None

    def reset(self):
        self.image = np.full((*IMAGE_SIZE[::-1], 3), 128, np.uint8)
        self.image_fields = {}  # overrides in the image message
        self.tracker = TrackerStatus(state="TRACKING", target_id="1", confidence=0.9)
        self.follower = FollowerStatus(state="OFF", reason="not enabled")
        self.pose = None
        self.absent_services = set()
        self.stop_succeeds = True
        self.target_requests, self.stop_requests = [], []

    def start_operator(self):
        namespace = f"__ns:={self._node.get_namespace()}"
        command = ["operator_node", "--ros-args", "-r", namespace, "-p", "port:=0"]
        with self._log_path.open("w") as log:
            self.operator = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self._log_path.parent
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (match := re.search(r"the page is at (\S+)", self._log_path.read_text())):
            assert time.monotonic() < deadline, self._log_path.read_text()
            time.sleep(0.05)
        self.url = match[1]

    def close(self):
        if self.operator:
            self.operator.kill()
            self.operator.wait()
        self._is_closed = True
        self._thread.join()
        self._node.destroy_node()
        rclpy.shutdown(context=self._context)

    def _spin_node(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self._node)
        while not self._is_closed:
            self._update_services()
            executor.spin_once(FRAME_PERIOD_SECONDS)
        executor.shutdown()

    def _update_services(self):
        for name, (service_type, handler) in self._handlers.items():
            if name in self.absent_services and name in self._services:
                self._node.destroy_service(self._services.pop(name))
            elif name not in self.absent_services and name not in self._services:
                self._services[name] = self._node.create_service(service_type, name, handler)

    def _publish_messages(self):
        for name, publisher in self._publishers.items():
            if (message := getattr(self, name)) is not None:
                publisher.publish(message)
        if (image := self.image) is None:
            return
        image = image.copy()
        bits = len(self.stamps) >> np.arange(INDEX_BITS) & 1
        image[:BIT_PIXELS, : INDEX_BITS * BIT_PIXELS] = 255 * bits.repeat(BIT_PIXELS)[:, None]
        self.stamps.append(self._node.get_clock().now().to_msg())
        message = raw_image(image, Header(stamp=self.stamps[-1], frame_id="optical"))
        for name, value in self.image_fields.items():
            setattr(message, name, value)
        self._image_publisher.publish(message)

    def _on_set_target(self, request, response):
        self.target_requests.append(request)
        response.success = True
        return response

    def _on_clear_target(self, _, response):
        response.success = True
        return response

    def _on_enable(self, request, response):
        self.stop_requests.append(request)
        response.success, response.message = self.stop_succeeds, "<b>stub</b>"
        return response
