"""Bags of the drawn scene, in each storage that robots write."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stct_ros.media.bags import ros2_types
from support import Scene

EPOCH = 1_800_000_000_123_456_789  # nanoseconds
PERIOD = 50_000_000
LAG = 7_000_000  # from the camera's stamp to the recorder's
CAMERA = "/camera/image_raw"
SCENE = Scene()
# vision_msgs as ROS 1 has it, but for fields that are not read.
OLD_VISION = {
    "BoundingBox2D": "geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesisWithPose": "int64 id\nfloat64 score",
    "Detection2D": "Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox",
}


def seconds_of(step):
    return (EPOCH + step * PERIOD) / 1e9


class BagMaker:
    """`storage` is mcap, sqlite3 or ros1. `compression` is a mode of rosbag2, or bz2 or lz4."""

    def __init__(self, path, storage="mcap", compression=None):
        self.old, self.connections = storage == "ros1", {}
        if self.old:
            self.types, self.writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
            for name, text in OLD_VISION.items():
                self.types.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
            if compression:
                self.writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            self.types = ros2_types()
            self.writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression.upper()]
                self.writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def new(self, name, *fields):
        return self.types.types[name.replace("/", "/msg/")](*fields)

    def header(self, step):
        stamp = 0 if step is None else EPOCH + round(step * PERIOD)
        time = self.new("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.new("std_msgs/Header", *[0] * self.old, time, "optical")

    def connection(self, topic, kind):
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.types)
        return self.connections[topic]

    def write(self, topic, step, message):
        kind = message.__msgtype__
        serialise = self.types.serialize_ros1 if self.old else self.types.serialize_cdr
        recorded = EPOCH + step * PERIOD + LAG
        self.writer.write(self.connection(topic, kind), recorded, serialise(message, kind))

    def image(self, step, image=None, topic=CAMERA, stamped=True, stamp_step=None):
        """`image` may be compressed bytes. `stamp_step` replaces `step` in the header."""
        image = SCENE.frame(step) if image is None else image
        header = self.header((step if stamp_step is None else stamp_step) if stamped else None)
        if topic.endswith("compressed"):
            data = image if isinstance(image, bytes) else cv2.imencode(".png", image)[1]
            fields = "sensor_msgs/CompressedImage", header, "png", np.frombuffer(data, np.uint8)
        else:
            height, width = image.shape[:2]
            rgb = image[..., ::-1].flatten()
            fields = "sensor_msgs/Image", header, height, width, "rgb8", 0, 3 * width, rgb
        self.write(topic, step, self.new(*fields))

    def detection(self, topic, step, box, theta=0.0):
        self.write(topic, step, self._detection(step, box, theta))

    def array(self, topic, step, *boxes, delay_steps=0):
        found = [self._detection(step, it) for it in boxes]
        message = self.new("vision_msgs/Detection2DArray", self.header(step), found)
        self.write(topic, step + delay_steps, message)

    def _detection(self, step, box, theta=0.0):
        x, y, width, height = map(float, box)
        centre = x + width / 2, y + height / 2
        if self.old:
            pose = self.new("geometry_msgs/Pose2D", *centre, theta)
        else:
            pose = self.new("vision_msgs/Pose2D", self.new("vision_msgs/Point2D", *centre), theta)
        bbox = self.new("vision_msgs/BoundingBox2D", pose, width, height)
        return self.new(
            "vision_msgs/Detection2D", self.header(step), [], bbox, *[""] * (not self.old)
        )


def write_bag(path, steps=range(8), topic=CAMERA, **options):
    with BagMaker(path, **options) as bag:
        for step in steps:
            bag.write("/chatter", step, bag.new("std_msgs/String", "hello"))
            bag.image(step, topic=topic)
    return path
