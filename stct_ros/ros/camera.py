"""A subscription that follows the camera's transport and QoS."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from stct_ros.ros.inlet import Inlet, Link, is_remapped
from stct_ros.ros.input_monitor import InputMonitor

# The type comes from the publisher, so `image` may also name a compressed topic.
IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
LOSSY_SHARE, LEAST_LOST = 0.2, 3  # of the frames since the last look
ADVICE = "see fastdds_large_images.xml in stct_ros's config folder, or use compressed images"


class Camera:
    """Call `refresh` regularly."""

    def __init__(self, node: Node, on_image: Callable[[Any, int], None]) -> None:
        """`on_image` takes a message, and how many were missed before it."""
        self._node, self._on_image = node, on_image
        self._raw = node.resolve_topic_name("image")
        self._compressed = f"{self._raw}/compressed"
        if is_remapped(node, "image/compressed"):
            self._compressed = node.resolve_topic_name("image/compressed")
        self._inlet = Inlet(node, self._on_message, IMAGE_TYPES)
        self._cameras = 0  # publishers on that topic
        self._last_number: int | None = None
        self._received = self._lost = self._bytes = 0

    @property
    def topic(self) -> str:
        return str(self._inlet.link.topic if self._inlet.link else self._raw)

    @property
    def monitor(self) -> InputMonitor:
        return self._inlet.monitor

    def refresh(self, transport: str) -> None:
        topics = {"raw": [self._raw], "compressed": [self._compressed]}.get(
            transport, [self._raw, self._compressed]
        )
        # Some drivers and bridges publish only once someone listens.
        message_type = CompressedImage if topics[0].endswith("/compressed") else Image
        waiting = Link(topics[0], message_type, ReliabilityPolicy.BEST_EFFORT)
        if self._inlet.refresh(topics, waiting) and (link := self._inlet.link):
            self._last_number = None
            # replay.launch.py waits for this line.
            self._node.get_logger().info(f"reading {link.topic}, {link.reliability.name.lower()}")
        self._cameras = self._node.count_publishers(self.topic)

    def close(self) -> None:
        self._inlet.close()

    def describe_silence(self) -> str:
        """A hint for when no image comes: where we listen, and where images are."""
        own = self._node.resolve_topic_name("~/debug_image")
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if IMAGE_TYPES.keys() & types
            and not topic.startswith(own)
            and self._node.count_publishers(topic)
        ]
        text = f"no images arrive on {self.topic}; image topics: {', '.join(others) or 'none'}"
        link = self._inlet.link
        if self._cameras and link and link.reliability == ReliabilityPolicy.BEST_EFFORT:
            text += f"; it is best effort, so large frames may all be lost in transport: {ADVICE}"
        return text

    def take_losses(self) -> str:
        """A hint if many frames have gone missing since the last call."""
        lost, sent = self._lost, self._lost + self._received
        self._received = self._lost = 0
        if lost < max(LEAST_LOST, LOSSY_SHARE * sent):
            return ""
        size = f"{self._bytes / 1e6:.1f} MB"
        return f"{lost / sent:.0%} of the frames, of {size}, are lost in transport; {ADVICE}"

    def _on_message(self, message: Any, info: dict[str, Any]) -> None:
        # Each publisher numbers its own messages, and not every middleware passes that on.
        number = info.get("publication_sequence_number") if self._cameras == 1 else None
        last, self._last_number = self._last_number, number
        missed = max(number - last - 1, 0) if number and last else 0
        self._received, self._lost = self._received + 1, self._lost + missed
        self._bytes = len(message.data)
        self._on_image(message, missed)


def is_matched(node: Node, camera: Publisher) -> bool:
    """For a camera that must lose no frame: whether the reader has taken on its reliability."""
    readers = node.get_subscriptions_info_by_topic(camera.topic_name)
    return {it.qos_profile.reliability for it in readers} == {camera.qos_profile.reliability}
