import os
import struct
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from videos import (
    FPS,
    draw_frame,
    encode_video,
    erase_packet,
    read_indices,
    truncate_in_packet,
)

from stct_ros.media import video_source
from stct_ros.media.frames import BadImageError
from stct_ros.media.sources import open_source
from stct_ros.media.video_errors import TruncatedVideoError
from stct_ros.media.writers import VIDEO_FORMATS, VideoWriter
from stct_ros.trackers.device import limit_threads

INDEXED_FORMATS = [
    ("a.mp4", "mpeg4"),
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.webm", "libvpx-vp9"),
    ("a.avi", "mjpeg"),
    ("a.avi", "mpeg4"),
    ("a.avi", "libx264"),
]
STREAM_FORMATS = [("a.ts", "libx264"), ("a.mpg", "mpeg2video"), ("a.h264", "libx264")]


@pytest.fixture(params=[1, 8])
def thread_count(request, monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: request.param)


@pytest.mark.usefixtures("thread_count")
@pytest.mark.parametrize(("name", "codec"), INDEXED_FORMATS + STREAM_FORMATS)
def test_intact_video_yields_every_frame_at_its_time(tmp_path, name, codec):
    path = encode_video(tmp_path / name, codec)

    assert read_indices(open_source(path)) == list(range(30))
    stamps = [shot.stamp for shot in open_source(path).shots]
    assert stamps == pytest.approx(np.arange(30) / FPS)


@pytest.mark.usefixtures("thread_count")
@pytest.mark.parametrize("header_bytes", [0, 8])
@pytest.mark.parametrize("packet_index", [10, 14])
@pytest.mark.parametrize(("name", "codec"), INDEXED_FORMATS)
def test_frames_after_damage_keep_their_indices(tmp_path, name, codec, packet_index, header_bytes):
    def limit_cluster_size(container, _stream):
        if name.endswith(("mkv", "webm")):
            container.container_options["cluster_time_limit"] = "100"

    path = encode_video(tmp_path / name, codec, configure=limit_cluster_size)
    errors = []

    source = open_source(erase_packet(path, packet_index, header_bytes), on_damage=errors.append)
    results = read_indices(source)

    assert results[:6] + results[20:] == [*range(6), *range(20, 30)]
    assert errors
    assert [str(error) for error in errors] == [
        str(result) for result in results if isinstance(result, BadImageError)
    ]
    assert str(path) in str(errors[0])


@pytest.mark.usefixtures("thread_count")
def test_damage_near_the_end_costs_one_frame(tmp_path):
    path = erase_packet(encode_video(tmp_path / "a.mp4"), 27)

    results = read_indices(open_source(path))

    assert [isinstance(result, BadImageError) for result in results[26:]] == [0, 1, 0, 0]


def test_lost_transport_stream_packet_keeps_indices(tmp_path):
    path = erase_packet(encode_video(tmp_path / "a.ts", "libx264"), 14, header_bytes=40)

    results = read_indices(open_source(path))

    assert results[20:] == list(range(20, 30))
    assert any(isinstance(result, BadImageError) for result in results)


@pytest.mark.usefixtures("thread_count")
@pytest.mark.parametrize(("name", "codec"), INDEXED_FORMATS)
def test_truncated_video_is_read_and_reported(tmp_path, name, codec):
    path = truncate_in_packet(encode_video(tmp_path / name, codec), 17)

    *results, last_result = read_indices(open_source(path))

    assert results[:13] == list(range(13))
    assert isinstance(last_result, TruncatedVideoError)
    assert "of 30 frames" in str(last_result)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_variable_frame_rate_and_longer_audio_are_not_damage(tmp_path, name):
    ticks = [0, 1, 2, 3, 9, 10, 11, 30, 31, 32]
    path = encode_video(tmp_path / name, ticks=ticks, audio_seconds=3)

    assert read_indices(open_source(path)) == list(range(10))
    stamps = [shot.stamp for shot in open_source(path).shots]
    assert np.diff(stamps[1:]) == pytest.approx(np.diff(ticks[1:]) / FPS, abs=0.002)


def test_frames_that_an_edit_list_hides_are_not_damage(tmp_path):
    path = encode_video(tmp_path / "a.mp4", "libx264", ticks=range(-13, 17))

    assert read_indices(open_source(path)) == list(range(13, 30))


@pytest.mark.parametrize(("cosine", "sine", "turns"), [(0, 1, -1), (-1, 0, 2), (0, -1, 1)])
def test_rotation_metadata_is_applied(tmp_path, cosine, sine, turns):
    path = encode_video(tmp_path / "a.mp4", ticks=range(2))
    stored_image = next(open_source(path).frames).image
    data = bytearray(path.read_bytes())
    matrix = (cosine << 16, sine << 16, 0, -sine << 16, cosine << 16)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, *matrix)
    path.write_bytes(data)

    assert np.array_equal(next(open_source(path).frames).image, np.rot90(stored_image, turns))


