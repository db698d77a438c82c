"""Reading bags in each storage, and writing detections that other readers open."""

import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
import yaml

from recordings import CAMERA, EPOCH, LAG, PERIOD, SCENE, BagMaker, seconds_of, write_bag
from stct_ros.media.bag_detections import DetectionWriter
from stct_ros.media.bag_storage import ZSTD_MAGIC
from stct_ros.media.frames import Part
from stct_ros.media.replay import plan_replay
from stct_ros.media.sources import open_source
from stct_ros.trackers import Box, Estimate, State


def steps_in(path, **options):
    frames = list(open_source(path, **options).frames)
    steps = [round((it.stamp - seconds_of(0)) * 1e9 / PERIOD) for it in frames]
    np.testing.assert_equal([it.image for it in frames], [SCENE.frame(it) for it in steps])
    return steps


def split_bag(folder, suffix, storage, starts=range(0, 22, 2), metadata=True):
    folder.mkdir()
    for number, start in enumerate(starts):
        part = write_bag(
            folder.with_name(f"part{number}{suffix}"), [start, start + 1], storage=storage
        )
        file = part if part.is_file() else next(part.glob(f"*{suffix}"))
        file.rename(folder / f"run_{number}{suffix}")
    if metadata:
        files = [f"run/run_{it}{suffix}" for it in range(len(starts))]  # as old recorders list them
        content = {"rosbag2_bagfile_information": {"relative_file_paths": files}}
        (folder / "metadata.yaml").write_text(yaml.safe_dump(content))
    return folder


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *((it, mode) for it in ("mcap", "sqlite3") for mode in (None, "file", "message")),
        ("mcap", "storage"),
        *(("ros1", it) for it in (None, "bz2", "lz4")),
    ],
)
def test_each_storage_is_read_as_a_folder_and_as_a_file(tmp_path, storage, compression):
    path = tmp_path / ("run.bag" if storage == "ros1" else "run")
    write_bag(path, range(3), storage=storage, compression=compression)
    for name in (path, *(path.iterdir() if path.is_dir() else ())):
        assert steps_in(name) == [0, 1, 2]
    source = open_source(path)
    assert (source.count, source.fps) == (3, pytest.approx(20, abs=0.001))
    assert next(source.shots).header == (EPOCH, "optical", EPOCH + LAG)


@pytest.mark.parametrize(
    ("suffix", "storage", "metadata"),
    [(".mcap", "mcap", True), (".db3", "sqlite3", False), (".bag", "ros1", False)],
)
def test_a_split_bag_is_read_in_order(tmp_path, suffix, storage, metadata):
    folder = split_bag(tmp_path / "run", suffix, storage, metadata=metadata)
    assert steps_in(folder) == list(range(22))
    assert steps_in(folder, part=Part(0.25, 0.4)) == [5, 6, 7, 8]


def test_separate_recordings_and_missing_parts_are_refused(tmp_path):
    folder = split_bag(tmp_path / "run", ".mcap", "mcap", starts=[0, 2, 1000])
    (folder / "run_1.mcap").rename(tmp_path / "aside")
    with pytest.raises(ValueError, match=r"lacks its files run_1\.mcap"):
        open_source(folder)
    (folder / "metadata.yaml").unlink()
    with pytest.raises(ValueError, match=r"several bags; name one of run_0\.mcap, run_2\.mcap"):
        open_source(folder)
    (tmp_path / "aside").rename(folder / "run_1.mcap")
    with pytest.raises(ValueError, match="not parts of one recording"):
        open_source(folder)


def test_a_bag_without_definitions_whose_metadata_spells_qos_otherwise(tmp_path):
    folder = write_bag(tmp_path / "run", range(2), storage="sqlite3")
    with closing(sqlite3.connect(folder / "run.db3")) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("UPDATE schema SET schema_version = 3")  # Humble's
    text = (folder / "metadata.yaml").read_text()
    assert "offered_qos_profiles: []" in text
    (folder / "metadata.yaml").write_text(text.replace("profiles: []", "profiles: '- depth: 1'"))
    assert steps_in(folder) == [0, 1]


def test_a_part_is_chosen_by_offset_or_by_stamp(tmp_path):
    path = write_bag(tmp_path / "run", topic=f"{CAMERA}/compressed")
    assert steps_in(path, part=Part(0.11)) == [3, 4, 5, 6, 7]
    assert steps_in(path, part=Part(round(seconds_of(2), 6), round(seconds_of(4), 6))) == [2, 3, 4]
    with pytest.raises(ValueError, match=r"which is 0\.4 s long, has no image from 9 s on"):
        open_source(path, part=Part(9))
    with pytest.raises(ValueError, match="after the end"):
        Part(2, 1)


