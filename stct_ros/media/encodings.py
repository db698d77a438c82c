"""The bytes of `sensor_msgs` images as BGR arrays, without ROS."""

import io
import re
from typing import Any, NamedTuple, Protocol, cast

import cv2
import numpy as np
import PIL.Image

from stct_ros.media.file_formats import SUPPORTED_IMAGE_FORMATS, describe_undecodable_image
from stct_ros.media.tones import Samples, brightened, eight_bits
from stct_ros.trackers import Image
from stct_ros.trackers.contract import MAX_PIXELS, check_image_size

# compressed_image_transport's `format`, unless it names another encoding that it converted to.
BAYER_FORMAT = re.compile(r"\s*(bayer_[rgb]{4}(?:8|16))\b(?!.*compressed\s+(?:mono|bgr|rgb))")
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
PAGE_BYTES = 4096  # a driver may round its buffer up to this
# BT.601 with limited range, which OpenCV takes for the other YUV layouts: Y, U, V, 1 -> B, G, R.
YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.93], [1.164, -0.391, -0.813, 135.49], [1.164, 0, 1.596, -222.91]]
)


class RawImage(Protocol):
    """The fields of `sensor_msgs/Image` that describe pixels."""

    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: bytes


class Layout(NamedTuple):
    channels: int
    sample: str  # NumPy's name for its type
    to_bgr: int | None
    multiple: tuple[int, int] = (1, 1)  # the width and height are multiples of these
    rows: float = 1.0  # stored rows for each row of the picture
    least_side: int = 1

    @property
    def pixel_bytes(self) -> int:
        return self.channels * np.dtype(self.sample).itemsize


class Depth(NamedTuple):
    """Distances along the optical axis, as they are stored. Zero, NaN and infinity are holes."""

    values: Samples  # (H, W)
    metres: float = 1.0  # in one unit
    saturated: float = np.inf  # some cameras' mark for "too far"


DEPTH_UNITS = {"u2": (0.001, 65535), "f4": (1.0, np.inf), "f8": (1.0, np.inf)}  # REP 118
_COLOURS = {
    "bgr": Layout(3, "", None),
    "rgb": Layout(3, "", cv2.COLOR_RGB2BGR),
    "bgra": Layout(4, "", cv2.COLOR_BGRA2BGR),
    "rgba": Layout(4, "", cv2.COLOR_RGBA2BGR),
    "mono": Layout(1, "", cv2.COLOR_GRAY2BGR),
    # ROS names a mosaic by its first pixels, OpenCV by those from the second row and column.
    "bayer_rggb": Layout(1, "", cv2.COLOR_BayerBG2BGR, least_side=3),
    "bayer_bggr": Layout(1, "", cv2.COLOR_BayerRG2BGR, least_side=3),
    "bayer_gbrg": Layout(1, "", cv2.COLOR_BayerGR2BGR, least_side=3),
    "bayer_grbg": Layout(1, "", cv2.COLOR_BayerGB2BGR, least_side=3),
}
_TYPES = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
LAYOUTS = {
    f"{name}{8 * size}": layout._replace(sample=f"u{size}")
    for name, layout in _COLOURS.items()
    for size in (1, 2)
}
LAYOUTS |= {
    f"{kind}C{channels}": _COLOURS[name]._replace(sample=sample)
    for kind, sample in _TYPES.items()
    for channels, name in (("", "mono"), ("1", "mono"), ("3", "bgr"), ("4", "bgra"))
}
LAYOUTS |= {
    "uyvy": Layout(2, "u1", cv2.COLOR_YUV2BGR_UYVY, (2, 1)),
    "yuyv": Layout(2, "u1", cv2.COLOR_YUV2BGR_YUY2, (2, 1)),
    "nv12": Layout(1, "u1", cv2.COLOR_YUV2BGR_NV12, (2, 2), 1.5),
    "nv21": Layout(1, "u1", cv2.COLOR_YUV2BGR_NV21, (2, 2), 1.5),
    "nv24": Layout(1, "u1", None, rows=3),
}
LAYOUTS |= {"yuv422": LAYOUTS["uyvy"], "yuv422_yuy2": LAYOUTS["yuyv"]}


def decode_message(message: Any) -> Image:
    """An `Image` or a `CompressedImage`."""
    if hasattr(message, "encoding"):
        return decode_raw(message)
    return decode_compressed(message.data, message.format)


def decode_raw(message: RawImage) -> Image:
    """(H, W, 3) BGR, which may share the message's memory. Raises ValueError with the reason."""
    layout = _checked_layout(message)
    step = _checked_step(message, layout)
    if layout is LAYOUTS["nv24"]:
        return _decode_nv24(message, step)
    sample, stored = np.dtype(layout.sample), _stored(message, layout, step)
    # Alpha must not count for the range. OpenCV's codes for four channels also take three.
    pixels = np.ascontiguousarray(stored if sample == np.uint8 else stored[..., :3], sample)
    if layout.to_bgr == cv2.COLOR_GRAY2BGR:
        return _from_grey(pixels)
    pixels = eight_bits(pixels)
    return cast("Image", pixels if layout.to_bgr is None else cv2.cvtColor(pixels, layout.to_bgr))