def test_colors_match_opencv(tmp_path):
    path = encode_video(tmp_path / "a.mp4", "libx264", ticks=range(2))

    expected = cv2.VideoCapture(str(path)).read()[1].astype(int)

    assert np.abs(next(open_source(path).frames).image - expected).max() <= 2


def test_unsupported_color_space_is_named(tmp_path):
    def set_ycgco(_container, stream):
        stream.codec_context.colorspace = 8

    path = encode_video(tmp_path / "a.mp4", "libx264", range(2), configure=set_ycgco)

    with pytest.raises(ValueError, match=r"a\.mp4 has the pixel format yuv420p in color space 8"):
        list(open_source(path).frames)


def test_metadata_need_not_be_utf8(tmp_path):
    path = encode_video(
        tmp_path / "a.mkv", configure=lambda container, _: container.metadata.update(title="cafe")
    )
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))

    assert read_indices(open_source(path)) == list(range(30))


def test_thread_limit_reaches_the_decoder(tmp_path, monkeypatch):
    thread_counts, decode_video = [], video_source.decode_video
    monkeypatch.setattr(
        video_source,
        "decode_video",
        lambda demuxer, count: thread_counts.append(count) or decode_video(demuxer, count),
    )
    original_count = cv2.getNumThreads()
    try:
        limit_threads(1)
        open_source(encode_video(tmp_path / "a.mp4"))
    finally:
        cv2.setNumThreads(original_count)
    assert thread_counts == [1]


@pytest.mark.parametrize("suffix", VIDEO_FORMATS)
@pytest.mark.parametrize("stem", ["10:15:00", "pipe:1", "a%03d", "-a", os.fsdecode(b"caf\xe9")])
def test_unusual_names_are_written_and_read(tmp_path, monkeypatch, stem, suffix):
    monkeypatch.chdir(tmp_path)
    with closing(VideoWriter(Path(stem + suffix), FPS)) as writer:
        for index in range(3):
            writer.write(draw_frame(index))

    assert [path.name for path in tmp_path.iterdir()] == [stem + suffix]
    assert read_indices(open_source(stem + suffix)) == [0, 1, 2]


@pytest.mark.parametrize("suffix", VIDEO_FORMATS)
@pytest.mark.parametrize("fps", [0.1, 29.97002997, 14.123456789, 1000])
def test_writer_keeps_any_rate_and_size(tmp_path, suffix, fps):
    path = tmp_path / f"a{suffix}"
    with closing(VideoWriter(path, fps)) as writer:
        for index in range(5):
            writer.write(draw_frame(index)[:95, :159])

    frames = list(open_source(path).frames)

    assert [frame.image.shape for frame in frames] == [(95, 159, 3)] * 5
    assert frames[-1].stamp == pytest.approx(4 / fps, abs=0.002)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"PK\x03\x04" + bytes(99), "format is ZIP"), (b"version https://git-lfs", "Git LFS")],
)
def test_other_file_format_is_named(tmp_path, content, reason):
    (tmp_path / "a.mp4").write_bytes(content)

    with pytest.raises(ValueError, match=reason):
        open_source(tmp_path / "a.mp4")


def test_audio_file_is_named(tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as container:
        container.add_stream("pcm_s16le", 8000)
        container.start_encoding()

    with pytest.raises(ValueError, match=r"WAV.*no video stream"):
        open_source(tmp_path / "a.wav")


def test_unsupported_codec_is_not_called_damage(tmp_path):
    path = encode_video(tmp_path / "a.avi", "mjpeg")
    path.write_bytes(path.read_bytes().replace(b"MJPG", b"QQQQ"))

    with pytest.raises(ValueError, match=r"AVI.*codec that FFmpeg cannot decode"):
        open_source(path)


@pytest.fixture(scope="module", params=INDEXED_FORMATS[1:5] + STREAM_FORMATS[:1], ids=str)
def intact_video(request, tmp_path_factory):
    name, codec = request.param
    return encode_video(tmp_path_factory.mktemp("video") / name, codec, range(12))


@settings(max_examples=40)
@given(st.integers(0, 1500) | st.integers(0, 10**6), st.binary(min_size=1, max_size=64))
def test_overwritten_bytes_yield_frames_or_a_value_error(intact_video, offset, replacement):
    data = bytearray(intact_video.read_bytes())
    offset %= len(data)
    data[offset : offset + len(replacement)] = replacement
    path = intact_video.with_stem("damaged")
    path.write_bytes(data)
    try:
        source = open_source(path)
    except ValueError as error:
        assert str(path) in str(error)  # noqa: PT017
        return
    stamps = []
    for shot in source.shots:
        stamps.append(shot.stamp)
        try:
            assert shot.read().shape[2] == 3
        except BadImageError:
            continue
    assert stamps == sorted(set(stamps))
