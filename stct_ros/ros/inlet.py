"""A subscription that takes on the QoS of whoever publishes."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from stct_ros.following.health import InputHealth
from stct_ros.ros.input_monitor import InputMonitor

QUEUE_DEPTH = 5  # callbacks only store a message, so this fills only while a service runs
GIVES_INFO = hasattr(Subscription, "CallbackType")  # Humble's callbacks get the message alone


class Link(NamedTuple):
    topic: str
    message_type: Any
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class Inlet:
    """A reliable reader hears no best-effort writer, and a best-effort one loses large messages.

    So `refresh` is called regularly, and subscribes anew when the publishers have changed.
    """

    def __init__(
        self,
        node: Node,
        on_message: Callable[[Any, dict[str, Any]], None],
        types: Mapping[str, Any],
        *,
        latched: bool = False,
    ) -> None:
        """With `latched`, it also takes what a publisher has kept for late joiners."""
        self._node, self._on_message, self._types, self._latched = node, on_message, types, latched
        self._subscription: Any = None
        self.link: Link | None = None
        self.monitor = InputMonitor()

    def refresh(self, topics: Sequence[str], otherwise: Link) -> bool:
        """Read the first of `topics` that has a publisher. True if that changed anything.

        `otherwise.topic` must be one of `topics`.
        """
        kept = self.link if self.link and self.link.topic in topics else otherwise
        publishers = {topic: self._node.get_publishers_info_by_topic(topic) for topic in topics}
        link = next(filter(None, starmap(self._offered, publishers.items())), kept)
        self._update_publishers(publishers[link.topic])
        if link == self.link:
            return False
        self._unsubscribe()
        qos = QoSProfile(
            depth=QUEUE_DEPTH, reliability=link.reliability, durability=link.durability
        )
        callback = self._receive if GIVES_INFO else lambda message: self._receive(message, {})
        self._subscription = self._node.create_subscription(
            link.message_type, link.topic, callback, qos
        )
        self.link = link
        return True

    def close(self) -> None:
        self._unsubscribe()
        self.monitor = InputMonitor()

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        if self.monitor.record_message(info.get("publication_sequence_number")) and self.link:
            # Now, so that this message is not trusted.
            self._update_publishers(self._node.get_publishers_info_by_topic(self.link.topic))
        self._on_message(message, info)

    def _update_publishers(self, publishers: list[Any]) -> None:
        publisher_ids = [
            bytes(publisher.endpoint_gid)
            for publisher in publishers
            if publisher.topic_type in self._types
        ]
        other_types = {publisher.topic_type for publisher in publishers} - self._types.keys()
        mismatch = f"its type is {', '.join(sorted(other_types))}, not {' or '.join(self._types)}"
        self.monitor.set_publishers(publisher_ids, mismatch if other_types else "")

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.link = None

    def _offered(self, topic: str, publishers: list[Any]) -> Link | None:
        if not (publishers := [it for it in publishers if it.topic_type in self._types]):
            return None
        link = Link(topic, self._types[publishers[0].topic_type])
        offers = [it.qos_profile for it in publishers]
        if any(it.reliability != ReliabilityPolicy.RELIABLE for it in offers):
            return link._replace(reliability=ReliabilityPolicy.BEST_EFFORT)
        if self._latched and {it.durability for it in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}:
            return link._replace(durability=DurabilityPolicy.TRANSIENT_LOCAL)
        return link


class TopicInput:
    """A named input with one message type. Call `refresh` regularly."""

    def __init__(
        self,
        node: Node,
        name: str,
        topic: str,
        message_type: Any,
        on_message: Callable[[Any], None],
        *,
        latched: bool = False,
    ) -> None:
        type_name = f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"
        self._inlet = Inlet(
            node, lambda message, _: on_message(message), {type_name: message_type}, latched=latched
        )
        self._name, self._message_type = name, message_type
        self._topic, self._is_remapped = node.resolve_topic_name(topic), is_remapped(node, topic)

    @property
    def monitor(self) -> InputMonitor:
        return self._inlet.monitor

    @property
    def is_configured(self) -> bool:
        """Whether the user has remapped the topic, or anything publishes or has published on it."""
        return self._is_remapped or self.monitor.is_advertised or self.monitor.has_received

    def refresh(self, preferred_topic: str = "") -> None:
        """Unless the topic is remapped, `preferred_topic` is tried before it."""
        use_preferred = preferred_topic and not self._is_remapped
        topics = [preferred_topic, self._topic] if use_preferred else [self._topic]
        self._inlet.refresh(topics, Link(topics[0], self._message_type))

    def close(self) -> None:
        self._inlet.close()

    def get_health(self, timeout: float = math.inf) -> InputHealth:
        link = self._inlet.link
        return self.monitor.get_health(self._name, link.topic if link else self._topic, timeout)


def is_remapped(node: Node, topic: str) -> bool:
    return bool(node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True))
