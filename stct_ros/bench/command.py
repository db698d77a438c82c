"""Times `stct track` on a video or a bag, by the rows that it prints. Decoding is included."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from stct_ros.bench.cases import RATE, Case, Film
from stct_ros.bench.timing import Meter, Timing
from stct_ros.evaluation.entrants import Entrant
from stct_ros.media.outputs import report_write_errors
from stct_ros.media.writers import VideoWriter

SPARE_FRAMES = 8  # keep the process alive until it has been measured


def record(case: Case, frames: int, folder: Path) -> Path:
    film = Film(case)
    images = map(film.frame, range(case.lead_in + frames + SPARE_FRAMES))
    if case.coding == "mp4":
        with closing(VideoWriter(folder / "film.mp4", RATE)) as video:
            for image in images:
                video.write(image)
        return folder / "film.mp4"
    from stct_ros.media.bag_writers import write_images  # noqa: PLC0415 - slow to load

    with report_write_errors(folder / "film"):
        write_images(folder / "film", images, RATE, jpeg=case.coding == "jpeg")
    return folder / "film"


def time_command(entrant: Entrant, case: Case, frames: int, recording: Path) -> Timing:
    box = ",".join(map(str, case.box(0)))
    command = [sys.executable, "-m", "stct_ros.cli", "track", str(recording), "--box", box]
    command += ["--tracker", entrant.name, "--device", entrant.device]
    command += ["--threads", str(entrant.threads)]
    command += [f"--set={name}={value}" for name, value in entrant.values.items()]
    launched, pipe = time.monotonic(), subprocess.PIPE
    with ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True)
        )
        stack.callback(process.kill)

        def next_row() -> str:
            assert process.stdout is not None
            if row := process.stdout.readline():
                return str(row)
            raise ChildProcessError(process.communicate()[1].strip() or "stct track has ended")

        next_row()  # the heading, which comes with the first frame's
        startup = time.monotonic() - launched
        for _ in range(case.lead_in):
            next_row()
        meter, last, seconds, tracking = Meter(process.pid), time.monotonic(), [], 0
        for _ in range(frames):
            tracking += next_row().rstrip().endswith(",TRACKING")
            seconds.append((now := time.monotonic()) - last)
            last = now
        return meter.timing(seconds, tracking, frames, startup)
