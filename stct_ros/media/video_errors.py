"""Errors of video files, which callers can import without loading PyAV."""

from stct_ros.media.frames import BadImageError


class TruncatedVideoError(BadImageError):
    """This frame and all later ones are missing from the file."""
