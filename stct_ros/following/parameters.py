"""The follower's parameters."""

from dataclasses import dataclass

from stct_ros.trackers.parameters import Parameters, parameter

DEFAULT_RANGE_LIMIT_FACTOR = 20  # times `distance`


def _live(default: float, description: str, limits: tuple[float, float]) -> float:
    return parameter(default, description, limits, live=True)


@dataclass(frozen=True)
class FollowerParameters(Parameters):
    vehicle: str = parameter(
        "ground",
        "A ground robot never gets a vertical speed.",
        choices=("ground", "drone"),
        fixed=True,
    )
    stamped: bool = parameter(False, "Publish TwistStamped on cmd_vel, not Twist.", fixed=True)
    base_frame: str = parameter(
        "base_link",
        "The robot's body frame: the frame_id of a TwistStamped, and the reference for an IMU's.",
        fixed=True,
    )
    distance: float = _live(
        2.0, "Metres to keep between camera and target, measured level.", (0.1, 500.0)
    )
    min_range: float = _live(
        1.0, "Metres, measured level, inside which it never drives forward.", (0.05, 500.0)
    )
    max_range: float = _live(
        0.0,
        "Meters beyond which a range is implausible, and is not driven on. 0 is 20 times distance.",
        (0.0, 10000.0),
    )
    follow_by_size: bool = parameter(
        False,
        "Without a range in meters, drive so that the box keeps its first size. min_range is then "
        "not guaranteed.",
        live=True,
    )
    max_speed: float = _live(0.5, "Forward, in m/s. 0 only turns.", (0.0, 30.0))
    max_acceleration: float = _live(
        0.5, "In m/s², also for climbing. The base must be able to brake this hard.", (0.05, 20.0)
    )
    max_turn_rate: float = _live(1.0, "In rad/s.", (0.0, 10.0))
    max_turn_acceleration: float = _live(2.0, "In rad/s².", (0.05, 50.0))
    allow_reverse: bool = parameter(
        False, "Back away from a target that is too near, without seeing behind.", live=True
    )
    max_reverse_speed: float = _live(0.25, "In m/s.", (0.0, 30.0))
    allow_climb: bool = parameter(
        False, "Let a drone climb and sink, to keep its height over the target.", live=True
    )
    max_climb_speed: float = _live(0.5, "Up and down, in m/s.", (0.0, 10.0))
    height: float = _live(
        0.0,
        "Metres over the target's centre. With 0, or no range, the height it had when enabled.",
        (0.0, 500.0),
    )
    speed_gain: float = _live(
        1.2, "m/s for each metre of error. Lower it if a sluggish base surges.", (0.05, 10.0)
    )
    turn_gain: float = _live(
        2.0, "rad/s for each radian of error. Lower it if the robot wags.", (0.05, 10.0)
    )
    camera_pitch: float = _live(0.0, "Degrees by which the camera looks down.", (-90.0, 90.0))
    camera_yaw: float = _live(
        0.0, "Degrees by which the camera looks to the left.", (-180.0, 180.0)
    )
    camera_roll: float = _live(
        0.0, "Degrees by which the camera is turned clockwise.", (-180.0, 180.0)
    )
    camera_motion: str = parameter(
        "none",
        "The topic that gives the camera's motion, in addition to its mounting angles.",
        choices=("none", "gimbal", "imu"),
        fixed=True,
    )
    input_timeout: float = _live(
        0.3, "Seconds from an image's stamp after which the command is zero.", (0.05, 2.0)
    )
    target_timeout: float = _live(
        3.0, "Seconds without the target, or halted, after which it disables itself.", (0.1, 30.0)
    )
    heartbeat_timeout: float = _live(
        1.0, "Seconds of silence from the page that enabled it, likewise.", (0.2, 10.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distance <= self.min_range:
            raise ValueError(
                f"distance ({self.distance:g}) must be over min_range ({self.min_range:g})"
            )
        if 0 < self.max_range <= self.distance:
            raise ValueError(
                f"max_range ({self.max_range:g}) must be 0 or over distance ({self.distance:g})"
            )
        if self.allow_climb and self.vehicle != "drone":
            raise ValueError("allow_climb needs vehicle: drone")

    @property
    def range_limit(self) -> float:
        """`max_range` in meters, with its default resolved."""
        return self.max_range or DEFAULT_RANGE_LIMIT_FACTOR * self.distance
