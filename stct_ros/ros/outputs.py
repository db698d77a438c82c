"""The tracker node's publishers."""

from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, Detection2DArray

from stct_ros.following.health import InputHealth
from stct_ros.msg import TrackerStatus
from stct_ros.ros import messages
from stct_ros.ros.debug_images import DebugImages
from stct_ros.ros.health_messages import create_health_diagnosis
from stct_ros.ros.reports import Counts, Location, Report

DEPTH = 10


class Outputs:
    """All are reliable, which serves reliable and best-effort subscribers alike."""

    def __init__(self, node: Node, get_inputs: Callable[[], list[InputHealth]]) -> None:
        self._node, self._get_inputs = node, get_inputs
        self._detection = node.create_publisher(Detection2D, "~/detection", DEPTH)
        self._detections = node.create_publisher(Detection2DArray, "~/detections", DEPTH)
        self._status = node.create_publisher(TrackerStatus, "~/status", DEPTH)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self._bearing = node.create_publisher(Vector3Stamped, "~/bearing", DEPTH)
        self._pose = node.create_publisher(PoseStamped, "~/pose", DEPTH)
        self._tf = node.create_publisher(TFMessage, "/tf", DEPTH)
        self.target_frame = ""
        self.images = DebugImages(node)
        self._image_header: Header | None = None
        self._logged = ("", "")

    def publish(self, report: Report, counts: Counts) -> None:
        if report.frame:
            self._image_header = report.frame.message.header
        header = self._image_header if report.frame else self._now()
        detection = messages.detection(report, header)
        if detection is not None:
            self._publish_location(report.location, detection)
            self._detection.publish(detection)
        # Also without a frame, so that a consumer of the array hears that the target is gone.
        if self._image_header is not None:
            found = [] if detection is None else [detection]
            self._detections.publish(Detection2DArray(header=self._image_header, detections=found))
        self._status.publish(messages.status(report, counts, header, self._get_inputs()))
        self._log_change(report)
        self.images.offer(report, header)

    def diagnose(self, report: Report, counts: Counts, location: Location) -> None:
        name = self._node.get_fully_qualified_name().lstrip("/")
        inputs = self._get_inputs()
        statuses = [
            messages.diagnosis(f"{name}: tracking", report, counts),
            messages.location_diagnosis(f"{name}: locating", location, inputs),
            *(create_health_diagnosis(name, health) for health in inputs),
        ]
        self._diagnostics.publish(DiagnosticArray(header=self._now(), status=statuses))

    def close(self) -> None:
        self.images.close()
        found = self._detection, self._detections, self._bearing, self._pose, self._tf
        for publisher in (*found, self._status, self._diagnostics):
            self._node.destroy_publisher(publisher)

    def _publish_location(self, location: Location, detection: Detection2D) -> None:
        header, pose = detection.header, detection.results[0].pose.pose
        if location.outline is not None:
            self._bearing.publish(messages.bearing(location.outline.bearing, header))
        if location.position is not None:
            self._pose.publish(PoseStamped(header=header, pose=pose))
            # Every listener would log a transform that has no parent, or is its own.
            if self.target_frame and header.frame_id not in ("", self.target_frame):
                link = messages.transform(pose, header, self.target_frame)
                self._tf.publish(TFMessage(transforms=[link]))

    def _now(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg())

    def _log_change(self, report: Report) -> None:
        now = (report.state, report.target.id if report.target else "")
        if now != self._logged:
            self._logged = now
            self._node.get_logger().info(report.summary)
