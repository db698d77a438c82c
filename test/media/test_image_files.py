import io
import os
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.media.encodings import decode_compressed, decode_file, decode_message, decode_raw
from stct_ros.media.frame_order import AmbiguousOrderError, sort_frame_files
from stct_ros.media.sources import open_source
from stct_ros.training.photos import PhotoFiles, read_photo
from support import Scene

EXIF_ORIENTATION = 274
IMAGE = Scene().frame(0)


def sort_names(stems):
    return [file.stem for file in sort_frame_files([Path(f"{stem}.png") for stem in stems])]


def encode_with_orientation(pixels, image_format, orientation):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[EXIF_ORIENTATION] = orientation
    PIL.Image.fromarray(pixels).save(file, image_format, exif=exif, quality=95)
    return file.getvalue()


@pytest.mark.parametrize(
    "names",
    [
        "2 10 100",
        "frame.2 frame.10",
        "0.0 0.05 0.1 0.15 0.2 1.0",
        "0 0.25 0.5 0.75 1 1.25",
        "0,05 0,1 0,15",
        "t7.25s t7.5s t7.75s t8.25s",
        "0.033 0.067 0.100 10.000",
        "cam1.2 cam1.9 cam1.10 cam1.11 cam2.1",
        "a1.01 a1.10 a1.99 a1.100",
        "5.50000000 5.100000000 6.0",
        "10.15.59.95 10.16.00.05 10.16.00.1",
        "5_9 5_10 6_1",
        "a B c",
    ],
)
def test_names_are_sorted_by_their_numbers(names):
    assert sort_names(names.split()[::-1]) == names.split()


@pytest.mark.parametrize(
    "names", ["1.5 1.25", "v1.1 v1.3 v1.11 v1.13", "0.05 0.10 0.5", "01 1", "left_1 right_1"]
)
def test_ambiguous_names_are_refused(names):
    with pytest.raises(AmbiguousOrderError, match=r"ambiguous: \S+\.png"):
        sort_names(names.split())


@given(
    st.sampled_from([0, 9, 1800000000]),
    st.sampled_from([4, 5, 8, 10, 15, 20, 25, 29.97, 30, 60]),
    st.integers(3, 70),
    st.sampled_from(["{}", "{:.6f}", "cam0_{}", "{}_rgb"]),
    st.randoms(),
)
def test_decimal_seconds_are_sorted_by_time(start, fps, frame_count, template, rng):
    names = [template.format(round(start + index / fps, 6)) for index in range(frame_count)]

    assert sort_names(rng.sample(names, frame_count)) == names


@given(st.integers(0, 120), st.integers(10, 130), st.sampled_from(["{}", "f.{}", "cam2.{}"]))
def test_counters_are_sorted_by_value(start, frame_count, template):
    names = [template.format(index) for index in range(start, start + frame_count)]

    assert sort_names(names[::-1]) == names


@given(st.sets(st.text("019.,_a", min_size=1, max_size=6), max_size=5))
def test_order_does_not_depend_on_the_listing(names):
    names = sorted(f"x{name}" for name in names)
    try:
        ordered_names = sort_names(names)
    except AmbiguousOrderError:
        return
    assert sort_names(names[::-1]) == ordered_names


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_image_file_is_upright(image_format, orientation):
    if image_format == "WEBP" and cv2.getVersionMajor() < 5:
        pytest.skip("older OpenCV reads no EXIF in WebP")
    data = encode_with_orientation(IMAGE, image_format, orientation)

    expected = np.array(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(data))))[..., ::-1]

    assert np.abs(decode_file(data).astype(int) - expected).mean() < 1


def test_camera_message_is_not_rotated():
    assert decode_compressed(encode_with_orientation(IMAGE, "JPEG", 6)).shape == IMAGE.shape


@pytest.mark.parametrize("has_alpha", [False, True])
def test_training_photo_and_mask_are_upright(tmp_path, has_alpha):
    mask = np.zeros(IMAGE.shape[:2], np.uint8)
    mask[10:50, 20:80] = 255
    files = PhotoFiles(tmp_path / os.fsdecode(b"\xe9.jpg"), tmp_path / "mask.png")
    files.image.write_bytes(encode_with_orientation(np.rot90(IMAGE), "JPEG", 6))
    stored_mask = np.rot90(np.dstack([IMAGE, mask]) if has_alpha else mask)
    files.mask.write_bytes(encode_with_orientation(stored_mask, "PNG", 6))

    photo = read_photo(files)

    assert (photo.image.shape, photo.box) == (IMAGE.shape, (20, 10, 60, 40))


@pytest.mark.parametrize("suffix", ["; png compressed ", "; png compressed {}"])
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_compressed_bayer_image_equals_the_raw_one(pattern, depth, suffix):
    samples = np.empty(IMAGE.shape[:2], f"<u{depth // 8}")
    for index, color in enumerate(pattern):
        cells = np.s_[index // 2 :: 2, index % 2 :: 2]
        samples[cells] = IMAGE[cells][..., "bgr".index(color)]
    encoding, (height, width) = f"bayer_{pattern}{depth}", samples.shape
    raw_message = SimpleNamespace(
        encoding=encoding, height=height, width=width, is_bigendian=0, step=samples.strides[0]
    )
    raw_message.data = samples.tobytes()
    data = cv2.imencode(".png", samples)[1].tobytes()

    image = decode_message(SimpleNamespace(data=data, format=encoding + suffix.format(encoding)))

    assert np.array_equal(image, decode_raw(raw_message))
    assert np.ptp(image, axis=2).mean() > 10


@pytest.mark.parametrize(
    ("pixels", "format_text"),
    [(IMAGE, "bayer_rggb8; png compressed"), (IMAGE[..., 1], "bayer_rggb8; png compressed mono8")],
)
def test_converted_bayer_image_is_not_demosaiced_again(pixels, format_text):
    data = cv2.imencode(".png", pixels)[1].tobytes()

    assert np.array_equal(decode_compressed(data, format_text), decode_compressed(data))


@pytest.mark.parametrize("image_format", ["GIF", "TGA", "PCX"])
def test_unsupported_format_is_named_from_its_bytes(tmp_path, image_format):
    PIL.Image.fromarray(IMAGE).save(tmp_path / "1.jpg", image_format)

    with pytest.raises(ValueError, match=rf"1\.jpg: its format is {image_format}"):
        list(open_source(tmp_path).frames)


@pytest.mark.parametrize(
    ("header", "name"),
    [(b"II*\0", "TIFF"), (b"\0\0\0\x18ftypheic", "HEIF"), (b"\0\0\0\1\x67", r"H\.264")],
)
def test_format_that_pillow_does_not_know_is_named(header, name):
    with pytest.raises(ValueError, match=f"its format is {name}"):
        decode_compressed(header + bytes(64))


@pytest.mark.parametrize("other_names", [[], ["1.png", "3.png"]])
def test_frames_in_an_unsupported_format_are_not_omitted(tmp_path, other_names):
    for name in ["2.heic", *other_names]:
        (tmp_path / name).touch()

    with pytest.raises(ValueError, match=r"2\.heic: the format HEIC is not supported"):
        open_source(tmp_path)


def test_preview_and_raw_sidecar_files_are_ignored(tmp_path):
    for name in ("1.png", "1.dng", "preview.gif"):
        (tmp_path / name).touch()

    assert open_source(tmp_path).count == 1
