"""Who walks where, for one seed. The robot starts at the origin and looks along x."""

import math

import numpy as np

from stct_ros.following.lens import Doubles

STEP = 0.02  # seconds
PILLAR_RADIUS, TARGET_RADIUS, TARGET_HEIGHT = 0.32, 0.27, 1.72
CROSSING_SECONDS = 5.0  # that the look-alike walks, before and after it crosses


class Story:
    """The target rounds a pillar, meets a look-alike, turns, comes at the robot, and goes on."""

    def __init__(self, seed: int, distance: float) -> None:
        self.seed = seed
        random = np.random.default_rng(seed)
        pace, side = random.uniform(0.6, 0.9), int(random.choice([-1, 1]))
        legs: list[tuple[float, float, float]] = [  # seconds, m/s, degrees turned
            (0.5, 0, 0),
            (4, pace, random.uniform(-25, 25)),
            (1, pace / 2, 90 * side),
            (10, pace, 0),
            (3, pace, -side * random.uniform(50, 90)),
            (4, pace, 0),
            (1.5, 0, 180),
            (2, 0.6, 0),
            (1.5, 0, -random.uniform(130, 230)),
            (6, pace, 0),
        ]
        speed, turn = np.concatenate(
            [np.tile([v, math.radians(a) / t], (round(t / STEP), 1)) for t, v, a in legs]
        ).T
        heading = np.cumsum(turn) * STEP
        places = [distance, 0] + np.cumsum(speed[:, None] * _unit(heading), 0) * STEP
        self._target = np.column_stack([places, heading, np.cumsum(speed) * STEP])
        self.seconds = len(speed) * STEP

        # Both are put on the line along which a perfect follower would look.
        sights = _sights(places, distance)
        at = round((5.5 + 0.4 * distance / pace) / STEP)
        self.pillar: Doubles = places[at] - 0.85 * sights[at]
        self._crossing = random.uniform(13.5, 14.5)
        at = round(self._crossing / STEP)
        self._meeting = places[at] + random.choice([-0.8, 0.8]) * sights[at]
        across = math.radians(random.choice([-90, 90]) + random.uniform(-25, 25))
        self._course = math.atan2(*sights[at][::-1]) + across
        self._double_pace = random.uniform(0.7, 1.1)

    def target(self, seconds: float) -> Doubles:
        """x, y, heading, and metres walked."""
        return np.asarray(self._target[min(round(seconds / STEP), len(self._target) - 1)])

    def double(self, seconds: float) -> Doubles:
        """The same of the look-alike."""
        since = min(max(seconds - self._crossing, -CROSSING_SECONDS), CROSSING_SECONDS)
        walked = self._double_pace * since
        return np.array([*(self._meeting + walked * _unit(self._course)), self._course, walked])


def _unit(heading: Doubles | float) -> Doubles:
    return np.stack([np.cos(heading), np.sin(heading)], -1)


def _sights(places: Doubles, distance: float) -> Doubles:
    """Unit vectors to each place, from a point that it drags at `distance`."""
    robot, sights = np.zeros(2), []
    for place in places:
        sights.append((place - robot) / np.linalg.norm(place - robot))
        robot = place - distance * sights[-1]
    return np.array(sights)
