"""Identifying file formats, so that an error can name one that is not supported."""

import io
import re
from pathlib import Path

import PIL.Image

SUPPORTED_IMAGE_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")  # Pillow's names.
UNSUPPORTED_IMAGE_SUFFIXES = {
    *(".arw", ".avif", ".cr2", ".cr3", ".dng", ".exr", ".gif", ".hdr", ".heic", ".heif"),
    *(".jp2", ".jxl", ".nef", ".psd", ".qoi", ".svg", ".tga"),
}
SIGNATURE_BYTES = 32
STILL_FORMAT_SIGNATURES = {
    "AVIF": rb"....ftypavif",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|mif1)",
    "JPEG 2000": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\x00\x00\x00\x0cJXL |\xff\x0a",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?R(ADIANCE|GBE)",
    "NumPy": rb"\x93NUMPY",
    "PDF": rb"%PDF-",
    "SVG": rb"<svg",
    "ZIP": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b\x08",
    "7z": rb"7z\xbc\xaf",
    "HDF5": rb"\x89HDF",
    "MCAP": rb"\x89MCAP",
    "SQLite": rb"SQLite format 3",
    "ROS 1 bag": rb"#ROSBAG",
    "Git LFS pointer": rb"version https://git-lfs",
}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
VIDEO_SIGNATURES = {
    "MP4": rb"....ftyp",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "AVI": rb"RIFF....AVI ",
    "H.264 or H.265": rb"\x00\x00\x00\x01",
}


def identify_non_video_format(header: bytes) -> str | None:
    """Name the format of a file that is neither a video nor a supported image, if it is known."""
    return _match_signature(header, STILL_FORMAT_SIGNATURES)


def describe_undecodable_image(data: bytes) -> str:
    """Explain why `data` cannot be decoded: its format is not supported, or it is damaged."""
    name = _match_signature(data, STILL_FORMAT_SIGNATURES | VIDEO_SIGNATURES)
    name = name or _identify_with_pillow(data)
    if name is None and data.startswith(TIFF_SIGNATURES):
        return "its format is TIFF, but it is truncated or its sample layout is not supported"
    if name is None:
        return f"its {len(data)} bytes are not a whole JPEG, PNG or other known image"
    return f"its format is {name}, which is not supported as an image; convert it to PNG or JPEG"


def build_ffmpeg_url(path: Path) -> str:
    """Name the protocol, since FFmpeg would take the text before a colon for one."""
    return f"file:{path}"


def _match_signature(data: bytes, signatures: dict[str, bytes]) -> str | None:
    header = data[:SIGNATURE_BYTES]
    return next((name for name in signatures if re.match(signatures[name], header, re.S)), None)


def _identify_with_pillow(data: bytes) -> str | None:
    """Read only the header. Return None for a supported format, whose data must be damaged."""
    try:
        name = PIL.Image.open(io.BytesIO(data)).format
    except Exception:  # Pillow's plug-ins raise many types for malformed headers.
        return None
    return None if name in (*SUPPORTED_IMAGE_FORMATS, "MPO") else name