def test_several_image_topics_are_listed_and_empty_ones_ignored(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.connection("/silent", "sensor_msgs/msg/Image")
        bag.image(0, topic="/left")
        bag.image(1, topic="/right/compressed")
    with pytest.raises(ValueError, match=r"--topic: /left \(1\), /right/compressed \(1\)$"):
        open_source(tmp_path / "run")
    with pytest.raises(ValueError, match="holds no image on /silent; it has /left"):
        open_source(tmp_path / "run", topic="/silent")
    assert steps_in(tmp_path / "run", topic="right/compressed") == [1]


def test_a_bag_without_images_is_an_error(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.write("/chatter", 0, bag.new("std_msgs/String", ""))
    with pytest.raises(ValueError, match=r"holds no image; it has /chatter \(1\)"):
        open_source(tmp_path / "run")
    with pytest.raises(ValueError, match="holds no image; it has no messages"):
        open_source(write_bag(tmp_path / "empty", []))


@pytest.mark.parametrize(
    ("name", "storage"), [("run/run.mcap", "mcap"), ("run/run.db3", "sqlite3"), ("run.bag", "ros1")]
)
def test_a_bag_that_was_cut_off_is_named(tmp_path, name, storage):
    write_bag(tmp_path / name.split("/")[0], storage=storage)
    file = tmp_path / name
    file.write_bytes(file.read_bytes()[:500_000])
    with pytest.raises(ValueError, match=f"cannot read the bag {file} .* cut off"):
        steps_in(file)


@pytest.mark.parametrize("data", [b"", b"\0\1\0\0short", b"\0\1\0\0" + b"\xff" * 99, ZSTD_MAGIC])
def test_a_damaged_message_is_named(tmp_path, data):
    with BagMaker(tmp_path / "run") as bag:
        bag.writer.write(bag.connection(CAMERA, "sensor_msgs/msg/Image"), 10**9, data)
    with pytest.raises(ValueError, match=rf"message on {CAMERA} .* at 1\.000000 is damaged"):
        open_source(tmp_path / "run")


def test_images_without_stamps_take_the_recorders_time(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(3, stamped=False)
    assert next(open_source(tmp_path / "run").frames).stamp == (EPOCH + 3 * PERIOD + LAG) / 1e9


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_memory_does_not_grow_with_the_bag(tmp_path, storage):
    def peak(count):
        path = write_bag(
            tmp_path / f"{count}{'.bag' * (storage == 'ros1')}", range(count), storage=storage
        )
        tracemalloc.start()
        assert sum(1 for _ in open_source(path).frames) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < peak(20) + 10 * SCENE.background.nbytes


def write_detections(tmp_path, out, folder):
    states = State.TRACKING, State.UNCERTAIN, State.LOST
    shots = open_source(write_bag(tmp_path / "in", range(3))).shots
    with closing(DetectionWriter(tmp_path / out, folder=folder)) as writer:
        for index, (shot, state) in enumerate(zip(shots, states, strict=True)):
            writer.write(index, shot, Estimate(Box(10, 20, 30, 40), 0.75, state))
    assert sorted(it.name for it in tmp_path.iterdir()) == ["in", out]
    return tmp_path / out


def test_foxgloves_reader_opens_written_detections(tmp_path):
    reader = pytest.importorskip("mcap.reader")
    factory = pytest.importorskip("mcap_ros2.decoder").DecoderFactory()
    with write_detections(tmp_path, "out.mcap", folder=False).open("rb") as file:
        opened = reader.make_reader(file, validate_crcs=True, decoder_factories=[factory])
        found = [(it[1].topic, it[2].log_time, it[3]) for it in opened.iter_decoded_messages()]
    (single,) = [it for topic, _, it in found if topic == "/tracker/detection"]
    arrays = [(time, len(it.detections)) for topic, time, it in found if topic.endswith("s")]
    assert arrays == [(EPOCH + LAG + it * PERIOD, it == 0) for it in range(3)]
    assert (single.bbox.center.position.x, single.bbox.size_y) == (25, 40)
    assert single.results[0].hypothesis.score == 0.75


def test_ros_deserialises_written_detections(tmp_path):
    from rclpy.serialization import deserialize_message  # noqa: PLC0415 - the others need no ROS
    from vision_msgs.msg import Detection2D  # noqa: PLC0415

    path = write_detections(tmp_path, "out.db3", folder=False)
    query = (
        "SELECT data, type_description_hash FROM messages JOIN topics ON topics.id = topic_id "
        "WHERE name = '/tracker/detection'"
    )
    with closing(sqlite3.connect(path)) as database:
        ((data, type_hash),) = database.execute(query)
    message = deserialize_message(data, Detection2D)
    assert divmod(EPOCH, 10**9) == (message.header.stamp.sec, message.header.stamp.nanosec)
    assert (message.header.frame_id, message.bbox.center.position.y) == ("optical", 40)
    assert type_hash.startswith("RIHS01_0d12b69df5c593b3")  # that of vision_msgs 4.1.1


def test_a_folder_has_metadata_and_no_bag_is_overwritten(tmp_path):
    folder = write_detections(tmp_path, "out", folder=True)
    described = yaml.safe_load((folder / "metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    assert (described["relative_file_paths"], described["message_count"]) == (["out.mcap"], 4)
    with pytest.raises(ValueError, match="never overwritten"):
        DetectionWriter(tmp_path / "in/in.mcap", folder=False)


def test_a_replay_starts_shortly_before_the_boxs_frame(tmp_path):
    path = write_bag(tmp_path / "run", range(0, 40, 10))
    plan = plan_replay(path, "130,90,48,48", round(seconds_of(30), 3))
    assert plan == (CAMERA, 0.5, seconds_of(30))
    assert plan_replay(path, "130,90,48,48") == (CAMERA, 0, seconds_of(0))
    with pytest.raises(ValueError, match=f"the nearest has {seconds_of(10):.6f}"):
        plan_replay(path, "130,90,48,48", seconds_of(11))
    with pytest.raises(ValueError, match="outside the 320x240 image"):
        plan_replay(path, "900,90,48,48")
    with pytest.raises(ValueError, match="ROS 1"):
        plan_replay(write_bag(tmp_path / "old.bag", [0], storage="ros1"), "130,90,48,48")
