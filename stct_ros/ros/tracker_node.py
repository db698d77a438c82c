"""The node `tracker`: lifecycle, services and timers around the pipeline."""

import time
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import Trigger

from stct_ros.following.health import InputHealth, InputState
from stct_ros.media.detections import parse_detection_box
from stct_ros.media.frames import NANOSECONDS, nanoseconds
from stct_ros.ros.camera import Camera
from stct_ros.ros.frames import STAMP_SLACK
from stct_ros.ros.keeper import Keeper
from stct_ros.ros.locator import Locator
from stct_ros.ros.outputs import Outputs
from stct_ros.ros.parameters import RosParameters
from stct_ros.ros.pipeline import Pipeline
from stct_ros.ros.reports import IDLE, ReasonCode
from stct_ros.ros.settings import Settings
from stct_ros.ros.side_inputs import SideInputs
from stct_ros.srv import SetTarget
from stct_ros.trackers import Box, State

WATCH_SECONDS = 0.25
DIAGNOSTICS_SECONDS = 1.0
CAMERA_GRACE_SECONDS = 3.0
WORKER_WAIT_SECONDS = 0.5
NOT_ACTIVE = "the node is not active"
TAKING_STATES = {"when_idle": (IDLE,), "when_lost": (IDLE, State.LOST.name)}


