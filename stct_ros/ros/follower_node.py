"""The node `follower`: it passes its inputs to the supervisor, and the commands to `cmd_vel`."""

import math
import time
from functools import partial
from typing import Any

from geometry_msgs.msg import Vector3Stamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2D

from stct_ros.following.control import STOP
from stct_ros.following.health import InputError, InputHealth, InputState
from stct_ros.following.orientation import CameraOrientation
from stct_ros.following.parameters import FollowerParameters
from stct_ros.following.reasons import FollowerError, Reason, ReasonCode
from stct_ros.following.supervisor import FollowerSupervisor
from stct_ros.media.frames import NANOSECONDS, seconds_of
from stct_ros.msg import TrackerStatus
from stct_ros.ros.command_output import CommandOutput
from stct_ros.ros.follower_outputs import FollowerOutputs
from stct_ros.ros.health_messages import parse_health_message
from stct_ros.ros.inlet import TopicInput
from stct_ros.ros.observations import MessageSynchronizer, create_observation
from stct_ros.ros.orientation_input import OrientationInput
from stct_ros.ros.parameters import RosParameters
from stct_ros.srv import EnableFromPage

CONTROL_PERIOD_SECONDS, GRAPH_PERIOD_SECONDS, DIAGNOSTICS_PERIOD_SECONDS = 1 / 30, 0.2, 1.0
TRACKER_TIMEOUT_SECONDS = 2.5  # an idle tracker publishes its status once a second
QUEUE_DEPTH = 5
LOGGED_PARAMETERS = (
    *("vehicle", "stamped", "distance", "min_range", "max_speed", "max_acceleration"),
    *("max_turn_rate", "allow_reverse", "allow_climb", "follow_by_size", "input_timeout"),
)
NO_BEARING = Reason(
    ReasonCode.INPUT_FAULT, "the tracker gives no bearing; it needs camera_info or field_of_view"
)


