"""The paper's section 3.2, under the shared state machine."""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch

from stct_ros.trackers.boxes import Box, in_frame
from stct_ros.trackers.cnn_pf.classifier import Classifier
from stct_ros.trackers.cnn_pf.gallery import Gallery, likeness
from stct_ros.trackers.cnn_pf.network import Features
from stct_ros.trackers.cnn_pf.parameters import CnnPfParameters
from stct_ros.trackers.cnn_pf.particles import ParticleFilter
from stct_ros.trackers.cnn_pf.patches import Planes, joined
from stct_ros.trackers.cnn_pf.samples import VIEW_PATCHES, Samples, middles
from stct_ros.trackers.cnn_pf.scoring import Finding, Scorer
from stct_ros.trackers.cnn_pf.views import View, as_batch, overlaps, view_around
from stct_ros.trackers.contract import Image, Overlay, Sighting, Tracker
from stct_ros.trackers.device import resolve_device
from stct_ros.trackers.motion import CameraMotion, Path
from stct_ros.trackers.search import search_centres
from stct_ros.trackers.states import State
from stct_ros.weights.trained import load_trained

FIRST_ANGLES = (0.0, 0.0, -0.2, 0.2, -0.45, 0.45)  # radians
WARM_UP_STEPS, COOLING_SHARE = 5, 1 / 3  # of the first frame's steps
# The first frame is searched for false alarms at each of these angles. Turned, it stands in for
# other scenes.
SEARCH_ANGLES = (0.0, math.pi, math.pi / 2, -math.pi / 2, 0.0)
FIRST_WINDOW, FIRST_PARTICLES = 7, 768  # of each search
FIRST_ALARMS, FRAME_ALARMS = 16, 2  # kept from each search, and from each later frame
MEMORY_INTERVAL = 0.09  # seconds
LEAD_SHARE = 0.6  # of recover_threshold, over which a search stays on what it found
BROKEN_SHARE = 0.5  # of the last confidence


