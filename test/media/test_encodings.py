import json
import os
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameras import camera_fields
from stct_ros.media.encodings import LAYOUTS, decode_compressed, decode_file, decode_raw
from stct_ros.media.tones import eight_bits
from support import Scene

COLOURS = ["bgr", "rgb", "bgra", "rgba", "mono"]
MOSAICS = ["bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
# cv_bridge has no 16-bit mosaics as bgr8, and no YUYV, NV12 or typeless encodings in every version.
CV_BRIDGE_ENCODINGS = [f"{it}{bits}" for it in COLOURS for bits in (8, 16)]
CV_BRIDGE_ENCODINGS += [f"{it}8" for it in MOSAICS] + ["yuv422"]


def message(pixels, encoding, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(
        len(pixels), -1
    )
    rows = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=77)
    if encoding == "nv24":  # a row of chroma is twice as long, and so is its padding
        luma, chroma = np.split(pixels[..., 0], [len(pixels) // 3])
        chroma = np.pad(chroma.reshape(len(luma), -1), ((0, 0), (0, 2 * padding)))
        rows[len(luma) :] = chroma.reshape(2 * len(luma), -1)
    return SimpleNamespace(
        height=int(len(pixels) / LAYOUTS[encoding].rows),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.tobytes(),
    )


def noise(encoding, width=10, height=6):
    layout = LAYOUTS[encoding]
    shape = (int(height * layout.rows), width, layout.channels)
    top = 100 if layout.sample == "i1" else min(256 ** np.dtype(layout.sample).itemsize, 30000)
    return np.random.default_rng(0).integers(0, top, shape).astype(layout.sample)


def cv_bridge_command():
    script = str(Path(__file__).with_name("cv_bridge_reference.py"))
    # A sourced ROS's, which may need the system's NumPy; or Debian's, which is ROS 1's.
    for python, environment in [
        (sys.executable, os.environ),
        ("/usr/bin/python3", os.environ),
        ("/usr/bin/python3", {}),
    ]:
        if Path(python).exists():
            options = {
                "args": [python, script],
                "env": environment,
                "text": True,
                "capture_output": True,
            }
            probe = [vars(message(noise("rgb8"), "rgb8")) | {"data": [0] * 180}]
            if subprocess.run(**options, input=json.dumps(probe), check=False).returncode == 0:
                return options
    return pytest.skip("needs cv_bridge (Debian: python3-cv-bridge and python3-sensor-msgs)")


def test_decoding_equals_cv_bridge():
    messages = [
        message(noise(it), it, big_endian=big)
        for it in CV_BRIDGE_ENCODINGS
        for big in (False, True)
    ]
    request = json.dumps([vars(it) | {"data": list(it.data)} for it in messages])
    answer = subprocess.run(**cv_bridge_command(), input=request, check=True).stdout
    for it, pixels in zip(messages, json.loads(answer), strict=True):
        # cv_bridge's own 8 bits would be the top ones, whichever the camera uses.
        expected = eight_bits(np.array(pixels, LAYOUTS[it.encoding].sample)).tolist()
        image = decode_raw(it)[..., 0] if it.encoding == "mono16" else decode_raw(it)
        assert image.tolist() == expected, (it.encoding, it.is_bigendian)


@pytest.mark.parametrize("mosaic", MOSAICS)
@pytest.mark.parametrize("bits", [8, 16])
def test_a_mosaic_of_one_colour_gives_that_colour(mosaic, bits):
    tile = np.array([{"b": 10, "g": 120, "r": 240}[it] for it in mosaic[-4:]]).reshape(2, 2)
    pixels = (np.tile(tile, (4, 4)) * (257 if bits == 16 else 1)).astype(f"u{bits // 8}")
    (colour,) = np.unique(decode_raw(message(pixels, f"{mosaic}{bits}")).reshape(-1, 3), axis=0)
    assert colour.tolist() == pytest.approx((10, 120, 240), abs=0 if bits == 8 else 15)


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("yuyv", [[[81, 90], [81, 240]]] * 2),
        ("yuv422_yuy2", [[[81, 90], [81, 240]]] * 2),
        ("uyvy", [[[90, 81], [240, 81]]] * 2),
        ("nv12", [[81, 81], [81, 81], [90, 240]]),
        ("nv21", [[81, 81], [81, 81], [240, 90]]),
        ("nv24", [[[81], [81]]] * 2 + [[[90], [240]]] * 4),
    ],
)
def test_yuv_red_is_red(encoding, rows):
    image = decode_raw(message(np.array(rows, np.uint8), encoding))
    assert image.reshape(4, 3).tolist() == [pytest.approx([0, 0, 255], abs=2)] * 4


@given(st.sampled_from(sorted(LAYOUTS)), st.integers(0, 9), st.booleans())
def test_padding_and_byte_order_change_nothing(encoding, padding, big_endian):
    plain = decode_raw(message(noise(encoding), encoding))
    assert (plain.shape, plain.dtype) == ((6, 10, 3), np.uint8)
    assert np.array_equal(
        decode_raw(message(noise(encoding), encoding, padding, big_endian)), plain
    )


@settings(max_examples=1500)
@given(st.sampled_from(sorted(LAYOUTS)), st.integers(0, 8), st.integers(0, 8), st.data())
def test_any_message_decodes_right_or_is_refused(encoding, width, height, choose):
    layout = LAYOUTS[encoding]
    row, rows = width * layout.pixel_bytes, int(height * layout.rows)
    step = choose.draw(st.integers(row, row + 9) | st.integers(0, 300) | st.just(2**32 - 1))
    needed = min(step * rows, 10**4)
    length = choose.draw(st.integers(needed, needed + 9) | st.integers(0, 3000))
    data = np.random.default_rng(length).bytes(length)
    fields = {"width": width, "height": height, "encoding": encoding, "is_bigendian": 0}
    sized = width % layout.multiple[0] == height % layout.multiple[1] == 0
    sized &= min(width, height) >= layout.least_side
    packed = length == step * height == rows * row
    if not (sized and (packed or (step >= row and length >= step * rows))):
        with pytest.raises(ValueError, match=f"a {width}x{height} {encoding} image"):
            decode_raw(SimpleNamespace(step=step, data=data, **fields))
        return
    pitch = row if packed else step
    cuts = [(it * pitch, row) for it in range(height if encoding == "nv24" else rows)]
    if encoding == "nv24":
        cuts += [((height + 2 * it) * pitch, 2 * row) for it in range(height)]
    tight = b"".join(data[start : start + count] for start, count in cuts)
    image = decode_raw(SimpleNamespace(step=step, data=data, **fields))
    assert (image.shape, image.dtype) == ((height, width, 3), np.uint8)
    assert np.array_equal(image, decode_raw(SimpleNamespace(step=row, data=tight, **fields)))


def test_every_picture_that_sensor_msgs_names_is_known():
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    headers = [h for it in prefixes for h in Path(it).glob("include/*/*/image_encodings.hpp")]
    if not headers:
        pytest.skip("needs sensor_msgs' headers")
    names = set(re.findall(r'const char \w+\[\] = "(\w+)"', headers[0].read_text()))
    assert len(names) > 45
    assert names - set(LAYOUTS) == {it for it in names if it.endswith("C2")}


@pytest.mark.parametrize("encoding", [*sorted(LAYOUTS), "RGB8"])
def test_a_picture_comes_through(encoding):
    scene = Scene()
    image = decode_raw(SimpleNamespace(**camera_fields(scene.frame(0), encoding)))
    expected = scene.frame(0)
    if encoding.startswith("mono") or re.search("C1?$", encoding):
        expected = cv2.cvtColor(cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert np.corrcoef(image.ravel(), expected.ravel())[0, 1] > 0.93
    assert image.std() > 0.8 * expected.std()


@pytest.mark.parametrize("encoding", ["nv12", "nv24"])
def test_a_step_that_counts_the_chroma_is_understood(encoding):
    plain = message(noise(encoding), encoding)
    other = SimpleNamespace(**vars(plain) | {"step": len(plain.data) // plain.height})
    assert np.array_equal(decode_raw(other), decode_raw(plain))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"step": 20}, "needs a step of 30"),
        ({"data": bytes(100)}, "needs 180 bytes, not 100"),
        ({"encoding": "32FC2"}, "'32FC2' is not a picture"),
        ({"width": 0}, "too few pixels"),
        ({"encoding": "nv12", "data": bytes(9000)}, "needs 270 bytes, not 9000"),
    ],
)
def test_refusals_name_the_cause(change, reason):
    with pytest.raises(ValueError, match=reason):
        decode_raw(SimpleNamespace(**vars(message(noise("rgb8"), "rgb8")) | change))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_images_decode_whole_or_not_at_all(suffix):
    image = Scene().frame(0)
    data = cv2.imencode(suffix, image)[1].tobytes()
    assert np.abs(decode_compressed(data).astype(int) - image).mean() < 5
    for damaged in (data[: len(data) // 2], b"", b"not an image"):
        with pytest.raises(ValueError, match="not a whole JPEG, PNG"):
            decode_compressed(damaged)


def test_a_jpeg_that_was_cut_off_in_a_larger_buffer_is_refused():
    data = cv2.imencode(".jpg", Scene().frame(0))[1].tobytes()
    assert np.array_equal(decode_compressed(data + bytes(999)), decode_compressed(data))
    with pytest.raises(ValueError, match="not a whole JPEG"):
        decode_compressed(data[: len(data) // 2] + bytes(len(data)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from([".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm"]), st.data())
def test_any_damage_to_a_file_gives_an_image_or_a_reason(suffix, choose):
    data = bytearray(cv2.imencode(suffix, noise("bgr8"))[1])
    for _ in range(choose.draw(st.integers(0, 4))):
        data[choose.draw(st.integers(0, len(data) - 1))] = choose.draw(st.integers(0, 255))
    try:
        image = decode_compressed(data[: choose.draw(st.integers(0, 2 * len(data)))])
    except ValueError as error:
        reason = str(error)
    else:
        assert (image.shape[2:], image.dtype) == ((3,), np.uint8)
        return
    assert re.search("not a whole JPEG|TIFF, but it is truncated|limit", reason)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_a_file_of_16_bits_is_stretched_like_a_raw_image(suffix):
    pixels = Scene().frame(0)[..., 1].astype(np.uint16) * 4
    data, raw = cv2.imencode(suffix, pixels)[1].tobytes(), decode_raw(message(pixels, "mono16"))
    assert np.array_equal(decode_compressed(data), raw)
    assert np.abs(decode_file(data).astype(int) - raw).max() <= 2


def test_a_dim_grey_camera_is_brightened_but_a_benchmarks_file_is_not():
    pixels = Scene().frame(0)[..., 1] // 8
    data, raw = cv2.imencode(".png", pixels)[1].tobytes(), decode_raw(message(pixels, "mono8"))
    assert raw.std() > 4 * pixels.std()
    assert np.array_equal(decode_compressed(data), raw)
    assert np.array_equal(decode_file(data)[..., 0], pixels)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(8193, 8192), (16385, 8), (12000, 12000), (60000, 60000)])
def test_an_image_over_the_limit_is_refused_before_it_is_unpacked(size, monkeypatch):
    png, jpeg = (bytearray(cv2.imencode(it, noise("bgr8"))[1]) for it in (".png", ".jpg"))
    png[16:24] = struct.pack(">II", *size)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, *size[::-1])
    monkeypatch.delattr(cv2, "imdecode")
    for data in (png, jpeg):
        with pytest.raises(ValueError, match="67,108,864 pixels"):
            decode_compressed(data)
    raw = vars(message(noise("mono8"), "mono8")) | {"width": size[0], "height": size[1]}
    with pytest.raises(ValueError, match="67,108,864 pixels"):
        decode_raw(SimpleNamespace(**raw))


def test_8k_is_within_the_limit():
    pixels = np.zeros((4320, 8192), np.uint8)
    assert decode_raw(message(pixels, "mono8")).shape == (4320, 8192, 3)
    assert decode_compressed(cv2.imencode(".jpg", pixels)[1].tobytes()).shape == (4320, 8192, 3)
