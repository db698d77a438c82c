"""Finds what ROS silently ignores in parameter files. It needs no ROS."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from stct_ros.following.parameters import FollowerParameters
from stct_ros.ros.settings import NodeParameters
from stct_ros.trackers import tracker_names
from stct_ros.web.parameters import OperatorParameters

ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Section(NamedTuple):
    """One `ros__parameters` block."""

    path: str
    node_pattern: str
    parameter_names: frozenset[str]

    def matches(self, node_name: str) -> bool:
        """`node_name` is fully qualified. `*` stands for one token, and `**` for any number."""
        wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
        tokens = filter(None, self.node_pattern.split("/"))
        pattern = "".join(wildcards.get(token, f"/{re.escape(token)}") for token in tokens)
        return re.fullmatch(pattern, node_name) is not None


def read_sections(arguments: Sequence[str]) -> list[Section]:
    """Return the sections of each `--params-file` in a command line that rcl has accepted."""
    sections: list[Section] = []
    for path in (value for option, value in pairwise(arguments) if option == "--params-file"):
        with suppress(yaml.YAMLError):  # rcl's parser accepts some files that PyYAML does not
            sections += _find_sections(
                path, "", yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
            )
    return sections


def find_unknown_parameters(
    names: set[str], declared_names: set[str], sections: Sequence[Section]
) -> list[str]:
    """Return those of the overrides `names` that have no effect.

    A section that ends in a wildcard may also hold the parameters of this package's other nodes.
    """
    if names <= declared_names:  # spares the search for installed trackers
        return []
    shared_names = {
        name
        for section in sections
        if section.node_pattern.endswith("*")
        for name in section.parameter_names
    }
    node_names = {*NodeParameters.specs(), *FollowerParameters.specs(), *OperatorParameters.specs()}
    # Only the tracker node loads the trackers, and so checks the names in their groups.
    tracker_groups = set(tracker_names()) - {name.partition(".")[0] for name in declared_names}
    return [
        name
        for name in sorted(names - declared_names)
        if (group := name.partition(".")[0]) not in ROS_PARAMETERS
        and not (name in shared_names and (name in node_names or group in tracker_groups))
    ]


def _find_sections(path: str, node_pattern: str, tree: Any) -> Iterator[Section]:
    for key, value in tree.items() if isinstance(tree, Mapping) else ():
        if key == "ros__parameters":
            yield Section(path, node_pattern, frozenset(_list_names(value)))
        else:
            yield from _find_sections(path, f"{node_pattern}/{key.strip('/')}", value)


def _list_names(tree: Any, prefix: str = "") -> Iterator[str]:
    if not isinstance(tree, Mapping):
        yield prefix.removesuffix(".")
        return
    for key, value in tree.items():
        yield from _list_names(value, f"{prefix}{key}.")
