"""Adds the bearing and the position to reports, on their way out. It needs no ROS."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from stct_ros.following.depth import TooCloseError
from stct_ros.following.health import InputError, InputState
from stct_ros.following.lens import Lens, UncalibratedError, compute_image_size
from stct_ros.following.measurement import NoRangeError, RangeSource
from stct_ros.following.orientation import CameraOrientation
from stct_ros.following.place import Outline, Position
from stct_ros.media.encodings import Depth, decode_depth
from stct_ros.media.frames import seconds_of
from stct_ros.ros.depth_buffer import DepthBuffer
from stct_ros.ros.reports import Counts, Location, Report
from stct_ros.ros.settings import NodeParameters
from stct_ros.trackers import State

KEPT_INFOS = 64  # a region of interest may move with each frame
ORIENTATION_TOLERANCE_SECONDS = 0.3
MAX_DEPTH_TO_HEIGHT_RATIO = 2.0  # of their ranges; beyond it, the depth is of something else
UNCALIBRATED = "there is no calibrated camera_info, and field_of_view is not set"
NO_RANGE = "there is no depth, and target_height is not set"


class Locator:
    """Depth often comes after its image. The report then waits here, and the tracker goes on."""

    def __init__(self, rules: NodeParameters, publish: Callable[[Report, Counts], None]) -> None:
        self.rules = rules
        self.named_rectified = False  # by the image's topic
        self.expects_depth = self.is_depth_duplicated = False
        self.orientation = CameraOrientation()
        self.calibration_error: InputError | None = None
        self.depth_error: InputError | None = None
        self.latest = Location()  # of the last frame in which the target was seen
        self._publish = publish
        self._lock = threading.Lock()
        self._infos: deque[Any] = deque(maxlen=KEPT_INFOS)
        self._depths = DepthBuffer()
        self._waiting: deque[tuple[Report, Counts]] = deque()

    def add_info(self, message: Any) -> None:
        with self._lock:
            self._infos.append(message)

    def has_differing_calibrations(self) -> bool:
        """It takes no lock, since `publish` calls it."""
        infos = self._infos.copy()
        return len({(info.width, info.height, *info.k, *info.d) for info in infos}) > 1

    def add_depth(self, message: Any) -> None:
        with self._lock:
            self._depths.add(message)
            self._release()

    def offer(self, report: Report, counts: Counts) -> None:
        """Only a TRACKING report ever waits, so bad news is never held up."""
        with self._lock:
            if self._waiting and self._waiting[0][0].target is not report.target:
                self._waiting.clear()
            self._waiting.append((report, counts))
            self._release(at_once=report.state != State.TRACKING.name)

    def watch(self) -> None:
        with self._lock:
            self._release()

    def _release(self, *, at_once: bool = False) -> None:
        rules = self.rules
        while self._waiting:
            report, counts = self._waiting[0]
            frame, seen = report.frame, report.state == State.TRACKING.name
            if frame and seen and not at_once:
                due = self._depths.is_due(seconds_of(frame.message), rules.depth_tolerance)
                if due and time.monotonic() - frame.arrival < rules.depth_wait:
                    return
            self._waiting.popleft()
            if seen:
                self.latest = self._locate(report)
                report = replace(report, location=self.latest)
            elif report.target is None:
                self.latest = Location()
                self._check_inputs()
            if frame:
                self._depths.forget_before(seconds_of(frame.message) - rules.depth_tolerance)
            self._publish(report, counts)

    def _check_inputs(self) -> None:
        """Without a target, record the defects that show in the newest messages alone."""
        if self._infos:
            with suppress(ValueError):  # it is kept in calibration_error
                self._create_lens(self._infos[-1], compute_image_size(self._infos[-1]))
        try:
            if self._depths:
                _decode_depth(self._depths.newest)
        except InputError as error:
            self.depth_error = error
        else:
            self.depth_error = None

    def _locate(self, report: Report) -> Location:
        assert report.frame is not None
        assert report.image is not None
        assert report.estimate is not None
        message, size = report.frame.message, (report.image.shape[1], report.image.shape[0])
        matches = (
            info for info in reversed(self._infos) if info.header.stamp == message.header.stamp
        )
        info = next(matches, self._infos[-1] if self._infos else None)
        try:
            if (lens := self._create_lens(info, size)) is None:
                is_requested = bool(self.expects_depth or self._depths or self.rules.target_height)
                problem = f"no bearing: {UNCALIBRATED}"
                return Location(problem=problem, fault=is_requested)
            outline = Outline(lens, report.estimate.box, size)
        except ValueError as error:
            return Location(problem=f"no bearing: {error}", fault=True)
        return self._measure_range(outline, message)

    def _measure_range(self, outline: Outline, image: Any) -> Location:
        """Return the location by depth, or else by the target's height."""
        target_height, problems = self.rules.target_height, []
        by_depth = by_height = None
        if self._depths or self.expects_depth:
            try:
                by_depth = self._measure_by_depth(outline, image)
            except TooCloseError as error:
                return Location(outline, None, f"no pose: {error}", True, RangeSource.TOO_CLOSE)
            except (InputError, NoRangeError) as error:
                problems.append(str(error))
        if target_height:
            try:
                rotation = self.orientation.get_rotation(
                    self.rules, seconds_of(image), ORIENTATION_TOLERANCE_SECONDS
                )
                by_height = outline.by_height(target_height, rotation)
            except (InputError, NoRangeError) as error:
                problems.append(str(error))
        if by_depth and by_height:
            ratio = np.linalg.norm(by_depth.point) / np.linalg.norm(by_height.point)
            if ratio > MAX_DEPTH_TO_HEIGHT_RATIO:
                by_depth = None
                problems.append(f"the depth gives {ratio:.1f} times that range")
        if by_depth:
            return Location(outline, by_depth, range_source=RangeSource.DEPTH)
        if by_height:
            problem = "".join(f"the pose is from target_height: {cause}" for cause in problems)
            source = RangeSource.TARGET_HEIGHT
            return Location(outline, by_height, problem, bool(problems), source, target_height)
        return Location(
            outline, None, f"no pose: {'; '.join(problems) or NO_RANGE}", bool(problems)
        )

    def _create_lens(self, info: Any, size: tuple[int, int]) -> Lens | None:
        """Return None without a calibration or `field_of_view`. Raises ValueError."""
        geometry, field_of_view = self.rules.image_geometry, self.rules.field_of_view
        is_rectified = self.named_rectified if geometry == "auto" else geometry == "rectified"
        lens = fault = None
        try:
            if info is not None:
                lens = Lens.from_info(info, size, is_rectified)
        except UncalibratedError as error:  # no fault once the user has set field_of_view
            fault = None if field_of_view else InputError(InputState.IMPLAUSIBLE, str(error))
        except ValueError as error:
            fault = InputError(InputState.IMPLAUSIBLE, str(error))
            raise
        finally:
            self.calibration_error = fault
        return lens or (Lens.from_view(field_of_view, size) if field_of_view else None)

    def _measure_by_depth(self, outline: Outline, image: Any) -> Position:
        """Raises NoRangeError, or an InputError that is also kept in `depth_error`."""
        if not self._depths:
            raise NoRangeError("no usable depth has arrived")
        if self.is_depth_duplicated:
            raise NoRangeError("several publishers send depth")
        try:
            message = self._depths.nearest(seconds_of(image), self.rules.depth_tolerance)
            frame_ids = message.header.frame_id, image.header.frame_id
            if all(frame_ids) and frame_ids[0] != frame_ids[1]:
                cause = "the depth is in the frame {!r}, so it is not aligned to {!r}"
                raise InputError(InputState.IMPLAUSIBLE, cause.format(*frame_ids))
            position = outline.by_depth(_decode_depth(message))
        except InputError as error:
            self.depth_error = error
            raise
        self.depth_error = None
        return position


def _decode_depth(message: Any) -> Depth:
    try:
        return decode_depth(message)
    except ValueError as error:
        raise InputError(InputState.WRONG_TYPE, str(error)) from error
