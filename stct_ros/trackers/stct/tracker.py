"""Algorithm 1 of the paper, under the shared state machine."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from stct_ros.trackers.boxes import MIN_SIDE, Box
from stct_ros.trackers.confidence import UsualEvidence
from stct_ros.trackers.contract import Image, Overlay, Sighting, Tracker
from stct_ros.trackers.device import resolve_device
from stct_ros.trackers.search import search_centres
from stct_ros.trackers.states import State
from stct_ros.trackers.stct.appearance import Appearance
from stct_ros.trackers.stct.parameters import StctParameters
from stct_ros.trackers.vgg import load_vgg


class StctTracker(Tracker[StctParameters]):
    """Turns inference mode off, since it learns even where the caller has disabled gradients."""

    parameters_type = StctParameters

    def __init__(self, parameters: StctParameters, device: str = "auto") -> None:
        resolved = resolve_device(device)
        super().__init__(parameters, str(resolved))
        self._vgg = load_vgg(parameters.weights_dir, resolved)
        if resolved.type != "cpu":  # there, it would take longer than it saves
            self._warm_up()

    @torch.inference_mode(False)
    def _start(self, image: Image, box: Box) -> None:
        parameters = self.parameters
        self._box, self._frame = box, (image.shape[1], image.shape[0])
        self._since_update = 0.0
        self._usual = UsualEvidence(parameters.usual_floor, parameters.usual_rate)
        self._search: Iterator[tuple[float, float]] | None = None
        self._appearance = Appearance(self._vgg, image, box, parameters)

    @torch.inference_mode(False)
    def _look(self, image: Image, state: State, seconds: float) -> Sighting:
        parameters = self.parameters
        self._since_update += seconds
        region = self._next_region(state)
        prior = (0.0 if state is State.LOST else parameters.motion_weight, parameters.motion_sigma)
        self._found = found = self._appearance.look(image, region, self._box, prior)
        # CNN-A knows what kind of thing it is; the finer features know which one.
        self._evidence = found.peak + parameters.likeness_weight * (found.likeness - found.peak)
        return Sighting(found.box, self._usual.share(self._evidence), Overlay(region, found.heat))

    @torch.inference_mode(False)
    def _follow(self, sighting: Sighting, confidence: float, state: State) -> Box:
        """Lines 9 to 15."""
        parameters, found = self.parameters, self._found
        if state is State.UNCERTAIN and found.peak > parameters.move_threshold:
            self._box = sighting.box
        if state is not State.TRACKING:
            return self._box
        self._box = sighting.box
        self._usual.add(self._evidence)
        if found.peak > parameters.update_threshold:
            self._appearance.learn_scale(found)
            if self._since_update >= parameters.update_interval:
                self._appearance.learn_looks(found)
                self._since_update = 0.0
        if found.likeness > parameters.scale_threshold:
            self._rescale(found.factor**parameters.scale_gain)
        return self._box

    def _next_region(self, state: State) -> Box:
        region = self._box.padded(self.parameters.context)
        if state is not State.LOST:
            self._search = None
            return region
        if self._search is None:
            step = region.scaled(self.parameters.search_step)
            self._search = search_centres(self._box, (step.width, step.height), self._frame)
        return region.moved_to(next(self._search))

    def _rescale(self, factor: float) -> None:
        _, _, width, height = self._box
        largest = min(self._frame[0] / width, self._frame[1] / height)
        self._box = self._box.scaled(min(max(factor, MIN_SIDE / min(width, height)), largest))
