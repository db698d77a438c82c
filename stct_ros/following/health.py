"""The health of an input topic, as `stct_ros/InputHealth` reports it."""

from enum import Enum
from typing import NamedTuple


class InputState(Enum):
    OK = "OK"
    MISSING = "MISSING"
    WRONG_TYPE = "WRONG_TYPE"
    STALE = "STALE"
    FROZEN = "FROZEN"
    DUPLICATED = "DUPLICATED"
    IMPLAUSIBLE = "IMPLAUSIBLE"


class InputError(ValueError):
    """An input's content is unusable. `state` classifies the cause."""

    def __init__(self, state: InputState, message: str) -> None:
        super().__init__(message)
        self.state = state


class InputHealth(NamedTuple):
    name: str
    topic: str
    state: InputState = InputState.OK
    message: str = ""
    unchanged_seconds: float = 0.0  # for which new messages have repeated earlier content

    @property
    def is_faulty(self) -> bool:
        """FROZEN alone is not a fault: a noise-free simulator repeats its data while at rest."""
        return self.state not in (InputState.OK, InputState.FROZEN)

    def with_state(self, state: InputState, cause: str) -> "InputHealth":
        """Return a copy whose message names the input, its topic and `cause`."""
        return self._replace(state=state, message=f"{self.name} input {self.topic}: {cause}")

    def with_error(self, error: InputError | None) -> "InputHealth":
        """Return a copy with a content error, unless a transport fault already explains it."""
        if error is None or self.is_faulty:
            return self
        return self.with_state(error.state, str(error))