class FollowerNode(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        parameters = RosParameters(self, FollowerParameters(), self._apply_parameters).settings
        limits = (f"{name}={getattr(parameters, name)}" for name in LOGGED_PARAMETERS)
        self.get_logger().info(f"limits: {', '.join(limits)}")
        self._commands = CommandOutput(self, parameters.base_frame, stamped=parameters.stamped)
        self._supervisor = FollowerSupervisor(
            parameters, self._commands.publish, time.monotonic, self._get_ros_time
        )
        self._outputs = FollowerOutputs(self, self._supervisor)
        self._synchronizer = MessageSynchronizer()
        self._bearing_time = -math.inf
        self._reported_inputs: list[InputHealth] = []  # the tracker's own

        self._tracker = TopicInput(
            self, "tracker", "tracker/status", TrackerStatus, self._on_status
        )
        self._orientation = CameraOrientation()
        self._orientation_input: OrientationInput | None = None
        if (camera_motion := parameters.camera_motion) != "none":
            self._orientation_input = OrientationInput(self, camera_motion, self._orientation)
        on_detection = partial(self._add_frame_message, "detection")
        self.create_subscription(Detection2D, "tracker/detection", on_detection, QUEUE_DEPTH)
        self.create_subscription(Vector3Stamped, "tracker/bearing", self._on_bearing, QUEUE_DEPTH)
        self.create_subscription(String, "~/heartbeat", self._on_heartbeat, QUEUE_DEPTH)
        self.create_service(SetBool, "~/enable", self._on_enable)
        self.create_service(EnableFromPage, "~/enable_from_page", self._on_enable_from_page)
        self._refresh_graph()
        # Not the node's clock: the robot must also stop when simulated time does.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(CONTROL_PERIOD_SECONDS, self._step, clock=clock)
        self.create_timer(GRAPH_PERIOD_SECONDS, self._refresh_graph, clock=clock)
        self.create_timer(
            DIAGNOSTICS_PERIOD_SECONDS, self._outputs.publish_diagnostics, clock=clock
        )

    def stop(self, code: ReasonCode, text: str) -> None:
        """Disable the follower, and wait briefly until the base has the zero command."""
        self._supervisor.disable(code, text)
        self._commands.wait_for_delivery()
        self._outputs.publish_status()

    def _apply_parameters(self, parameters: FollowerParameters) -> None:
        self._supervisor.parameters = parameters

    def _get_ros_time(self) -> float:
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def _step(self) -> None:
        self._update_inputs()
        self._supervisor.step()
        self._outputs.publish_status()

    def _refresh_graph(self) -> None:
        self._base_health = self._commands.query_health()
        self._tracker.refresh()
        if self._orientation_input:
            self._orientation_input.refresh()

    def _update_inputs(self) -> None:
        parameters = self._supervisor.parameters
        tracker_health = self._tracker.get_health(TRACKER_TIMEOUT_SECONDS)
        reported_inputs = [] if tracker_health.is_faulty else self._reported_inputs
        inputs = [*reported_inputs, tracker_health, self._base_health]
        if self._orientation_input:
            inputs.append(self._orientation_input.get_health(parameters, parameters.input_timeout))
        self._supervisor.set_inputs(inputs)

    def _on_status(self, status: TrackerStatus) -> None:
        supervisor = self._supervisor
        self._reported_inputs = [parse_health_message(message) for message in status.inputs]
        supervisor.set_target_id(status.target_id)
        if status.state != TrackerStatus.TRACKING:
            text = f"the tracker is {status.state}: {status.reason}"
            supervisor.reject_target(
                Reason(ReasonCode.TARGET_NOT_VISIBLE, text), seconds_of(status)
            )
            return
        if time.monotonic() - self._bearing_time > supervisor.parameters.input_timeout:
            supervisor.reject_target(NO_BEARING)
        self._add_frame_message("status", status)

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        self._bearing_time = time.monotonic()
        self._add_frame_message("bearing", bearing)

    def _add_frame_message(self, field_name: str, message: Any) -> None:
        supervisor, parameters = self._supervisor, self._supervisor.parameters
        messages = self._synchronizer.add_message(field_name, message)
        if not (messages and supervisor.target_id == messages.detection.id != ""):
            return
        try:
            stamp, tolerance = seconds_of(message), parameters.input_timeout
            rotation = self._orientation.get_rotation(parameters, stamp, tolerance)
            observation = create_observation(messages, rotation)
        except InputError as error:
            supervisor.reject_target(Reason(ReasonCode.INPUT_FAULT, str(error)))
        except ValueError as error:
            health = self._tracker.get_health().with_state(InputState.IMPLAUSIBLE, str(error))
            supervisor.reject_target(Reason(ReasonCode.INPUT_FAULT, health.message))
        else:
            supervisor.on_observation(observation)

    def _on_heartbeat(self, page: String) -> None:
        self._supervisor.on_heartbeat(page.data)

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> Any:
        if request.data:
            return self._enable(response)
        if not self._supervisor.enabled:  # the base may still hold a command from before a restart
            self._commands.publish(STOP)
        self._supervisor.disable(ReasonCode.STOP_REQUESTED, "it was told to stop")
        response.success, response.message = True, "disabled"
        return response

    def _on_enable_from_page(self, request: EnableFromPage.Request, response: Any) -> Any:
        page = request.page or "unnamed"  # an empty one would need no heartbeat
        return self._enable(response, page, request.target_id)

    def _enable(self, response: Any, page: str = "", target_id: str = "") -> Any:
        self._refresh_graph()
        self._update_inputs()
        try:
            self._supervisor.enable(page, target_id)
        except FollowerError as error:
            response.message = f"cannot follow: {error}"
        else:
            response.success = True
            response.message = "; ".join(filter(None, ("enabled", self._supervisor.reason.text)))
        return response
