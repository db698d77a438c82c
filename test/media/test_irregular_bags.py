"""Bags that were cut off, are named as by Lyrical, have irregular stamps or unsupported formats."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from recordings import CAMERA, EPOCH, LAG, PERIOD, BagMaker, seconds_of, write_bag
from stct_ros.media.bag_files import UnsupportedBagError
from stct_ros.media.frames import Part
from stct_ros.media.replay import plan_replay
from stct_ros.media.sources import open_source

STORAGES = {".mcap": "mcap", ".db3": "sqlite3", ".bag": "ros1"}


def write_storage_file(path, steps, **options):
    suffix = next(suffix for suffix in STORAGES if suffix in path.name.lower())
    temporary_path = path.parent.with_name(f"temporary{steps[0]}{suffix}")
    bag = write_bag(temporary_path, steps, storage=STORAGES[suffix], **options)
    path.parent.mkdir(exist_ok=True)
    return (bag if bag.is_file() else next(bag.glob(f"*{suffix}*"))).rename(path)


def read_steps(path, **options):
    shots = open_source(path, **options).shots
    return [(shot.header.recorded - EPOCH - LAG) // PERIOD for shot in shots]


def write_stamped_bag(path, stamp_steps):
    """Write one image per period, whose header has the stamp of `stamp_steps`; None is zero."""
    with BagMaker(path) as bag:
        for step, stamp_step in enumerate(stamp_steps):
            bag.image(step, stamped=stamp_step is not None, stamp_step=stamp_step)
    return path


@pytest.mark.parametrize("suffix", [".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd"])
@pytest.mark.parametrize("size_fraction", [0, 0.0001, 0.5])
def test_incomplete_last_file_is_skipped_with_a_warning(tmp_path, capsys, suffix, size_fraction):
    compression = "file" if suffix.endswith("zstd") else None
    for index in range(3):
        name = f"run_{index}{suffix if index == 2 else suffix.removesuffix('.active')}"
        file = write_storage_file(tmp_path / "run" / name, [index], compression=compression)
    file.write_bytes(file.read_bytes()[: int(size_fraction * file.stat().st_size)])

    assert read_steps(tmp_path / "run") == [0, 1]
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("stct: warning:")
    assert str(file) in warning


def test_damaged_middle_file_is_an_error(tmp_path):
    files = [write_storage_file(tmp_path / f"run/run_{index}.mcap", [index]) for index in range(3)]
    files[1].write_bytes(b"")

    with pytest.raises(ValueError, match=r"run_1\.mcap \(it is empty\)"):
        open_source(tmp_path / "run")


def test_power_loss_during_file_compression_loses_no_complete_file(tmp_path):
    write_storage_file(tmp_path / "run/run_0.mcap.zstd", [0], compression="file")
    write_storage_file(tmp_path / "run/run_1.mcap", [1])
    for name in ("run_1.mcap.zstd", "run_2.mcap", "metadata.yaml"):
        (tmp_path / "run" / name).touch()

    assert read_steps(tmp_path / "run") == [0, 1]
    with pytest.raises(ValueError, match="ros2 bag reindex"):
        plan_replay(tmp_path / "run", "130,90,48,48")


def test_lyrical_file_names_are_ordered_by_their_counter(tmp_path):
    for index in range(12):  # Daylight saving time can end during a recording.
        name = f"{index}_run_7_2027_01_08-10_15_{59 - index}.mcap"
        write_storage_file(tmp_path / "run" / name, [index])

    assert read_steps(tmp_path / "run") == list(range(12))


@pytest.mark.parametrize("name", ["RUN.MCAP", "run #2 100%41?.db3"])
def test_unusual_file_name_is_read(tmp_path, name):
    assert read_steps(write_storage_file(tmp_path / "run" / name, [0, 1])) == [0, 1]


@pytest.mark.parametrize(
    ("stamp_steps", "first", "last", "expected_steps"),
    [
        ([0, 1, 2, 9000, 4, 5, 6, 7], 1, 5, [1, 2, 3, 4, 5]),
        ([0, 9000, 2, 3, 4, 5, 6, 7], 3, 5, [3, 4, 5]),
        ([9000, 1, 2, 3, 4, 5, 6, 7], 3, 5, [3, 4, 5]),
        ([0, 1, 2, -9000, 4, 5, -9000, 7], 1, 4, [1, 2, 3, 4]),
        ([0, 1, 2, 5, 3, 4, 6, 7], 1, 4, [1, 2, 4, 5]),
        ([0, 1, 1, 1, 4, 4, 6, 7], 1, 4, [1, 2, 3, 4, 5]),
        ([-900, -899, None, -897, -896, -895], -899, -896, [1, 2, 3, 4]),
        ([0, 1, 2, 500, 501, 502, 503], 2, 501, [2, 3, 4]),
    ],
)
def test_stamp_range_selects_every_contained_frame(
    tmp_path, stamp_steps, first, last, expected_steps
):
    bag = write_stamped_bag(tmp_path / "run", stamp_steps)

    assert read_steps(bag, part=Part(seconds_of(first), seconds_of(last))) == expected_steps
    assert read_steps(bag) == list(range(len(stamp_steps)))


def test_outlier_does_not_change_the_frame_rate(tmp_path):
    bag = write_stamped_bag(tmp_path / "run", [0, 2, 1, 3, 9000])

    assert open_source(bag).fps == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize(
    ("key", "old_value", "new_value"),
    [("storage_identifier", "mcap", "leveldb"), ("compression_format", "zstd", "lz4")],
)
def test_unsupported_format_in_metadata_is_named(tmp_path, key, old_value, new_value):
    bag = write_bag(tmp_path / "run", [0], compression="file")
    (bag / "run.mcap.zstd").rename(bag / "run.other")
    text = (bag / "metadata.yaml").read_text().replace("run.mcap.zstd", "run.other")
    (bag / "metadata.yaml").write_text(text.replace(f"{key}: {old_value}", f"{key}: {new_value}"))

    with pytest.raises(UnsupportedBagError, match=f"{key} {new_value}, which is not supported"):
        open_source(bag)


@pytest.mark.parametrize(
    ("name", "compression", "transform", "expected_name"),
    [
        ("run_1.mcap.gz", None, gzip.compress, "gzip"),
        ("run_1.mcap", None, lambda data: data.replace(b"ros2", b"ros1", 1), "'ros1'"),
        ("run_1.mcap", "storage", lambda data: data.replace(b"zstd", b"brot"), "'brot'"),
        ("run_1.bag", None, lambda data: data.replace(b"V2.0", b"V1.2", 1), "version 102"),
    ],
)
def test_unsupported_last_file_is_named_and_not_skipped(
    tmp_path, name, compression, transform, expected_name
):
    write_storage_file(tmp_path / "run/run_0.mcap", [0])
    file = write_storage_file(tmp_path / "run" / name, [1], compression=compression)
    file.write_bytes(transform(file.read_bytes()))

    with pytest.raises(UnsupportedBagError, match=expected_name) as error:
        read_steps(tmp_path / "run")
    assert "cut off" not in str(error.value)


def test_unsupported_serialization_is_named(tmp_path):
    file = write_storage_file(tmp_path / "run/run.db3", [0])
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE topics SET serialization_format = 'protobuf'")

    with pytest.raises(UnsupportedBagError, match=f"{CAMERA} .* serialization format protobuf"):
        open_source(file)


@pytest.mark.parametrize(
    "text", ["a: [1\n\tb", "[]", "rosbag2_bagfile_information: {relative_file_paths: 3}"]
)
def test_invalid_metadata_gives_a_one_line_message(tmp_path, text):
    bag = write_bag(tmp_path / "run", [0])
    (bag / "metadata.yaml").write_text(text)

    with pytest.raises(ValueError, match=r"metadata\.yaml is damaged \(.*\); the bag can be read"):
        open_source(bag)
