"""From pixels to directions in the optical frame: x right, y down, z forward."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]
POLYNOMIAL = ("plumb_bob", "rational_polynomial")
FISHEYE = ("equidistant", "fisheye")  # sensor_msgs' name, and one that drivers also use
MAX_TERMS = 14  # of OpenCV's model, whose first five and eight are ROS's
STEPS, LONGEST_STEP, SETTLED = 40, 0.3, 1e-8
ANGLES = np.linspace(0, math.pi, 2048)
# A calibration is a placeholder if its principal point is this near the sensor's border, as a
# fraction of its size, or if its focal length is under this fraction: 170 degrees as a pinhole.
MIN_PRINCIPAL_POINT_MARGIN, MIN_FOCAL_FRACTION = 0.05, 0.043
MAX_PIXEL_ASPECT = 4.0
BEYOND = "the target is where the calibration's distortion cannot be undone"


class UncalibratedError(ValueError):
    """A `CameraInfo` holds zeros or placeholder values."""


@dataclass(frozen=True, eq=False)
class Lens:
    """For pixels as a box counts them, from the corner of the image that is delivered."""

    matrix: Doubles  # (3, 3)
    distortion: Doubles
    fisheye: bool = False

    @classmethod
    def from_view(cls, degrees: float, size: tuple[int, int]) -> Lens:
        """A pinhole with this field of view across."""
        focal = size[0] / 2 / math.tan(math.radians(degrees) / 2)
        matrix = [[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]]
        return cls(np.array(matrix), np.zeros(0))

    @classmethod
    def from_info(cls, info: Any, size: tuple[int, int], rectified: bool) -> Lens:
        """Of a `sensor_msgs/CameraInfo`. Raises ValueError if it does not describe the image."""
        full = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        distortion = np.trim_zeros(np.array([] if rectified else info.d, float), "b")
        if info.k[0] == 0:
            raise UncalibratedError("camera_info is uncalibrated: K is zero")
        if not (np.isfinite([*full.flat, *distortion]).all() and min(full[0, 0], full[1, 1]) > 0):
            raise ValueError(f"camera_info has no valid {'P' if rectified else 'K and D'}")
        across, down, roi = info.binning_x or 1, info.binning_y or 1, info.roi
        width, height = compute_image_size(info)
        # A driver may round a binned size up.
        if not (0 <= size[0] - width < min(across, 2) and 0 <= size[1] - height < min(down, 2)):
            raise ValueError(
                f"camera_info is for {width:g}x{height:g}, but the image is {size[0]}x{size[1]}"
            )
        _validate_intrinsics(full, (max(info.width, size[0], 1), max(info.height, size[1], 1)))
        model = info.distortion_model.lower()
        fisheye = model in FISHEYE and not rectified
        if len(distortion) > (4 if fisheye else MAX_TERMS if model in POLYNOMIAL else 0):
            raise ValueError(
                f"camera_info's distortion, {model[:40]!r} with {len(info.d)} terms, is not "
                "plumb_bob, rational_polynomial or equidistant"
            )
        # A calibration counts from the first pixel's centre, on the whole sensor.
        shifted = np.array([[1, 0, 0.5 - roi.x_offset], [0, 1, 0.5 - roi.y_offset], [0, 0, 1]])
        matrix = np.diag([1 / across, 1 / down, 1]) @ shifted @ np.vstack([full[:2], [0, 0, 1]])
        return cls(matrix, distortion, fisheye)

    def rays(self, pixels: ArrayLike) -> Doubles:
        """(N, 2) to unit vectors (N, 3). Raises ValueError where the model has folded over."""
        seen = np.linalg.solve(self.matrix[:2, :2], (np.asarray(pixels) - self.matrix[:2, 2]).T).T
        if self.fisheye:
            return _fisheye_rays(seen, self.distortion)
        plane = _undistorted(seen, self.distortion) if len(self.distortion) else seen
        rays = np.column_stack([plane, np.ones(len(plane))])
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def compute_image_size(info: Any) -> tuple[int, int]:
    """Return the width and height of the images that a `CameraInfo` describes, rounded down."""
    width, height = info.roi.width or info.width, info.roi.height or info.height
    return width // (info.binning_x or 1), height // (info.binning_y or 1)


def _validate_intrinsics(matrix: Doubles, sensor_size: tuple[int, int]) -> None:
    """Raise UncalibratedError unless `matrix` (3, 3) can describe a sensor of that size."""
    focal_lengths, principal_point = matrix.diagonal()[:2], matrix[:2, 2]
    if (
        (abs(principal_point / sensor_size - 0.5) > 0.5 - MIN_PRINCIPAL_POINT_MARGIN).any()
        or (focal_lengths / sensor_size < MIN_FOCAL_FRACTION).any()
        or focal_lengths.max() > MAX_PIXEL_ASPECT * focal_lengths.min()
    ):
        raise UncalibratedError(
            "camera_info is uncalibrated: fx={:g}, fy={:g}, cx={:g}, cy={:g} do not fit a {}x{} "
            "sensor".format(*focal_lengths, *principal_point, *sensor_size)
        )


def _undistorted(seen: Doubles, distortion: Doubles) -> Doubles:
    """By Newton's method. cv2.undistortPoints does not say when it has failed to converge."""
    terms, still = np.pad(distortion, (0, MAX_TERMS - len(distortion))), np.zeros(3)
    points = np.tile([0.0, 0.0, 1.0], (len(seen), 1))
    for _ in range(STEPS):
        image, jacobian = cv2.projectPoints(points, still, still, np.eye(3), terms)
        slope = np.asarray(jacobian[:, 3:5], float).reshape(-1, 2, 2)  # by the shift in x and y
        if not (np.linalg.det(slope) > 0).all():
            break
        step = np.linalg.solve(slope, (seen - image.reshape(-1, 2))[..., None])[..., 0]
        length = np.linalg.norm(step, axis=1, keepdims=True)
        if length.max() < SETTLED:
            return points[:, :2]
        points[:, :2] += step / np.maximum(1, length / LONGEST_STEP)
    raise ValueError(BEYOND)


def _fisheye_rays(seen: Doubles, distortion: Doubles) -> Doubles:
    """From a table, since cv2.fisheye ends at 90 degrees from the axis, and lenses do not."""
    radii = ANGLES * np.polyval([*distortion[::-1], 1], ANGLES**2)
    rising = np.r_[True, np.logical_and.accumulate(np.diff(radii) > 0)]
    radius = np.linalg.norm(seen, axis=1)
    if radius.max() > radii[rising][-1]:
        raise ValueError(BEYOND)
    angle = np.interp(radius, radii[rising], ANGLES[rising])
    return np.column_stack([seen * (np.sin(angle) / radius.clip(1e-12))[:, None], np.cos(angle)])
