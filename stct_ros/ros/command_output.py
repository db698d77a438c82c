"""The follower's `cmd_vel` publisher, and the health of the base that subscribes to it."""

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Header

from stct_ros.following.control import Command
from stct_ros.following.health import InputHealth, InputState

QUEUE_DEPTH = 5
ACKNOWLEDGMENT_TIMEOUT_SECONDS = 0.3
TYPE_NAMES = {False: "geometry_msgs/msg/Twist", True: "geometry_msgs/msg/TwistStamped"}


class CommandOutput:
    def __init__(self, node: Node, base_frame: str, *, stamped: bool) -> None:
        self._node, self._base_frame, self._stamped = node, base_frame, stamped
        message_type = TwistStamped if stamped else Twist
        self._publisher = node.create_publisher(message_type, "cmd_vel", QUEUE_DEPTH)

    def publish(self, command: Command) -> None:
        message = Twist()
        message.linear.x, message.linear.z = float(command.forward), float(command.climb)
        message.angular.z = float(command.turn)
        if self._stamped:
            header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._base_frame)
            message = TwistStamped(header=header, twist=message)
        self._publisher.publish(message)

    def wait_for_delivery(self) -> None:
        self._publisher.wait_for_all_acked(Duration(seconds=ACKNOWLEDGMENT_TIMEOUT_SECONDS))

    def query_health(self) -> InputHealth:
        """A viewer of the right type must not hide a base of the other, so any such node counts."""
        health = InputHealth("cmd_vel", self._publisher.topic_name)
        types_by_node: dict[str, set[str]] = {}
        for subscriber in self._node.get_subscriptions_info_by_topic(health.topic):
            node_name = f"{subscriber.node_namespace.rstrip('/')}/{subscriber.node_name}"
            types_by_node.setdefault(node_name, set()).add(subscriber.topic_type)
        published_type, other_type = TYPE_NAMES[self._stamped], TYPE_NAMES[not self._stamped]
        for node_name, types in types_by_node.items():
            if other_type in types and published_type not in types:
                return health.with_state(
                    InputState.WRONG_TYPE,
                    f"{node_name} subscribes to {other_type}, not {published_type}; "
                    f"set stamped to {str(not self._stamped).lower()}",
                )
        if not self._publisher.get_subscription_count():
            cause = f"no base subscribes to {published_type} with a compatible QoS"
            return health.with_state(InputState.MISSING, cause)
        return health
