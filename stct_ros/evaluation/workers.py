"""Where jobs run: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from stct_ros.evaluation.entrants import Description, Entrant, code_digest
from stct_ros.evaluation.jobs import Job, Outcome, reason_for
from stct_ros.media.signals import defer_termination_signals
from stct_ros.trackers.memory import reuse_large_blocks

OnFrame = Callable[[Job], object]
Finished = Iterator[tuple[Job, Outcome]]

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
_ONE_JOB = threading.Lock()


class Workers:
    """This process alone."""

    def describe(self, entrant: Entrant) -> Description:
        return entrant.describe()

    def finish(self, jobs: list[Job], on_frame: OnFrame) -> Finished:
        for job in jobs:
            yield job, job.run(lambda: on_frame(job))  # noqa: B023 - called before the next

    def close(self) -> None:
        pass


class Processes(Workers):
    """A pool would fail all of its jobs when one crashes its process. Here only that one fails."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._processes: dict[Connection, Any] = {}
        # A killed worker cannot remove its temporary files, such as a decompressed bag.
        self._temporary_directory = tempfile.TemporaryDirectory()

    def finish(self, jobs: list[Job], on_frame: OnFrame) -> Finished:
        waiting, running = jobs[::-1], {}
        for pipe in [self._spawn() for _ in jobs[: self._count]]:
            running[pipe] = _send(pipe, waiting.pop())
        while running:
            for pipe in cast("list[Connection]", wait(list(running))):
                try:
                    outcome, free = pipe.recv(), pipe
                except (EOFError, ConnectionError):
                    outcome, free = self._obituary(pipe), None
                if outcome is None:
                    on_frame(running[pipe])
                    continue
                job = running.pop(pipe)
                if waiting:
                    free = free or self._spawn()
                    running[free] = _send(free, waiting.pop())
                yield job, outcome

    def close(self) -> None:
        with defer_termination_signals():
            for process in self._processes.values():
                process.kill()
                process.join()
            self._temporary_directory.cleanup()

    def _spawn(self) -> Connection:
        context = multiprocessing.get_context("spawn")  # a fork inherits torch's threads and CUDA
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._temporary_directory.name))
        with defer_termination_signals():  # `close` must know every process that has started.
            process.start()
            self._processes[ours] = process
        theirs.close()
        return ours

    def _obituary(self, pipe: Connection) -> str:
        process = self._processes.pop(pipe)
        process.join()
        code = process.exitcode
        return f"its process ended: {signal.strsignal(-code) if code < 0 else f'status {code}'}"


def _send(pipe: Connection, job: Job) -> Job:
    with suppress(ConnectionError):  # a dead process shows when its answer is read
        pipe.send(job)
    return job


def _serve(pipe: Connection, temporary_directory: str) -> None:
    """Answers each job with None for each frame, and then its outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    tempfile.tempdir = temporary_directory
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(pipe.recv().run(lambda: pipe.send(None)))


class Cluster(Workers):
    """Its machines read the data and the weights at the same paths. Results are stored here."""

    def __init__(self, address: str) -> None:
        try:
            import distributed  # noqa: PLC0415 - an optional extra
        except ImportError as error:
            raise ValueError("--scheduler needs Dask: pip install distributed") from error
        self._dask: Any = distributed
        self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)

    def describe(self, entrant: Entrant) -> Description:
        self._client.wait_for_workers(1, WORKER_WAIT_SECONDS)
        found: Description = self._client.submit(_alone, entrant.describe, pure=False).result()
        if found.code != code_digest():
            raise ValueError("the cluster runs other code of stct_ros; update and restart it")
        return found

    def finish(self, jobs: list[Job], on_frame: OnFrame) -> Finished:
        futures = {self._client.submit(_alone, job.run, pure=False): job for job in jobs}
        for future in self._dask.as_completed(futures, loop=self._client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # such as a worker that the job has killed
                outcome = reason_for(error)
            yield futures.pop(future), outcome

    def close(self) -> None:
        self._client.close()


def _alone(task: Callable[[], object]) -> object:
    """A worker's threads would share the trackers' thread limits, and spoil their times."""
    if os.environ.get("MALLOC_TRIM_THRESHOLD_"):
        reuse_large_blocks()  # Dask sets that, which triples `stct`'s time
    with _ONE_JOB:
        return task()
