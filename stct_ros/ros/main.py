"""The programs `tracker_node`, `follower_node` and `operator_node`."""

import os
import signal
import sys
from typing import NoReturn

from stct_ros.packages import describe_missing

STOP_SECONDS = 1.2  # that an orderly end may take
# The signals whose default action ends the process, except for synchronous faults and timers.
STOP_SIGNALS = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1),
    *(signal.SIGUSR2, signal.SIGXCPU, signal.SIGPWR),
)
SUSPEND_SIGNALS = (signal.SIGTSTP, signal.SIGTTIN)


class Interruption:
    """Ends the process on a signal to stop, whatever it is busy with."""

    def __init__(self) -> None:
        self.requested = self.suspension_requested = False
        self.spinning = False  # until then, nobody needs a last word
        signal.signal(signal.SIGALRM, self._on_alarm)
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._on_signal)

    def catch_suspension(self) -> None:
        for number in SUSPEND_SIGNALS:
            signal.signal(number, self._on_suspend_signal)

    def _on_suspend_signal(self, *_: object) -> None:
        self.suspension_requested = True

    def _on_alarm(self, *_: object) -> None:
        if self.requested:
            _leave()
        self._on_signal()

    def _on_signal(self, *_: object) -> None:
        if not self.spinning:
            _leave()
        if not self.requested:
            self.requested = True
            signal.setitimer(signal.ITIMER_REAL, STOP_SECONDS)


def main() -> None:
    # While another program holds a core, torch's spinning threads make a frame ten times as slow.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    _run("tracker_node")


def follower() -> None:
    _run("follower_node")


def operator() -> None:
    os.nice(5)  # the tracker comes first
    _run("operator_node")


def empty() -> None:
    _run("empty_node")


def simulated_base() -> None:
    _run("simulated_base")


def _run(program: str) -> None:
    interruption = Interruption()  # first, since the imports take seconds
    try:
        from stct_ros.ros import spinning  # noqa: PLC0415 - pip brings no ROS

        with getattr(spinning, program)() as (spin_once, prepare_suspension):
            interruption.spinning = True
            if prepare_suspension:
                interruption.catch_suspension()
            while not interruption.requested:
                spin_once()
                if interruption.suspension_requested:
                    interruption.suspension_requested = False
                    prepare_suspension()
                    signal.raise_signal(signal.SIGSTOP)
    except ImportError as error:
        if package := describe_missing(error):
            sys.exit(f"{program} needs {package}")
        sys.exit(
            f"{program} needs ROS 2 and this package's built interfaces ({error}). Source a "
            f"workspace in which colcon built stct_ros, or use `./run {program}` in a checkout."
        )
    except ValueError as error:
        sys.exit(f"{program}: {error}")
    _leave()


def _leave() -> NoReturn:
    os._exit(0)  # Python would abort if it tore down a worker that is still inside torch
