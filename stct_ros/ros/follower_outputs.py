"""The follower's status, diagnostics and log."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from stct_ros.following.reasons import FollowerState, ReasonCode
from stct_ros.following.supervisor import FollowerSupervisor
from stct_ros.msg import FollowerStatus
from stct_ros.ros.health_messages import create_health_diagnosis, create_health_message

QUEUE_DEPTH = 5
STATUS_PERIOD_SECONDS = 0.2
ROUTINE_CODES = (
    ReasonCode.NONE,
    ReasonCode.NOT_ENABLED,
    ReasonCode.STOP_REQUESTED,
    ReasonCode.TARGET_CHANGED,
)
ERROR_CODES = (ReasonCode.INPUT_FAULT, ReasonCode.CLOCK_MISMATCH, ReasonCode.INTERNAL_ERROR)


class FollowerOutputs:
    def __init__(self, node: Node, supervisor: FollowerSupervisor) -> None:
        self._node, self._supervisor = node, supervisor
        self._status = node.create_publisher(FollowerStatus, "~/status", QUEUE_DEPTH)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE_DEPTH)
        self._published_state: tuple[FollowerState, ReasonCode] | None = None
        self._publish_time = -math.inf

    def publish_status(self) -> None:
        """Publish if the state or the reason code has changed, or the period has passed."""
        supervisor, now = self._supervisor, time.monotonic()
        state, reason = supervisor.state, supervisor.reason
        has_changed = (state, reason.code) != self._published_state
        if not has_changed and now - self._publish_time < STATUS_PERIOD_SECONDS:
            return
        self._published_state, self._publish_time = (state, reason.code), now
        message = FollowerStatus(
            header=self._create_header(),
            enabled=supervisor.enabled,
            state=state.value,
            reason=reason.text,
            reason_code=int(reason.code),
            inputs=[create_health_message(health) for health in supervisor.inputs],
        )
        if measurement := supervisor.range:
            message.range = float(measurement.distance)
            message.range_deviation = float(measurement.deviation)
            message.range_source = measurement.source.value
        self._status.publish(message)
        # Only while the command is zero: a write blocks if the terminal or launch does not read.
        if has_changed and state is FollowerState.OFF:
            self._node.get_logger().info(f"disabled: {reason.text}")

    def publish_diagnostics(self) -> None:
        name = self._node.get_fully_qualified_name().lstrip("/")
        state, reason = self._supervisor.state, self._supervisor.reason
        level = DiagnosticStatus.ERROR if reason.code in ERROR_CODES else DiagnosticStatus.WARN
        summary = DiagnosticStatus(
            level=DiagnosticStatus.OK if reason.code in ROUTINE_CODES else level,
            name=f"{name}: following",
            message=": ".join(filter(None, (state.value, reason.text))),
            hardware_id="none",
            values=[
                KeyValue(key="state", value=state.value),
                KeyValue(key="reason_code", value=reason.code.name),
            ],
        )
        inputs = [create_health_diagnosis(name, health) for health in self._supervisor.inputs]
        message = DiagnosticArray(header=self._create_header(), status=[summary, *inputs])
        self._diagnostics.publish(message)

    def _create_header(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg())
