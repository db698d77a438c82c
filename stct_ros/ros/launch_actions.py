"""What the launch files share."""

from typing import Any

from launch.actions import Shutdown


def shut_down_on_exit(event: Any, context: Any) -> Any:
    """An `on_exit` handler that ends the whole launch when one of its processes ends.

    Raises RuntimeError if the process failed, since only an exception makes launch exit with 1.
    """
    if context.is_shutdown:
        return None
    if event.returncode != 0:
        raise RuntimeError(f"{event.process_name} has failed with status {event.returncode}")
    return Shutdown(reason=f"{event.process_name} has ended")
