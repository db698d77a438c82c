"""Videos whose frames show their own index, and ways to damage them."""

from fractions import Fraction

import av
import cv2
import numpy as np

from stct_ros.media.frames import BadImageError

WIDTH, HEIGHT, FPS, KEYFRAME_INTERVAL = 160, 96, 25, 10
TARGET_BOX = "8,32,24,24"


def draw_frame(index):
    rng = np.random.default_rng(index)
    image = rng.integers(40, 90, (HEIGHT, WIDTH, 3), np.uint8)
    left = 8 + 3 * (index % 40)
    image[32:56, left : left + 24] = 255
    return image


def read_frame_index(image):
    return round((int((image[44, :, 1] > 200).argmax()) - 8) / 3)


def encode_video(path, codec="mpeg4", ticks=range(30), *, audio_seconds=0, configure=None):
    """Write a frame at each of `ticks`, in frame periods. The index of an MP4 file comes first."""
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", container_options=options) as container:
        stream = container.add_stream(codec, FPS, {"g": str(KEYFRAME_INTERVAL)})
        context = stream.codec_context
        context.width, context.height, context.thread_count = WIDTH, HEIGHT, 1
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        audio = container.add_stream("aac", 48000) if audio_seconds else None
        if configure:
            configure(container, stream)
        for index, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(draw_frame(index), "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio:
            samples = np.zeros((1, 48000 * audio_seconds), np.float32)
            sound = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            sound.sample_rate, sound.pts = 48000, 0
            container.mux(audio.encode(sound) + audio.encode(None))
    return path


def locate_packet(path, packet_index):
    """Return the start and end offsets of a packet's payload."""
    with av.open(f"file:{path}") as container:
        packets = [(packet.pos, bytes(packet)) for packet in container.demux(video=0)]
    position, payload = packets[packet_index]
    start = path.read_bytes().index(payload[:32], position)
    return start, start + len(payload)


def erase_packet(path, packet_index, header_bytes=0):
    """Overwrite a packet with zeros, and `header_bytes` of the container's framing before it."""
    start, end = locate_packet(path, packet_index)
    data = bytearray(path.read_bytes())
    data[start - header_bytes : end] = bytes(end - start + header_bytes)
    path.write_bytes(data)
    return path


def truncate_in_packet(path, packet_index):
    path.write_bytes(path.read_bytes()[: sum(locate_packet(path, packet_index)) // 2])
    return path


def read_indices(source):
    """Return the index that each frame shows, or the error for a frame that cannot be read."""
    results = []
    for shot in source.shots:
        try:
            results.append(read_frame_index(shot.read()))
        except BadImageError as error:
            results.append(error)
    return results


def count_frames_with_opencv(path):
    return sum(1 for _ in iter(cv2.VideoCapture(str(path)).grab, False))
