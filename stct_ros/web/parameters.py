"""The operator node's parameters."""

import ipaddress
from dataclasses import dataclass

from stct_ros.trackers.parameters import Parameters, parameter


@dataclass(frozen=True)
class OperatorParameters(Parameters):
    address: str = parameter(
        "127.0.0.1",
        "The IP address to serve on. Any but loopback needs STCT_OPERATOR_TOKEN.",
        fixed=True,
    )
    port: int = parameter(8080, "0 takes a free one, which the log names.", (0, 65535), fixed=True)
    transport: str = parameter(
        "auto", "As the tracker's.", choices=("auto", "raw", "compressed"), live=True
    )
    video_side: int = parameter(
        960, "Pixels of the video's longer side, at most.", (64, 4096), live=True
    )
    video_rate: float = parameter(15.0, "Pictures a second, at most.", (4.0, 60.0), live=True)
    video_quality: int = parameter(75, "JPEG quality.", (10, 100), live=True)
    hold_seconds: float = parameter(
        1.4,
        "Seconds for which the start of a drag pauses the video. Keep it 0.5 s under the "
        "tracker's buffer_seconds.",
        (0.0, 60.0),
        live=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.address != "localhost":
            try:
                ipaddress.ip_address(self.address)
            except ValueError:
                raise ValueError(f"address must be an IP address, not {self.address!r}") from None
