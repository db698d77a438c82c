"""Termination signals as exceptions, so that `with` blocks finalize their output files.

It imports only the standard library, since `stct doctor` must start without any package.
"""

from __future__ import annotations

import atexit
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# Signals that follow the first within this time are ignored, so that cleanup can complete.
CLEANUP_TIMEOUT_SECONDS = 10.0


class TerminationSignal(KeyboardInterrupt):
    """SIGINT, SIGTERM, SIGHUP or SIGQUIT arrived. Handlers for Ctrl-C apply to all of them."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


class _SignalState(threading.local):
    """Per thread, since Python runs signal handlers only in the main thread."""

    deferral_depth = 0
    pending_signal: int | None = None
    last_raise_time = -math.inf


_state = _SignalState()


@contextmanager
def handle_termination_signals() -> Iterator[None]:
    """Raise TerminationSignal in the main thread when a termination signal arrives.

    SIGHUP and SIGINT stay ignored if they were, as under `nohup` or in a background job. After a
    signal the handlers stay installed, so that another one cannot abort the process's exit.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _state.pending_signal, _state.last_raise_time = None, -math.inf
    signal_numbers = [signal.SIGTERM, signal.SIGQUIT] + [
        number
        for number in (signal.SIGINT, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    ]
    previous_handlers = {number: signal.signal(number, _on_signal) for number in signal_numbers}
    try:
        yield
    finally:
        if _state.last_raise_time == -math.inf:
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)
        else:
            for number in signal_numbers:  # The interpreter removes Python handlers as it exits.
                atexit.register(signal.signal, number, signal.SIG_IGN)


@contextmanager
def defer_termination_signals() -> Iterator[None]:
    """Complete the block before TerminationSignal is raised. The block must not wait on a pipe."""
    _state.deferral_depth += 1
    try:
        yield
    finally:
        _state.deferral_depth -= 1
    if not _state.deferral_depth and _state.pending_signal is not None:
        _raise_termination(_state.pending_signal)


def _on_signal(signal_number: int, _frame: FrameType | None) -> None:
    if time.monotonic() - _state.last_raise_time < CLEANUP_TIMEOUT_SECONDS:
        return
    if _state.deferral_depth:
        _state.pending_signal = _state.pending_signal or signal_number
    else:
        _raise_termination(signal_number)


def _raise_termination(signal_number: int) -> None:
    _state.pending_signal, _state.last_raise_time = None, time.monotonic()
    raise TerminationSignal(signal_number)
