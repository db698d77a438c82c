"""Keeps the loaded tracker between targets, since loading can take longer than learning."""

from typing import Any

from stct_ros.ros.settings import Settings
from stct_ros.trackers import Tracker
from stct_ros.trackers.device import limit_threads


class Keeper:
    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], Tracker[Any]] = {}  # at most one

    def tracker(self, settings: Settings) -> Tracker[Any]:
        name = settings.node.tracker
        key = name, settings.node.device, settings.trackers[name]
        if (tracker := self._kept.get(key)) is None:
            self.drop()
            limit_threads(settings.node.threads)  # it warms up as it will run
            tracker = settings.create_tracker()
            self._kept = {key: tracker}
        tracker.tune(settings.trackers[name])  # the last target may have had other live values
        return tracker

    def drop(self) -> None:
        self._kept = {}