def decode_depth(message: RawImage) -> Depth:
    """It shares the message's memory. Raises ValueError with the reason."""
    layout = _checked_layout(message)
    if layout.to_bgr != cv2.COLOR_GRAY2BGR or layout.sample not in DEPTH_UNITS:
        raise ValueError(f"depth is 16UC1 or 32FC1, not {message.encoding}")
    stored = _stored(message, layout, _checked_step(message, layout))
    return Depth(stored[..., 0], *DEPTH_UNITS[layout.sample])


def decode_compressed(data: bytes, format_text: str = "") -> Image:
    """A camera's JPEG or PNG as BGR, like its raw image. The bytes decide the format.

    `format_text` is the message's `format`, which alone identifies one channel as a Bayer image.
    """
    # Boxes and calibration refer to a camera's stored pixels, so EXIF must not rotate them.
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if "compressedDepth" in format_text and not _is_file(bytes(data)):
        raise ValueError("its format is compressedDepth, which is not supported as an image")
    pixels = decode_pixels(bytes(data), flags)
    if pixels.ndim != 2:
        return eight_bits(pixels)
    match = BAYER_FORMAT.match(format_text.lower())
    layout = LAYOUTS.get(match[1]) if match else None
    if layout is None or layout.to_bgr is None or min(pixels.shape) < layout.least_side:
        return _from_grey(pixels)
    return cast("Image", cv2.cvtColor(eight_bits(pixels), layout.to_bgr))


def decode_file(data: bytes) -> Image:
    """An image file as BGR, upright according to its EXIF orientation.

    One of 8 bits is never brightened, since it may be a benchmark's.
    """
    return eight_bits(decode_pixels(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))


def decode_pixels(data: bytes, flags: int) -> Samples:
    """Decode an image file with OpenCV's `flags`. Raises ValueError with the reason."""
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if _is_file(data) else None
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(describe_undecodable_image(data))
    return image


def _stored(message: RawImage, layout: Layout, step: int) -> Samples:
    sample = np.dtype(layout.sample)
    return np.ndarray(
        shape=(int(message.height * layout.rows), message.width, layout.channels),
        dtype=sample.newbyteorder(">" if message.is_bigendian else "<"),
        buffer=message.data,
        strides=(step, layout.pixel_bytes, sample.itemsize),
    )


def _from_grey(pixels: Samples) -> Image:
    grey = brightened(pixels) if pixels.dtype == np.uint8 else eight_bits(pixels)
    return cast("Image", cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))


def _is_file(data: bytes) -> bool:
    """Reads only the header, since a few bytes can unpack to gigabytes."""
    file = io.BytesIO(data)
    try:
        size = PIL.Image.open(file, formats=SUPPORTED_IMAGE_FORMATS).size
    except PIL.Image.DecompressionBombError:
        raise ValueError(f"the image has far more than {MAX_PIXELS:,} pixels, the limit") from None
    except (OSError, ValueError):
        return False
    check_image_size(*size)
    # A JPEG that was cut off in a larger buffer would decode, with a grey or stale lower part.
    return not data.startswith(JPEG_START) or data.rfind(JPEG_END, file.tell()) >= 0


def _decode_nv24(message: RawImage, step: int) -> Image:
    height, width = message.height, message.width
    planes = np.frombuffer(message.data, np.uint8, 3 * height * step)
    luma = planes[: height * step].reshape(height, step)[:, :width]
    chroma = planes[height * step :].reshape(height, step, 2)[:, :width]
    return cast("Image", cv2.transform(np.dstack([luma, chroma]), YUV_TO_BGR))


def _described(message: RawImage) -> str:
    return f"a {message.width}x{message.height} {message.encoding} image"


def _checked_layout(message: RawImage) -> Layout:
    layout = LAYOUTS.get(message.encoding.lower()) or LAYOUTS.get(message.encoding.upper())
    if layout is None:
        raise ValueError(
            f"the encoding {message.encoding[:40]!r} is not a picture that sensor_msgs names, "
            "such as bgr8, mono16, bayer_rggb8, yuyv, nv12 or 32FC1"
        )
    check_image_size(message.width, message.height)
    if min(message.width, message.height) < layout.least_side:
        raise ValueError(f"{_described(message)} has too few pixels")
    if message.width % layout.multiple[0] or message.height % layout.multiple[1]:
        raise ValueError(f"{_described(message)} has an odd side, which its encoding forbids")
    return layout


def _checked_step(message: RawImage, layout: Layout) -> int:
    step, length, row_bytes = message.step, len(message.data), message.width * layout.pixel_bytes
    rows = int(message.height * layout.rows)
    if length == step * message.height == rows * row_bytes:
        return row_bytes  # for planes, some drivers count the chroma into the step
    if step < row_bytes:
        raise ValueError(f"{_described(message)} needs a step of {row_bytes} or more, not {step}")
    # With more bytes than that, nothing says where a second plane starts.
    if length < rows * step or (layout.rows > 1 and length >= rows * step + PAGE_BYTES):
        raise ValueError(
            f"{_described(message)} with step {step} needs {rows * step} bytes, not {length}"
        )
    return step
