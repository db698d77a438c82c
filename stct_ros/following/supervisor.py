"""Decides whether the robot may move, and sends each command."""

import math
from collections.abc import Callable, Iterable

from stct_ros.following.control import STOP, Aim, Command, steer
from stct_ros.following.freeze_detector import FreezeDetector
from stct_ros.following.health import InputHealth, InputState
from stct_ros.following.measurement import RangeMeasurement, RangeSource, TargetObservation
from stct_ros.following.parameters import FollowerParameters
from stct_ros.following.range_estimator import RangeEstimate, RangeEstimator
from stct_ros.following.reasons import FollowerError, FollowerState, Reason, ReasonCode

MAX_STEP_SECONDS = 0.1  # a late step allows no larger change of speed
CLOCK_MISMATCH_SECONDS = 10.0  # a larger age indicates different clocks, not latency
# After a timeout, the tracker may need this long to report the input fault that caused it.
FAULT_ATTRIBUTION_SECONDS = 2.0
# In the order in which a fault is reported, so that a cause comes before its effects.
REQUIRED_INPUTS = ("cmd_vel", "image", "tracker", "imu", "gimbal")
NOT_SEEN_YET = Reason(ReasonCode.TARGET_NOT_VISIBLE, "the target has not been seen yet")


class FollowerSupervisor:
    """Calls `send_command` on each step while enabled, and once, with zero, when disabled."""

    def __init__(
        self,
        parameters: FollowerParameters,
        send_command: Callable[[Command], None],
        get_steady_time: Callable[[], float],
        get_ros_time: Callable[[], float],
    ) -> None:
        """Both clocks give seconds. ROS time is that of the stamps, and may pause or jump."""
        self.parameters = parameters
        self.enabled = False
        self.target_id = ""
        self._send_command = send_command
        self._get_steady_time, self._get_ros_time = get_steady_time, get_ros_time
        self._disable_reason = Reason(ReasonCode.NOT_ENABLED, "it has not been enabled")
        self._inputs: dict[str, InputHealth] = {}
        self._freeze_detector = FreezeDetector()
        self._range_estimator: RangeEstimator | None = None
        self._observation: TargetObservation | None = None  # the last accepted one
        self._estimate = RangeEstimate(None)  # of that observation
        self._rejection_reason: Reason | None = NOT_SEEN_YET
        self._rejection_stamp = -math.inf
        self._hold_height: float | None = None  # meters over the target when it was enabled
        self._page = ""
        self._command = STOP
        self._odometer = 0.0  # commanded forward travel, in meters
        # Steady times:
        self._observation_time = self._capture_time = self._step_time = -math.inf
        self._heartbeat_time = self._steering_time = self._timeout_time = -math.inf

    @property
    def state(self) -> FollowerState:
        if not self.enabled:
            return FollowerState.OFF
        if self._find_stop_reason():
            return FollowerState.HALTED
        return FollowerState.DRIVING if self._estimate.range else FollowerState.TURNING

    @property
    def reason(self) -> Reason:
        if not self.enabled:
            return self._disable_reason
        return self._find_stop_reason() or self._estimate.reason

    @property
    def range(self) -> RangeMeasurement | None:
        return None if self._find_observation_fault() else self._estimate.range

    @property
    def inputs(self) -> list[InputHealth]:
        return [self._freeze_detector.annotate_health(health) for health in self._inputs.values()]

    def enable(self, page: str = "", target_id: str = "") -> None:
        """Raises FollowerError unless it could steer now. A `page` must then send heartbeats."""
        if reason := self._find_stop_reason():
            raise FollowerError(*reason)
        if target_id not in ("", self.target_id):
            raise FollowerError(ReasonCode.TARGET_CHANGED, "the target has changed")
        now = self._get_steady_time()
        if not self.enabled and self._range_estimator:
            self._range_estimator.clear_scale_conflict()
            self._hold_height, self._step_time, self._steering_time = None, now, now
        self.enabled, self._page, self._heartbeat_time = True, page, now
        self._timeout_time = -math.inf

    def disable(self, code: ReasonCode, text: str) -> None:
        if self.enabled:
            self.enabled, self._disable_reason = False, Reason(code, text)
            self._apply_command(STOP)
            self._freeze_detector.reset()

    def on_heartbeat(self, page: str) -> None:
        self._check_timeouts()  # first, since this heartbeat may end a gap that was too long
        if page == self._page:
            self._heartbeat_time = self._get_steady_time()

    def set_inputs(self, inputs: Iterable[InputHealth]) -> None:
        """Of two entries with one name, the later counts."""
        self._inputs = {health.name: health for health in inputs}

    def set_target_id(self, target_id: str) -> None:
        """An empty `target_id` means that there is no target."""
        if target_id != self.target_id:
            text = "there is a new target" if target_id else "the target was dropped"
            self.disable(ReasonCode.TARGET_CHANGED, text)
            self.target_id, self._range_estimator, self._observation = target_id, None, None
            self._rejection_reason, self._rejection_stamp = NOT_SEEN_YET, -math.inf

    def on_observation(self, observation: TargetObservation) -> None:
        self._check_timeouts()
        parameters, previous = self.parameters, self._observation
        if 0 <= self._rejection_stamp - observation.stamp <= parameters.input_timeout:
            return  # a later frame has already been reported without the target
        age = self._get_ros_time() - observation.stamp
        try:
            validate_observation_age(age, parameters.input_timeout)
            if previous and observation.stamp == previous.stamp:
                return
            # As after a system suspend, during which the steady clock pauses.
            if previous and abs(observation.stamp - previous.stamp) > parameters.target_timeout:
                self.disable(ReasonCode.CLOCK_MISMATCH, "time has jumped")
            self._range_estimator = self._range_estimator or RangeEstimator(observation)
            was_metric = self._range_estimator.is_metric
            estimate = self._range_estimator.update(
                observation, parameters, self._odometer, reject_jumps=self.enabled
            )
        except FollowerError as error:
            self.reject_target(error.reason)
            return
        if self._range_estimator.is_metric and not was_metric:
            self._hold_height = None
        self._observation, self._estimate, self._rejection_reason = observation, estimate, None
        self._observation_time = self._get_steady_time()
        self._capture_time = self._observation_time - max(age, 0.0)

    def reject_target(self, reason: Reason, stamp: float = -math.inf) -> None:
        """Stop at once: as of the frame with `stamp`, the target must not be acted on."""
        observation = self._observation
        if observation and 0 < observation.stamp - stamp <= self.parameters.input_timeout:
            return  # it has been seen since
        self._rejection_reason, self._rejection_stamp = reason, stamp
        if self.enabled and self._command != STOP:
            self._apply_command(STOP)

    def step(self) -> None:
        """Send one command if enabled. Call it at the control rate."""
        self._check_timeouts()
        now = self._get_steady_time()
        duration, self._step_time = min(now - self._step_time, MAX_STEP_SECONDS), now
        if not self.enabled:
            self._attribute_timeout(now)
            return
        self._freeze_detector.update(
            self._inputs.values(), self._capture_time, now, self.parameters.input_timeout
        )
        if self._find_stop_reason() or self._observation is None:
            self._apply_command(STOP)
            return
        self._apply_command(self._compute_command(self._observation, duration))
        self._steering_time = now
        self._odometer += self._command.forward * duration
        self._freeze_detector.record_command(self._command, duration, now)

    def _compute_command(self, observation: TargetObservation, duration: float) -> Command:
        parameters, measurement = self.parameters, self._estimate.range
        x, y, z = observation.direction
        azimuth, elevation = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
        if measurement is None:
            turn = steer(Aim(azimuth, elevation, 0.0), self._command, duration, parameters).turn
            return Command(turn=turn)
        assert self._range_estimator is not None
        if self._hold_height is None:
            self._hold_height = measurement.height
        uses_parameter = parameters.height and self._range_estimator.is_metric
        desired_height = parameters.height if uses_parameter else self._hold_height
        height_error = desired_height - measurement.height
        distance_error = measurement.distance - parameters.distance
        aim = Aim(azimuth, elevation, distance_error, height_error, self._estimate.clearance)
        return steer(aim, self._command, duration, parameters)

    def _apply_command(self, command: Command) -> None:
        self._command = command
        self._send_command(command)

    def _check_timeouts(self) -> None:
        if not self.enabled:
            return
        now, parameters = self._get_steady_time(), self.parameters
        if self._page and now - self._heartbeat_time > parameters.heartbeat_timeout:
            self.disable(ReasonCode.HEARTBEAT_TIMEOUT, "the page that enabled it has fallen silent")
        elif now - self._observation_time > parameters.target_timeout:
            text = f"it was without the target for {parameters.target_timeout:g} s"
            self.disable(ReasonCode.TARGET_TIMEOUT, text)
        elif now - self._steering_time > parameters.target_timeout:
            # A robot must not start by itself when an input recovers much later.
            if reason := self._find_stop_reason():
                self.disable(*reason)
            return
        if not self.enabled:
            self._timeout_time = now

    def _attribute_timeout(self, now: float) -> None:
        """Replace a recent timeout's reason with the input fault behind it."""
        if now - self._timeout_time < FAULT_ATTRIBUTION_SECONDS:
            fault = self._find_input_fault("image", "imu", "gimbal", "calibration")
            self._disable_reason = fault or self._disable_reason

    def _find_stop_reason(self) -> Reason | None:
        if fault := self._find_input_fault(*REQUIRED_INPUTS):
            return fault
        if fault := self._find_observation_fault():
            # With field_of_view as the fallback, a calibration's fault alone stops nothing.
            is_input_fault = fault.code is ReasonCode.INPUT_FAULT
            return (is_input_fault and self._find_input_fault("calibration")) or fault
        calibration = self._inputs.get("calibration")
        if calibration and calibration.state is InputState.DUPLICATED:
            return self._find_input_fault("calibration")
        # Likewise for depth, while target_height replaces it.
        measurement = self._observation.range if self._observation else None
        if measurement and measurement.source is RangeSource.TARGET_HEIGHT:
            return None
        return self._find_input_fault("depth")

    def _find_input_fault(self, *names: str) -> Reason | None:
        inputs = [self._inputs[name] for name in names if name in self._inputs]
        faults = [health for health in inputs if health.is_faulty] or [
            self._freeze_detector.annotate_health(health)
            for health in inputs
            if self._freeze_detector.is_frozen(health)
        ]
        return Reason(ReasonCode.INPUT_FAULT, faults[0].message) if faults else None

    def _find_observation_fault(self) -> Reason | None:
        if self._rejection_reason or self._observation is None:
            return self._rejection_reason
        timeout = self.parameters.input_timeout
        if self._get_steady_time() - self._observation_time > timeout:
            text = f"the camera or the tracker has fallen silent for input_timeout, {timeout:g} s"
            return Reason(ReasonCode.INPUT_FAULT, text)
        try:
            validate_observation_age(self._get_ros_time() - self._observation.stamp, timeout)
        except FollowerError as error:
            return error.reason
        return None


def validate_observation_age(age: float, input_timeout: float) -> None:
    """Raise a FollowerError unless `age`, in seconds, is within `input_timeout` of zero."""
    if age < -input_timeout or age >= CLOCK_MISMATCH_SECONDS:
        raise FollowerError(
            ReasonCode.CLOCK_MISMATCH,
            f"the images' stamps are not on this node's clock, but differ by {age:.1f} s; "
            "check use_sim_time and the camera",
        )
    if age > input_timeout:
        text = f"the newest image is older than input_timeout, {input_timeout:g} s"
        raise FollowerError(ReasonCode.INPUT_FAULT, text)
