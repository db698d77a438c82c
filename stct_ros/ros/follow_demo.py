"""One run of the simulated robot behind the real nodes, with a scripted operator."""

import math
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from stct_ros.demo.record import Moment, Record
from stct_ros.demo.story import TARGET_HEIGHT, Story
from stct_ros.demo.vehicles import Vehicle
from stct_ros.demo.world import World
from stct_ros.media.drawing import annotate
from stct_ros.media.frames import nanoseconds
from stct_ros.msg import FollowerStatus, TrackerStatus
from stct_ros.ros.messages import target_request
from stct_ros.ros.processes import Process, node_process
from stct_ros.ros.simulated_drivers import Drivers
from stct_ros.srv import SetTarget
from stct_ros.trackers import Box, Estimate, Image, State
from stct_ros.trackers.parameters import Value

RATE = 15.0  # frames a second
START_SECONDS, AFTER_KILL_SECONDS, RETRY_SECONDS = 120.0, 1.5, 0.3
UNANSWERED = 8  # frames, after which one goes into the video without a box


@dataclass(frozen=True)
class Plan:
    vehicle: Vehicle
    tracker: Mapping[str, Value]  # that node's parameters
    range_from: str  # depth, height or size
    seconds: float = math.inf
    manual: bool = False  # somebody points and enables on the page


def run(
    plan: Plan, seed: int, namespace: str, show: Callable[[Image], None] | None, page: Process
) -> Record:
    """`show` gets each frame with the tracker's box. Only a manual run needs `page` alive."""
    vehicle, story = plan.vehicle, Story(seed, plan.vehicle.rules.distance)
    tracker = {**plan.tracker, "target_height": TARGET_HEIGHT * (plan.range_from == "height")}
    tracker |= {name: getattr(vehicle.rules, name) for name in ("camera_pitch", "camera_motion")}
    follower = asdict(vehicle.rules) | {"follow_by_size": plan.range_from == "size"}
    with ExitStack() as stack:
        base_parameters = {"stamped": vehicle.rules.stamped}
        base = stack.enter_context(
            node_process("simulated_base", namespace, base_parameters, stdout=subprocess.PIPE)
        )
        assert base.stdout is not None
        processes = [
            stack.enter_context(node_process("main", namespace, tracker)),
            stack.enter_context(node_process("follower", namespace, follower)),
            base,
            *[page] * plan.manual,
        ]
        world = stack.enter_context(closing(World(story, vehicle)))
        node = Node("simulator", namespace=namespace)
        stack.callback(node.destroy_node)
        depth = plan.range_from == "depth"
        drivers = Drivers(node, world, base.stdout.fileno(), depth=depth)
        return _Stage(node, drivers, Record(story, vehicle), processes, show).play(plan)


class _Stage:
    def __init__(
        self,
        node: Node,
        drivers: Drivers,
        record: Record,
        processes: list[Process],
        show: Callable[[Image], None] | None,
    ) -> None:
        self._node, self._drivers, self._record = node, drivers, record
        self._processes, self._show = processes, show
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._tracker, self._follower = TrackerStatus(), FollowerStatus()
        node.create_subscription(TrackerStatus, "tracker/status", self._on_tracker, 20)
        node.create_subscription(FollowerStatus, "follower/status", self._on_follower, 20)
        self._began, self._due = math.inf, 0.0  # the story stands still until it has begun
        self._unanswered: dict[int, tuple[Moment, Image]] = {}
        self._shot = Header(), Box(0, 0, 0, 0)

    def play(self, plan: Plan) -> Record:
        record = self._record
        if plan.manual:
            self._wait(lambda: self._follower.enabled, math.inf)
        else:
            self._wait(lambda: bool(self._tracker.header.frame_id), START_SECONDS)
            self._insist(SetTarget, "tracker/set_target", self._pointing)
            self._insist(SetBool, "follower/enable", lambda: SetBool.Request(data=True))
            self._wait(lambda: self._follower.enabled, START_SECONDS)
        self._began = time.monotonic()
        self._wait(lambda: self._seconds() > min(plan.seconds, record.story.seconds), math.inf)
        record.killed = self._seconds()
        self._processes.pop(0).kill()
        self._wait(lambda: self._seconds() > record.killed + AFTER_KILL_SECONDS, math.inf)
        self._drivers.advance()
        record.commands = [(when - self._began, moves) for when, moves in self._drivers.commands]
        self._let_go(0)
        return record

    def _seconds(self) -> float:
        return max(time.monotonic() - self._began, 0.0)

    def _pointing(self) -> Any:
        return target_request(self._shot[1], self._shot[0].stamp)

    def _insist(self, kind: Any, name: str, request: Callable[[], Any]) -> None:
        """The follower, for one, refuses until the target has been learned."""
        client, deadline = self._node.create_client(kind, name), time.monotonic() + START_SECONDS
        self._wait(client.service_is_ready, START_SECONDS)
        while True:
            pause = time.monotonic() + RETRY_SECONDS
            self._wait(lambda: time.monotonic() > pause, math.inf)  # noqa: B023
            call = client.call_async(request())
            self._wait(call.done, START_SECONDS)
            if call.result().success:
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"{name} kept refusing: {call.result().message}")

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if any(it.poll() is not None for it in self._processes):
                raise ChildProcessError("a node has stopped; its error is above")
            if (now := time.monotonic()) > deadline:
                raise TimeoutError(f"the nodes did not answer in {seconds:g} s")
            if now >= self._due:
                # Messages need their turn, however slowly this machine renders.
                self._film()
                self._due = max(now + 1 / RATE, time.monotonic() + 0.3 / RATE)
            self._executor.spin_once(max(self._due - time.monotonic(), 0.0))

    def _film(self) -> None:
        seconds = self._seconds()
        header, image, truth = self._drivers.film(seconds)
        self._shot = header, truth.box
        if seconds:
            self._record.moments.append(moment := Moment(seconds, truth, self._follower.enabled))
            self._unanswered[nanoseconds(header.stamp)] = moment, image
            self._let_go(UNANSWERED)

    def _let_go(self, keep: int) -> None:
        while len(self._unanswered) > keep:
            moment, image = self._unanswered.pop(next(iter(self._unanswered)))
            if self._show:
                dead = moment.seconds > self._record.killed
                label = "following" if moment.enabled else "follower disabled"
                self._show(annotate(image, moment.estimate, "tracker killed" if dead else label))

    def _on_tracker(self, status: TrackerStatus) -> None:
        self._tracker = status
        waiting = self._unanswered.get(nanoseconds(status.header.stamp))
        if waiting and status.state in State.__members__:
            box = Box(status.x, status.y, status.width, status.height)
            waiting[0].estimate = Estimate(box, status.confidence, State[status.state])

    def _on_follower(self, status: FollowerStatus) -> None:
        self._follower = status
