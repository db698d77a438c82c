"""The tracker node's bearing, pose and TF frame, and targets from a detector, over DDS."""

import array

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from robot import box_of, stamp_of
from stct_ros.ros.camera import is_matched
from support import overlap


def xyz(it):
    return np.array([it.x, it.y, it.z])


def test_bearing_pose_and_frame(start_robot):
    robot = start_robot("-r", "image:=eye/image_raw", tracker="csrt", depth_wait=1.0)
    bearings = robot.record(Vector3Stamped, "tracker/bearing")
    poses, links = robot.record(PoseStamped, "tracker/pose"), robot.record(TFMessage, "/tf")
    robot.start_camera("eye/image_raw")
    robot.track_still_target()
    robot.wait_for_diagnosis("no bearing: there is no calibrated", lambda _: robot.scene.frame(0))
    assert bearings == []

    # Sent once and kept, beside the image topic.
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    matrix = [200.0, 0.0, 59.5, 0.0, 200.0, 119.5, 0.0, 0.0, 1.0]
    info = robot.node.create_publisher(CameraInfo, "eye/camera_info", latched)
    info.publish(CameraInfo(width=320, height=240, k=matrix))
    robot.film(lambda: bearings, still=True)
    x, y = robot.scene.box(0).centre
    ray = np.array([(x - 60) / 200, (y - 120) / 200, 1])
    assert xyz(bearings[-1].vector) == pytest.approx(ray / np.linalg.norm(ray), abs=0.02)
    assert poses == []

    assert robot.set_parameters(target_frame="target").successful
    unreliable = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
    depths = robot.node.create_publisher(Image, "depth", unreliable)
    robot.wait(lambda: is_matched(robot.node, depths))
    metres = np.full((60, 80), 9.0)
    metres[22:35, 32:45] = 2.5

    def with_depth(values, encoding):
        def picture(step):
            header = Header(stamp=stamp_of(step), frame_id="optical")
            depth = Image(header=header, width=80, height=60, encoding=encoding)
            depth.step, depth.data = values[0].nbytes, array.array("B", values.tobytes())
            depths.publish(depth)
            return robot.scene.frame(0)

        first = robot.step + 2
        robot.film(lambda: any(it.header.stamp == stamp_of(first + 3) for it in bearings), picture)
        return picture

    for values, encoding in (
        ((1000 * metres).astype("u2"), "16UC1"),
        (metres.astype("f4"), "32FC1"),
    ):
        picture = with_depth(values, encoding)
        poses.clear()
        robot.film(lambda: poses, picture)
        assert xyz(poses[0].pose.position) == pytest.approx(2.5 * ray, abs=0.06)

    pose = poses[0]

    def own(messages):
        return [it for it in messages if it.header == pose.header]

    robot.film(lambda: own(robot.detections) and own(it.transforms[0] for it in links), picture)
    inside, link = (
        own(robot.detections)[0].results[0].pose,
        own(it.transforms[0] for it in links)[0],
    )
    assert (pose.header.frame_id, inside.pose) == ("optical", pose.pose)
    assert np.linalg.eigvalsh(np.reshape(inside.covariance, (6, 6))).min() > 0
    assert link.child_frame_id == "target"
    assert (xyz(link.transform.translation) == xyz(pose.pose.position)).all()
    offer = robot.node.get_publishers_info_by_topic(robot.node.resolve_topic_name("tracker/pose"))
    assert offer[0].qos_profile.reliability == ReliabilityPolicy.RELIABLE  # as Nav2 asks

    level = robot.wait_for_diagnosis("depth has stopped", lambda _: robot.scene.frame(0))
    del poses[:], robot.detections[:]
    robot.film(lambda: len(robot.detections) > 3, still=True)
    assert (level, poses) == (DiagnosticStatus.WARN, [])
    assert robot.detections[-1].results[0].pose.pose.position.z == 0


def test_a_detector_starts_tracking_and_does_not_keep_restarting_it(start_robot):
    robot = start_robot(tracker="csrt")
    detector = robot.node.create_publisher(Detection2D, "tracker/target", 5)
    robot.start_camera()
    box, result = robot.scene.box(0), ObjectHypothesisWithPose()
    result.hypothesis.class_id = "face"

    def detecting(frame_id):
        def picture(_):
            header = Header(stamp=robot.status.header.stamp, frame_id=frame_id)
            detection = Detection2D(header=header, results=[result])
            detection.bbox.center.position.x, detection.bbox.center.position.y = box.centre
            detection.bbox.size_x = detection.bbox.size_y = 48.0
            detector.publish(detection)
            return robot.scene.frame(0)

        return picture

    robot.film(lambda: "from the camera 'rear'" in robot.log.read_text(), detecting("rear"))
    assert robot.status.state == "IDLE"
    robot.film(lambda: len(robot.detections) > 10, detecting("optical"))
    assert len({it.id for it in robot.detections}) == 1
    assert robot.status.label == "face"
    assert overlap(box_of(robot.detections[-1]), box) > 0.8

    def detecting_while_covered(step):
        detecting("optical")(step)
        return robot.scene.covered(step)

    robot.film(lambda: robot.status.state == "LOST", detecting_while_covered)
    status_count = len(robot.statuses)
    robot.film(lambda: len(robot.statuses) > status_count + 10, detecting("optical"))
    assert robot.status.target_id == robot.detections[0].id

    assert robot.set_parameters(take_targets="always").successful
    robot.film(lambda: robot.status.target_id != robot.detections[0].id, detecting("optical"))
