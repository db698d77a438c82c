"""Starting, spinning and stopping each node. Starting raises ValueError with the reason."""

# ruff: noqa: PLC0415 - each program loads only its own node

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from stct_ros.trackers.memory import reuse_large_blocks

Spin = Callable[[], None]  # runs one callback; the node's timers bound its wait


class NodeRunner(NamedTuple):
    spin_once: Spin
    prepare_suspension: Callable[[], None] | None = None  # runs before Ctrl-Z takes effect


@contextmanager
def tracker_node() -> Iterator[NodeRunner]:
    from stct_ros.ros.tracker_node import TrackerNode

    reuse_large_blocks()
    with _running(TrackerNode) as node:
        if node.settings.node.autostart:
            for transition in (node.trigger_configure, node.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    raise ValueError("the node could not start; the error is above")
        yield NodeRunner(_spinner(node))
        node.on_shutdown(None)


@contextmanager
def follower_node() -> Iterator[NodeRunner]:
    from stct_ros.following.reasons import ReasonCode
    from stct_ros.ros.follower_node import FollowerNode
    from stct_ros.ros.udp_transport import disable_shared_memory

    with _running(FollowerNode, disable_shared_memory) as node:
        on_error = partial(node.stop, ReasonCode.INTERNAL_ERROR, "it met an error; see its log")
        on_suspension = partial(node.stop, ReasonCode.SIGNAL, "its process was suspended")
        yield NodeRunner(_spinner(node, on_error), on_suspension)
        node.stop(ReasonCode.SIGNAL, "it is shutting down")


@contextmanager
def operator_node() -> Iterator[NodeRunner]:
    from stct_ros.ros.operator_node import OperatorNode

    with _running(OperatorNode) as node:
        yield NodeRunner(_spinner(node))


@contextmanager
def empty_node() -> Iterator[NodeRunner]:
    from stct_ros.ros.empty_node import EmptyNode

    with _running(EmptyNode) as node:
        yield NodeRunner(_spinner(node))


@contextmanager
def simulated_base() -> Iterator[NodeRunner]:
    from stct_ros.ros.simulated_base import SimulatedBase

    with _running(SimulatedBase) as node:
        yield NodeRunner(_spinner(node))


@contextmanager
def _running(
    kind: Callable[[], Node],
    configure_transport: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Iterator[Node]:
    with configure_transport():
        try:
            # With rclpy's own handlers, the context would end before the last message is out.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:  # rcl's, for a malformed argument or parameter file
            raise ValueError(re.sub(r", at \S+:\d+", "", str(error))) from error
        node = kind()
    yield node
    node.destroy_node()
    rclpy.shutdown()


def _spinner(node: Node, on_error: Callable[[], None] = lambda: None) -> Spin:
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def spin_once() -> None:
        try:
            executor.spin_once()
        except Exception:  # such as a request for a transition that the state does not have
            on_error()  # first, since logging can block
            node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)

    return spin_once
