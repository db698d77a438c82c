"""Converts status messages to the fields that status.js displays. It only reads attributes."""

import math
from typing import Any

Json = dict[str, Any]


def create_status(tracker: Any, follower: Any, pose: Any) -> Json:
    """Each argument is a recent TrackerStatus, FollowerStatus or PoseStamped, or None."""
    return {
        "tracker": None if tracker is None else _convert_tracker(tracker),
        "follower": None if follower is None else _convert_follower(follower),
        "range": _select_range(tracker, follower, pose),
        "inputs": _merge_inputs(tracker, follower),
    }


def _convert_tracker(tracker: Any) -> Json:
    fields = _get_fields(tracker, "state", "reason", "target_id")
    return fields | {"confidence": _zero_if_not_finite(tracker.confidence)}


def _convert_follower(follower: Any) -> Json:
    timeout_codes = follower.REASON_HEARTBEAT_TIMEOUT, follower.REASON_TARGET_TIMEOUT
    return _get_fields(follower, "enabled", "reason") | {
        # An enabled follower that reports no state must be assumed to move.
        "state": follower.state or (follower.DRIVING if follower.enabled else follower.OFF),
        "timed_out": not follower.enabled and follower.reason_code in timeout_codes,
    }


def _select_range(tracker: Any, follower: Any, pose: Any) -> Json | None:
    """Prefer the follower's level range, which it steers by, to the distance of the pose."""
    if follower is not None and _zero_if_not_finite(follower.range):
        deviation = _zero_if_not_finite(follower.range_deviation)
        return {"meters": follower.range, "deviation": deviation, "source": follower.range_source}
    if tracker is None or tracker.state != tracker.TRACKING:
        return None
    if tracker.range_source == "too_close":
        return {"source": tracker.range_source}
    if pose is None:
        return None
    point = pose.pose.position
    meters = _zero_if_not_finite(math.hypot(point.x, point.y, point.z))
    return {"meters": meters, "source": tracker.range_source} if meters else None


def _merge_inputs(tracker: Any, follower: Any) -> list[Json]:
    """Return one entry for each name. A fault overrides OK; otherwise the follower's counts."""
    inputs: dict[str, Json] = {}
    for status in (tracker, follower):
        for health in () if status is None else status.inputs:
            if health.name not in inputs or health.state != health.OK:
                inputs[health.name] = _get_fields(health, "name", "topic", "state", "message")
    return list(inputs.values())


def _get_fields(message: Any, *names: str) -> Json:
    return {name: getattr(message, name) for name in names}


def _zero_if_not_finite(value: float) -> float:
    """JSON has no NaN or infinity, and the page could not parse an update that contains one."""
    return value if math.isfinite(value) else 0.0
