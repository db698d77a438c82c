"""Checks one target's ranges against the box's size and against each other."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stct_ros.following.measurement import RangeMeasurement, RangeSource, TargetObservation
from stct_ros.following.parameters import FollowerParameters
from stct_ros.following.reasons import NO_REASON, FollowerError, Reason, ReasonCode

HISTORY_SECONDS = 1.0
RANGE_HOLD_SECONDS = 0.25  # for which the box's size bridges frames without a range
REFERENCE_SAMPLE_COUNT = 10  # the first ranges, which give the target's physical size
# The measured range over the range by size, at which a conflict begins and ends.
CONFLICT_START_RATIO, CONFLICT_END_RATIO = 1.4, 1.2
CLEARANCE_SIZE_TOLERANCE = 1.1  # the same ratio, above which the size limits the clearance
# A depth may exceed the recent median by this factor and offset, plus the target's travel.
DEPTH_JUMP_FACTOR, DEPTH_JUMP_METERS = 1.3, 0.5
SIZE_JUMP_FACTOR = 1.15  # for a range from the box, which also grows when the target is occluded
# A box that has grown this much over its recent median has merged with something nearer. For this
# long it may shrink back to the target, so the limit for depth applies.
MERGE_GROWTH_FACTOR, MERGE_SECONDS = 1.25, 2.0
MAX_RECEDING_SPEED, MAX_APPROACH_SPEED = 2.0, 3.0  # m/s, of a target; more with a high max_speed
MIN_ROBOT_SPEED = 0.05  # m/s, under which an approach is the target's alone


class RangeEstimate(NamedTuple):
    """`range` is None if the robot may only turn. `reason` names that, or a conflict."""

    range: RangeMeasurement | None
    clearance: float = 0.0  # meters that the robot may still advance before min_range
    reason: Reason = NO_REASON


@dataclass(frozen=True)
class _Sample:
    stamp: float
    slant_range: float
    size: tuple[float, float]
    odometer: float
    source: RangeSource


class RangeEstimator:
    def __init__(self, first_observation: TargetObservation) -> None:
        # The last observation with a valid range, or else the first one.
        self._anchor = replace(first_observation, range=None)
        self._history: deque[_Sample] = deque()
        self._jump_stamp: float | None = None
        self._merge_stamp = -math.inf
        self._physical_sizes: tuple[list[float], list[float]] = ([], [])  # range x width, height
        self._has_size_conflict = False
        self._scale_conflict: Reason | None = None

    @property
    def is_metric(self) -> bool:
        """Whether there has been a range in meters."""
        return self._anchor.range is not None

    def clear_scale_conflict(self) -> None:
        self._scale_conflict = None

    def update(
        self,
        observation: TargetObservation,
        parameters: FollowerParameters,
        odometer: float,
        *,
        reject_jumps: bool,
    ) -> RangeEstimate:
        """Return the range to act on. `odometer` is the commanded forward travel in meters.

        With `reject_jumps`, raises FollowerError if the range grew faster than a target moves.
        """
        missing_reason = _describe_missing_range(observation, parameters)
        if observation.range and observation.range.distance > parameters.range_limit:
            observation = replace(observation, range=None)
        if observation.range and not self.is_metric:
            self._anchor = observation  # earlier samples were not in meters
            self._history.clear()
        if reject_jumps and self._history:
            observation = self._reject_jump(observation, parameters)
        self._jump_stamp = None
        if observation.range:
            self._anchor = observation
        measurement = observation.range or self._extrapolate_range(observation, parameters)
        self._record_sample(observation, measurement, odometer)
        self._scale_conflict = self._scale_conflict or self._find_scale_conflict(parameters)

        is_held = self._is_range_held(observation.stamp)
        if observation.too_close or not (is_held or parameters.follow_by_size):
            return RangeEstimate(None, reason=missing_reason)
        if self._scale_conflict:
            return RangeEstimate(None, reason=self._scale_conflict)
        return self._compare_with_size(observation, measurement, parameters.min_range)

    def _is_range_held(self, stamp: float) -> bool:
        """Return whether the last range is recent enough to bridge a frame at `stamp`."""
        return self.is_metric and abs(stamp - self._anchor.stamp) <= RANGE_HOLD_SECONDS

    def _extrapolate_range(
        self, observation: TargetObservation, parameters: FollowerParameters
    ) -> RangeMeasurement:
        """Scale the last range by the box's growth. Without one, the first size is `distance`."""
        growth = _compute_growth(observation.size, self._anchor.size)
        if last_range := self._anchor.range:
            slant_range = last_range.slant_range / growth
            deviation = slant_range * last_range.deviation / max(last_range.distance, 1e-6)
            return RangeMeasurement.from_slant_range(
                slant_range, deviation, observation.direction, RangeSource.BOX_SIZE
            )
        distance = parameters.distance / growth
        sine = observation.direction[2] / np.linalg.norm(observation.direction)
        return RangeMeasurement(distance, -distance * float(sine), 0.0, RangeSource.BOX_SIZE)

    def _record_sample(
        self, observation: TargetObservation, measurement: RangeMeasurement, odometer: float
    ) -> None:
        stamp, slant_range = observation.stamp, measurement.slant_range
        self._history.append(
            _Sample(stamp, slant_range, observation.size, odometer, measurement.source)
        )
        while abs(stamp - self._history[0].stamp) > HISTORY_SECONDS:
            self._history.popleft()
        for axis, sizes in enumerate(self._physical_sizes):
            is_complete = observation.range and not observation.clipped[axis]
            if is_complete and len(sizes) < REFERENCE_SAMPLE_COUNT:
                sizes.append(slant_range * observation.size[axis])

    def _reject_jump(
        self, observation: TargetObservation, parameters: FollowerParameters
    ) -> TargetObservation:
        """Return `observation`, without its range if only the depth has jumped, and briefly."""
        speed = max(parameters.max_speed, MAX_RECEDING_SPEED)
        # The limit grows while nothing is seen, but not while something else is.
        now = self._jump_stamp or observation.stamp
        samples = np.array(
            [(sample.stamp, sample.slant_range, *sample.size) for sample in self._history]
        )  # (N, 4)
        stamp, recent_range, width, height = np.median(samples, axis=0).tolist()
        limit = DEPTH_JUMP_FACTOR * recent_range + DEPTH_JUMP_METERS + speed * abs(now - stamp)
        growth = _compute_growth(observation.size, (width, height))
        if growth > MERGE_GROWTH_FACTOR:
            self._merge_stamp = now
        has_merged = abs(now - self._merge_stamp) <= MERGE_SECONDS
        range_by_size = recent_range / growth
        measurement = observation.range
        if measurement and measurement.source is RangeSource.DEPTH:
            is_brief = self._is_range_held(observation.stamp)
            is_size_steady = range_by_size < DEPTH_JUMP_FACTOR * recent_range
            if measurement.slant_range > limit and is_size_steady and is_brief:
                return replace(observation, range=None)
        elif (measurement or parameters.follow_by_size) and not has_merged:
            # Medians of three, so that one oversized box does not set the limit.
            padded = np.pad(samples[:, :2], ((2, 0), (0, 0)), mode="edge")
            stamps, ranges = np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0).T
            limit = float(np.min(SIZE_JUMP_FACTOR * ranges + speed * abs(now - stamps)))
            measurement = measurement or self._extrapolate_range(observation, parameters)
        slant_range = measurement.slant_range if measurement else range_by_size
        if slant_range > limit:
            self._jump_stamp = now
            raise FollowerError(
                ReasonCode.RANGE_JUMP,
                f"the range jumped from {recent_range:.1f} m to {slant_range:.1f} m, further away "
                "than the target can be; the box is on something else, or partly occluded",
            )
        return observation

    def _find_scale_conflict(self, parameters: FollowerParameters) -> Reason | None:
        """Detect depth in a wrong unit: it falls steadily, faster than robot and target move.

        Such depth agrees with the box's growth, so only the robot's own speed reveals it.
        """
        samples = [
            (sample.stamp, sample.slant_range, sample.odometer)
            for sample in self._history
            if sample.source is RangeSource.DEPTH
        ]
        if len(samples) < 3 or samples[-1][0] - samples[0][0] < HISTORY_SECONDS / 2:
            return None
        medians = [np.median(third, axis=0) for third in np.array_split(np.array(samples), 3)]
        limit = max(MAX_APPROACH_SPEED, 2 * parameters.max_speed)
        for earlier, later in pairwise(medians):  # a step in the range passes only one of the two
            elapsed_seconds, range_change, travel = (later - earlier).tolist()
            is_driving = travel > MIN_ROBOT_SPEED * elapsed_seconds > 0
            if not (is_driving and -range_change - travel > limit * elapsed_seconds):
                return None
        return Reason(
            ReasonCode.RANGE_CONFLICT,
            f"the depth fell at {-range_change / elapsed_seconds:.1f} m/s while the robot drove "
            f"at {travel / elapsed_seconds:.1f} m/s; check the depth's unit, and enable again",
        )

    def _compare_with_size(
        self, observation: TargetObservation, measurement: RangeMeasurement, min_range: float
    ) -> RangeEstimate:
        """Return the nearer of the measured range and the range by size, if they conflict."""
        # A range from the height agrees with the box's height by construction.
        is_from_height = measurement.source is RangeSource.TARGET_HEIGHT
        ratios = [
            measurement.slant_range * observation.size[axis] / statistics.median(sizes)
            for axis, sizes in enumerate(self._physical_sizes[: 1 if is_from_height else 2])
            if sizes
        ] or [1.0]
        # A clipped side understates the growth.
        ratio = max(ratios) if any(observation.clipped) else statistics.geometric_mean(ratios)
        threshold = CONFLICT_END_RATIO if self._has_size_conflict else CONFLICT_START_RATIO
        self._has_size_conflict = ratio > threshold

        accepted, reason = measurement, NO_REASON
        if self._has_size_conflict:
            accepted = measurement.scale_range(1 / ratio, RangeSource.BOX_SIZE)
            reason = Reason(
                ReasonCode.RANGE_CONFLICT,
                f"the range of {measurement.distance:.1f} m conflicts with the box's size, which "
                f"gives {accepted.distance:.1f} m; the nearer one is used",
            )
        elif is_from_height and ratio > 1:  # an occluded target loses height, but not width
            accepted = measurement.scale_range(1 / ratio, measurement.source)
        nearest_distance = min(
            accepted.distance - accepted.deviation,
            CLEARANCE_SIZE_TOLERANCE * measurement.distance / ratio,
        )
        return RangeEstimate(accepted, nearest_distance - min_range, reason)


def _compute_growth(size: tuple[float, float], earlier_size: tuple[float, float]) -> float:
    """Return the larger side's growth, so that a partly occluded target seems no further away."""
    return max(size[0] / earlier_size[0], size[1] / earlier_size[1])


def _describe_missing_range(
    observation: TargetObservation, parameters: FollowerParameters
) -> Reason:
    if observation.too_close:
        text = "the target is inside the depth sensor's minimum range"
        return Reason(ReasonCode.TOO_CLOSE, text)
    if observation.range and observation.range.distance > parameters.range_limit:
        return Reason(
            ReasonCode.NO_RANGE,
            f"the range of {observation.range.distance:.0f} m from "
            f"{observation.range.source.value} exceeds max_range, {parameters.range_limit:g} m",
        )
    return Reason(
        ReasonCode.NO_RANGE,
        "there is no range in meters, so it only turns; it needs depth that shows the target, "
        "target_height, or follow_by_size",
    )