class CnnPfTracker(Tracker[CnnPfParameters]):
    """Turns inference mode off, since it learns even where the caller has disabled gradients."""

    parameters_type = CnnPfParameters

    @torch.inference_mode(False)
    def __init__(self, parameters: CnnPfParameters, device: str = "auto") -> None:
        self._device = resolve_device(device)
        super().__init__(parameters, str(self._device))
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(parameters.seed)
            pretrained = Features()
            if parameters.pretrained:
                load_trained(pretrained, "cnn_pf", parameters.weights_file, "features.")
            self._classifier = Classifier(pretrained, self._device)
        self._pretrained = pretrained.to(self._device)
        self._scorer = Scorer(self._classifier, self._pretrained, self._device)
        if self._device.type != "cpu":  # there, it would take longer than it saves
            self._warm_up()

    @torch.inference_mode(False)
    def _start(self, image: Image, box: Box) -> None:
        parameters = self.parameters
        self._box, self._frame = box, (image.shape[1], image.shape[0])
        self._camera, self._path = CameraMotion(image), Path(box.centre)
        self._filter = ParticleFilter(box, self._frame, parameters.seed, self._device)
        self._search: Iterator[tuple[float, float]] | None = None
        self._lead: Box | None = None
        self._followed = True  # without a break since it was last TRACKING
        self._last_confidence, self._since_update, self._since_memory = 1.0, math.inf, 0.0

        views = [self._sample_view(image, it) for it in FIRST_ANGLES]
        patch = box.padded(parameters.context)
        size = (box.width / patch.width, box.height / patch.height)
        self._samples = Samples(views, size, parameters.seed)
        self._gallery = Gallery(self._pretrained, middles(joined(*views)))
        self._learn_first_frame(image)
        self._filter.restart(box)

    @torch.inference_mode(False)
    def _look(self, image: Image, state: State, seconds: float) -> Sighting:
        self._since_update += seconds
        self._since_memory += seconds
        shift = self._camera.shift(image)
        self._path.advance(shift or 0, seconds)
        self._path.keep_within(self._frame)
        sweeping = state is State.LOST and self._lead is None
        view, region = self._sweep(image) if sweeping else self._predict(image, seconds)
        self._image, self._found = image, self._weigh(view)
        found = self._found
        confidence = found.score * likeness(found.cosines, followed=self._followed)

        x, y, width, height = found.mode
        dots = torch.cat([found.particles[:, :2], found.particles[:, 4:].sigmoid()], 1)
        # The whole picture has changed, and what is there now is a poorer match.
        broken = shift is None and confidence < BROKEN_SHARE * self._last_confidence
        self._followed &= not (broken or sweeping)
        return Sighting(
            Box.around(in_frame((x, y), self._frame), width, height),
            confidence,
            Overlay(region, particles=dots.numpy()),
            sweeping or (broken and state is State.TRACKING),
        )

    @torch.inference_mode(False)
    def _follow(self, sighting: Sighting, confidence: float, state: State) -> Box:
        parameters, box = self.parameters, sighting.box
        if state is State.LOST:
            self._lead = box if confidence > LEAD_SHARE * parameters.recover_threshold else None
        elif state is State.UNCERTAIN:
            if confidence > 0 and self._found.score > parameters.move_threshold:
                self._path.observe(box.centre)
            self._box = self._box.moved_to(self._path.centre)
            self._filter.restart(self._box)  # sizes measured in doubt are noise
        else:
            if self._search or self._lead:  # the jump to where it was found is no motion
                self._path, self._search, self._lead = Path(box.centre), None, None
            self._path.observe(box.centre)
            self._box, self._last_confidence, self._followed = box, confidence, True
            self._learn(confidence)
        return self._box

    def _predict(self, image: Image, seconds: float) -> tuple[View, Box]:
        last = self._lead or self._box
        expected = self._lead or last.moved_to(self._path.centre)
        view, region, field = self._view(image, expected, self.parameters.window)
        shift = complex(*expected.centre) - complex(*last.centre)
        self._filter.predict(shift, seconds, field, self.parameters)
        return view, region

    def _sweep(self, image: Image) -> tuple[View, Box]:
        parameters = self.parameters
        if self._search is None:
            step = self._box.padded(parameters.context).scaled(parameters.window - 1)
            self._search = search_centres(self._box, (step.width, step.height), self._frame)
        box = self._box.moved_to(next(self._search))
        view, region, field = self._view(image, box, parameters.window)
        self._filter.scatter(box, field, parameters.particles)
        return view, region

    def _weigh(self, view: View) -> Finding:
        boxes, sharpness = self._filter.boxes, self.parameters.sharpness
        found = self._scorer.score(view, boxes, self._gallery.known, sharpness)
        self._filter.weights = found.weights
        return found

    def _learn_first_frame(self, image: Image) -> None:
        steps = self.parameters.first_iterations
        self._classifier.restart()
        spacing = steps / (len(SEARCH_ANGLES) + 1)
        searches = {math.ceil(spacing * count): it for count, it in enumerate(SEARCH_ANGLES, 1)}
        for step in range(steps):
            if step in searches:
                view, _, field = self._view(image, self._box, FIRST_WINDOW, searches[step])
                self._filter.scatter(self._box, field, FIRST_PARTICLES)
                self._keep_alarms(self._weigh(view), FIRST_ALARMS)
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / COOLING_SHARE)
            self._classifier.learn(*self._samples.batch(), share * self.parameters.first_rate)

    def _learn(self, confidence: float) -> None:
        """The lazy update: only once the target no longer looks as the network knows it."""
        parameters, found = self.parameters, self._found
        due = (
            confidence < parameters.update_threshold
            and self._since_update >= parameters.update_interval
        )
        # A poorer frame may show what hides the target, so its update replays earlier ones.
        sure = confidence > parameters.sample_threshold
        if sure and not self._gallery.is_scenery(found.look, found.cosines, self._samples.recent):
            self._keep_alarms(found, FRAME_ALARMS)
            if due or self._since_memory >= MEMORY_INTERVAL:
                self._samples.newest = self._sample_view(self._image)
            if self._since_memory >= MEMORY_INTERVAL:
                self._samples.recent.append(self._samples.newest)
                self._gallery.add(found.look)
                self._since_memory = 0.0
        if due:
            for _ in range(parameters.update_iterations):
                self._classifier.learn(*self._samples.batch(), parameters.update_rate)
            self._since_update = 0.0

    def _keep_alarms(self, found: Finding, most: int) -> None:
        overlap = overlaps(found.particles[:, :4], as_batch(self._box))
        self._samples.add_alarms(found.patches, found.particles[:, 4], overlap, most)

    def _sample_view(self, image: Image, angle: float = 0.0) -> Planes:
        return self._scorer.planes(self._view(image, self._box, VIEW_PATCHES, angle)[0])

    def _view(
        self, image: Image, box: Box, patches: float, angle: float = 0.0
    ) -> tuple[View, Box, Box]:
        return view_around(image, box, self.parameters.context, patches, angle)
