"""The settings as ROS parameters."""

import difflib
import sys
from collections.abc import Callable
from typing import Generic, TypeVar, cast

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter

from stct_ros.ros.parameter_files import find_unknown_parameters, read_sections
from stct_ros.ros.settings import Settings
from stct_ros.trackers.parameters import Parameters, Spec

S = TypeVar("S", bound=Settings | Parameters)
DISCOVERY_SECONDS = 3.0  # after which the nodes that were launched together are in the graph


class RosParameters(Generic[S]):
    """Declares every setting on a node, and validates each change as a set before it applies."""

    def __init__(self, node: Node, defaults: S, apply: Callable[[S], None]) -> None:
        """Raises ValueError for a bad start-up value. `apply` may raise it to refuse a change."""
        self._node, self._apply = node, apply
        specs = defaults.specs()
        # rclpy has no public list of overrides, and ignores misspelt ones without a word.
        overrides = node._parameter_overrides
        self._sections = read_sections(sys.argv)
        for name in find_unknown_parameters(set(overrides), set(specs), self._sections):
            hints = difflib.get_close_matches(name, specs, n=1)
            hint = f"; did you mean {hints[0]}?" if hints else ""
            node.get_logger().warning(f"the parameter {name} does not exist, and is ignored{hint}")
        given = {it: overrides[it].value for it in specs if it in overrides}
        self.settings = cast("S", defaults.changed(given))
        for name, spec in specs.items():
            value = spec.checked(name, given.get(name, spec.default))
            node.declare_parameter(name, value, _descriptor(spec), ignore_override=True)
        self._specs = specs
        node.add_on_set_parameters_callback(self._on_set)
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(DISCOVERY_SECONDS, self._check_sections, clock=clock)

    def _check_sections(self) -> None:
        """Warn of each section that sets this node's parameters, but names no running node."""
        self._timer.cancel()
        running_nodes = [
            f"{namespace.rstrip('/')}/{name}"
            for name, namespace in self._node.get_node_names_and_namespaces()
        ]
        for section in self._sections:
            names = sorted(section.parameter_names & self._specs.keys())
            if names and not any(map(section.matches, running_nodes)):
                self._node.get_logger().warning(
                    f"{section.path} sets {', '.join(names)} for {section.node_pattern}, which "
                    f"matches no running node; this node is {self._node.get_fully_qualified_name()}"
                )

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {it.name: it.value for it in parameters if it.name in self._specs}
        try:
            settings = cast("S", self.settings.changed(values))
            self._apply(settings)
        except Exception as error:  # loading a tracker may fail in any way, as on a full GPU
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        # rclpy stores this list's elements, so an integer for a float becomes a float here.
        for index, parameter in enumerate(parameters):
            if spec := self._specs.get(parameter.name):
                value = spec.checked(parameter.name, parameter.value)
                parameters[index] = Parameter(parameter.name, value=value)
                self._node.describe_parameter(parameter.name).type = parameters[index].type_.value
        return SetParametersResult(successful=True)


def _descriptor(spec: Spec) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=spec.description, read_only=spec.fixed)
    # rclpy would otherwise refuse `ros2 param set /follower max_speed 0`, which is an integer.
    descriptor.dynamic_typing = isinstance(spec.default, float)
    notes = [f"One of {', '.join(spec.choices)}."] if spec.choices else []
    if not spec.live and not descriptor.read_only:
        notes.append("A change applies from the next target.")
    descriptor.additional_constraints = " ".join(notes)
    if spec.limits and isinstance(spec.default, float):
        low, high = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif spec.limits:
        low, high = map(int, spec.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