class TrackerNode(LifecycleNode):
    """Configuring loads the tracker and advertises; activating reads the camera."""

    def __init__(self) -> None:
        super().__init__("tracker")
        self._outputs: Outputs | None = None
        self._keeper = Keeper()
        self._pipeline: Pipeline | None = None
        self._locator: Locator | None = None
        self._side_inputs: SideInputs | None = None
        self._activated = 0.0
        self._camera = Camera(self, self._on_image)
        self._ros_parameters = RosParameters(self, Settings.defaults(), self._apply)
        self._awaits_initial_frame = bool(self.settings.node.initial_box)
        self.create_service(SetTarget, "~/set_target", self._on_set_target)
        self.create_service(Trigger, "~/clear_target", self._on_clear_target)
        # Not the node's clock: with simulated time it stands still until a bag plays.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(WATCH_SECONDS, self._watch, clock=steady)
        self.create_timer(DIAGNOSTICS_SECONDS, self._diagnose, clock=steady)

    @property
    def settings(self) -> Settings:
        return self._ros_parameters.settings

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            tracker = self._keeper.tracker(self.settings)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(f"cannot load {self.settings.node.tracker}: {error}")
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info(f"{self.settings.node.tracker} is ready on {tracker.device}")
        self._outputs = Outputs(self, self._get_input_health)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._outputs is not None
        outputs = self._outputs
        outputs.target_frame = self.settings.node.target_frame
        self._locator = locator = Locator(self.settings.node, outputs.publish)
        self._side_inputs = SideInputs(self, locator, self._on_detection)
        self._pipeline = Pipeline(
            self.settings, self._keeper, locator.offer, self._warn, outputs.images.wanted
        )
        self._activated = time.monotonic()
        self._watch()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._camera.close()
        if self._side_inputs is not None:
            self._side_inputs.close()
        self._side_inputs = self._locator = None
        if self._pipeline is not None:
            self._pipeline.clear_target(NOT_ACTIVE, ReasonCode.INACTIVE)
            self._pipeline.close(WORKER_WAIT_SECONDS)
            self._pipeline = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self._keeper.drop()
        if self._outputs is not None:
            self._outputs.close()
            self._outputs = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _apply(self, settings: Settings) -> None:
        if self._outputs is not None and settings.sources != self.settings.sources:
            settings.create_tracker()  # a missing GPU or model file refuses the change
        if self._pipeline and self._locator and self._outputs:
            self._pipeline.configure(settings)
            self._locator.rules = settings.node
            self._outputs.target_frame = settings.node.target_frame

    def _on_image(self, message: Any, missed: int) -> None:
        if self._pipeline is None:
            return
        self._camera.monitor.record_content(message.data)
        if (health := self._get_image_health()).state is InputState.DUPLICATED:
            self._pipeline.reject(health.message)
            return
        self._pipeline.submit(message, missed)
        if self._awaits_initial_frame:
            self._start_initial_target(self._pipeline, nanoseconds(message.header.stamp))

    def _get_image_health(self) -> InputHealth:
        timeout = self.settings.node.image_timeout
        return self._camera.monitor.get_health("image", self._camera.topic, timeout)

    def _get_input_health(self) -> list[InputHealth]:
        """Return the image's entry, and then the others. The worker thread calls it too."""
        pipeline, side_inputs = self._pipeline, self._side_inputs
        if pipeline is None or side_inputs is None:
            return []
        image_health = self._get_image_health().with_error(pipeline.get_decoding_error())
        return [image_health, *side_inputs.get_health()]

    def _start_initial_target(self, pipeline: Pipeline, stamp: int) -> None:
        """Only on its own frame: in any other, the box may hold something else."""
        wanted = round(self.settings.node.initial_stamp * NANOSECONDS)
        if stamp < wanted - STAMP_SLACK:
            return
        self._awaits_initial_frame = False
        try:
            if wanted and stamp > wanted + STAMP_SLACK:
                raise ValueError(
                    f"no image had the stamp {wanted / NANOSECONDS:.6f}; "
                    f"the next has {stamp / NANOSECONDS:.6f}"
                )
            pipeline.set_target(Box.parse(self.settings.node.initial_box), stamp, "")
        except ValueError as error:
            reason = f"initial_box was refused: {error}"
            self.get_logger().error(reason)
            pipeline.clear_target(reason, ReasonCode.TARGET_REFUSED)

    def _on_set_target(
        self, request: SetTarget.Request, response: SetTarget.Response
    ) -> SetTarget.Response:
        box = Box(request.x, request.y, request.width, request.height)
        try:
            if self._pipeline is None:
                raise ValueError(NOT_ACTIVE)
            if not self._pipeline.counts.received:
                raise ValueError(self._camera.describe_silence())
            target = self._pipeline.set_target(box, nanoseconds(request.stamp), request.label)
        except ValueError as error:
            response.message = str(error)
            self.get_logger().warning(f"a target was refused: {error}")
        else:
            self._awaits_initial_frame = False
            response.success, response.message = True, f"target {target.id} starts at {target.box}"
        return response

    def _on_detection(self, detection: Any) -> None:
        """Raises ValueError if the detection is to become the target, but cannot."""
        pipeline, states = self._pipeline, TAKING_STATES.get(self.settings.node.take_targets)
        if pipeline is None or (states and pipeline.latest.state not in states):
            return
        guesses = (it.hypothesis for it in detection.results)
        best = max(guesses, key=lambda it: it.score, default=None)
        label, header = best.class_id if best else "", detection.header
        stamp = nanoseconds(header.stamp)
        pipeline.set_target(parse_detection_box(detection), stamp, label, header.frame_id)
        self._awaits_initial_frame = False

    def _on_clear_target(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._awaits_initial_frame = False
        if self._pipeline is not None:
            self._pipeline.clear_target()
        response.success, response.message = True, "there is no target now"
        return response

    def _watch(self) -> None:
        if self._pipeline and self._locator and self._side_inputs:
            self._camera.refresh(self.settings.node.transport)
            self._side_inputs.refresh(self._camera.topic)
            self._locator.watch()
            self._pipeline.watch()

    def _diagnose(self) -> None:
        pipeline = self._pipeline
        if pipeline is None or self._outputs is None or self._locator is None:
            return
        late = time.monotonic() - self._activated > CAMERA_GRACE_SECONDS
        silent = pipeline.is_silent() if pipeline.counts.received else late
        losses = self._camera.take_losses()
        note = self._camera.describe_silence() if silent else losses
        image_health = self._get_image_health()
        if image_health.state in (InputState.DUPLICATED, InputState.WRONG_TYPE):
            note = image_health.message
        report = pipeline.heartbeat(note)
        if report.note:
            self.get_logger().warning(report.note, throttle_duration_sec=10.0)
        location = self._locator.latest
        faults = [health.message for health in self._get_input_health()[1:] if health.is_faulty]
        if location.fault or (faults and late):
            text = "; ".join(faults) or location.problem
            self.get_logger().warning(text, throttle_duration_sec=10.0)
        self._outputs.diagnose(report, pipeline.counts, location)

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=1.0)
