"""Reports and images as ROS messages."""

import array
import time
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3, Vector3Stamped
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from stct_ros.following.health import InputHealth
from stct_ros.following.lens import Doubles
from stct_ros.following.place import Position
from stct_ros.msg import TrackerStatus
from stct_ros.ros.health_messages import create_health_message
from stct_ros.ros.reports import Counts, Location, Report
from stct_ros.srv import SetTarget
from stct_ros.trackers import Box, Image, State

JPEG_QUALITY = 80
UNKNOWN_ANGLE = np.pi**2 / 3  # the variance of one that may be anything


def detection(report: Report, header: Header) -> Detection2D | None:
    """None unless the target is seen."""
    estimate, target = report.estimate, report.target
    if estimate is None or target is None or estimate.state is not State.TRACKING:
        return None
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = target.label, estimate.confidence
    if position := report.location.position:
        covariance = np.eye(6) * UNKNOWN_ANGLE
        covariance[:3, :3] = position.covariance
        result.pose.pose, result.pose.covariance = _pose(position), covariance.ravel()
    message = Detection2D(header=header, results=[result], id=target.id)
    box = message.bbox
    box.center.position.x, box.center.position.y = map(float, estimate.box.centre)
    box.size_x, box.size_y = float(estimate.box.width), float(estimate.box.height)
    return message


def target_request(box: Box, stamp: Any) -> SetTarget.Request:
    return SetTarget.Request(stamp=stamp, **dict(zip(Box._fields, map(float, box), strict=True)))


def bearing(ray: Doubles, header: Header) -> Vector3Stamped:
    x, y, z = ray.tolist()
    return Vector3Stamped(header=header, vector=Vector3(x=x, y=y, z=z))


def transform(pose: Pose, header: Header, child: str) -> TransformStamped:
    message, point = TransformStamped(header=header, child_frame_id=child), pose.position
    message.transform.translation = Vector3(x=point.x, y=point.y, z=point.z)
    message.transform.rotation = pose.orientation
    return message


def _pose(position: Position) -> Pose:
    point = Point(**dict(zip("xyz", position.point.tolist(), strict=True)))
    turn = Quaternion(**dict(zip("xyzw", position.orientation, strict=True)))
    return Pose(position=point, orientation=turn)


def status(
    report: Report, counts: Counts, header: Header, inputs: list[InputHealth]
) -> TrackerStatus:
    message = TrackerStatus(
        header=header,
        state=report.state,
        reason=report.reason if report.fault else _joined(report.reason, report.note),
        processed_frames=counts.processed,
        dropped_frames=counts.dropped,
        bad_frames=counts.bad,
        reason_code=int(report.reason_code),
        inputs=[create_health_message(health) for health in inputs],
        range_source=report.location.range_source.value,
        target_height=report.location.target_height,
    )
    if outline := report.location.outline:
        message.corner_rays = outline.corner_rays.ravel()
        message.clipped_edges = outline.clipped_edges
    if target := report.target:
        message.tracker, message.target_id, message.label = target.tracker, target.id, target.label
        box = report.estimate.box if report.estimate else target.box
        message.x, message.y, message.width, message.height = map(float, box)
    if report.estimate:
        message.confidence = report.estimate.confidence
    if report.frame:
        message.latency = time.monotonic() - report.frame.arrival
    return message


def diagnosis(name: str, report: Report, counts: Counts) -> DiagnosticStatus:
    level, text = DiagnosticStatus.OK, report.summary
    if report.fault or report.state == State.LOST.name:
        level = DiagnosticStatus.ERROR if report.fault else DiagnosticStatus.WARN
        text = _joined(text, report.note)
    elif report.note:
        level, text = DiagnosticStatus.WARN, report.note
    values = {"state": report.state} | {f"{key} frames": it for key, it in vars(counts).items()}
    return DiagnosticStatus(
        level=level,
        name=name,
        message=text,
        hardware_id="none",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )


def location_diagnosis(
    name: str, location: Location, inputs: list[InputHealth]
) -> DiagnosticStatus:
    faults = [
        health.message
        for health in inputs
        if health.is_faulty and health.name not in ("image", "target")
    ]
    level = DiagnosticStatus.WARN if location.fault or faults else DiagnosticStatus.OK
    text = "; ".join(filter(None, (location.problem, *faults)))
    text = text or ("bearing and pose" if location.position else "nothing to locate")
    return DiagnosticStatus(level=level, name=name, message=text, hardware_id="none")


def _joined(reason: str, note: str) -> str:
    return reason if note in reason else "; ".join(filter(None, (reason, note)))


def raw_image(image: Image, header: Header) -> ImageMessage:
    height, width = image.shape[:2]
    # rclpy checks `bytes` one element at a time, but takes an array as it is.
    data = array.array("B", image.tobytes())
    return ImageMessage(
        header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=data
    )


def compressed_image(image: Image, header: Header) -> CompressedImage:
    _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
    data = array.array("B", jpeg.tobytes())
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)
