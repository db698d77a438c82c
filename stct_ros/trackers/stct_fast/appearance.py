"""All that is known of how one target looks: two templates, the ensemble and a gallery."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import torch
from torch import Tensor

from stct_ros.trackers.boxes import Box
from stct_ros.trackers.contract import Image, Overlay
from stct_ros.trackers.crops import crop
from stct_ros.trackers.ensemble.training import Ensemble, Sample, centred_sample
from stct_ros.trackers.ensemble.views import first_views
from stct_ros.trackers.stct_fast.backbone import CELLS, INPUT_SIZE
from stct_ros.trackers.stct_fast.identity import Gallery, Signature, pattern, size_correction
from stct_ros.trackers.stct_fast.matcher import CONTEXT, Primer
from stct_ros.trackers.stct_fast.networks import Networks, View, template_of
from stct_ros.trackers.stct_fast.parameters import StctFastParameters
from stct_ros.trackers.stct_fast.peaks import find_peaks
from stct_ros.trackers.steps import device_step
from stct_ros.trackers.whitening import Whitening

QUIET_CHANNEL = 0.2  # of the mean spread; keeps scaling from turning a still channel into noise
LIKENESS_POWER = 1.5


class Candidate(NamedTuple):
    box: Box
    strength: float  # 0..1: the two networks' verdict
    likeness: float  # 0..1: the gallery's
    evidence: float  # the strength, lowered if neither the gallery nor the last frame knows it
    signature: Signature
    view: View

    @property
    def overlay(self) -> Overlay:
        return Overlay(self.view.region, self.view.heat)


class Memory(NamedTuple):
    """What was known of the target's looks at one moment, but for the ensemble."""

    gallery: Gallery
    primer: Primer


def region_around(box: Box) -> Box:
    return Box.around(box.centre, CONTEXT * box.side, CONTEXT * box.side)


class Appearance:
    def __init__(
        self, networks: Networks, image: Image, box: Box, parameters: StctFastParameters
    ) -> None:
        self._networks, self.device, self._parameters = networks, networks.device, parameters
        region = region_around(box)
        crops = first_views(image, region, INPUT_SIZE, parameters)
        views = [networks.describe(torch.from_numpy(it).to(self.device)) for it in crops]
        self._first = template_of(views[0][1], region, box)
        self._recent = self._offered = networks.prime(self._first, self._first)
        self._since_update = self._since_offer = 0.0

        features = torch.stack([it[0] for it in views])
        spread = features.std((0, 2, 3)).view(-1, 1, 1)
        self._spread = spread + QUIET_CHANNEL * spread.mean() + 1e-6
        scaled = features / self._spread
        self._whiten = Whitening(scaled, parameters.channels, parameters.whitening)
        samples = [self._sample(self._whiten(it), region, box) for it in scaled]
        self._ensemble = Ensemble(samples, parameters, parameters.seed)
        first, *others = scaled.cpu().numpy()
        self._first_signature = Signature.of(image, box, first, region)
        colours = self._first_signature.colours
        signatures = (Signature(pattern(box, it, region), colours) for it in others)
        self.gallery = Gallery([self._first_signature, *signatures], parameters.seed)
        self._ensemble.train(parameters.first_pace)

    def study(self) -> None:
        """The first frame is learned a few steps at a time, so that the first box is not late."""
        if self._ensemble.steps_left:
            updated = self._since_update == 0  # which took about as long as a step
            self._ensemble.train(max(self._parameters.first_pace - updated, 1))
        elif not self._ensemble.selected:
            self._ensemble.select()

    def memory(self) -> Memory:
        return Memory(copy(self.gallery), self._recent)

    def recall(self, memory: Memory) -> None:
        self.gallery = copy(memory.gallery)
        self._recent = self._offered = memory.primer

    def look(
        self, image: Image, places: Sequence[Box], least: int, memory: Memory | None = None
    ) -> list[Candidate]:
        """One pass around each of `places`. The `least` highest peaks of each always count."""
        parameters, candidates = self._parameters, []
        gallery, primer = memory or (self.gallery, self._recent)
        for view in self._views(image, [region_around(it) for it in places], primer):
            for box, strength in find_peaks(view, parameters.heat_weight, least):
                signature = Signature.of(image, box, view.features, view.region)
                likeness = gallery.stacked.likeness(signature)
                nearest = max(likeness, gallery.latest.likeness(signature))
                evidence = strength * min(nearest / parameters.full_likeness, 1) ** LIKENESS_POWER
                candidates.append(Candidate(box, strength, likeness, evidence, signature, view))
        return candidates

    def measure(self, target: Candidate) -> Box:
        """The target's box, drawn as the user drew the first."""
        view = target.view
        factor = size_correction(
            self._first_signature, target.signature, target.box, view.features, view.region
        )
        return target.box.scaled(factor)

    def learn(self, target: Candidate, box: Box, seconds: float, *, sure: bool) -> None:
        """From a TRACKING frame, in which the tracker settled on `box`."""
        self._since_update += seconds
        self._since_offer += seconds
        self.gallery.latest = target.signature
        view = target.view
        if sure and self._since_update >= self._parameters.update_interval:
            self._since_update = 0.0
            self._ensemble.update(self._sample(view.reduced, view.region, target.box))
            self.gallery.add(target.signature)
        if sure and self._since_offer >= self._parameters.template_interval:
            self._since_offer = 0.0
            # A template waits for the next, so one that led to doubt is never used.
            primer = self._networks.prime(
                self._first, template_of(view.embedding, view.region, box)
            )
            self._recent, self._offered = self._offered, primer

    def doubt(self) -> None:
        self._offered = self._recent

    def _views(self, image: Image, regions: list[Box], primer: Primer) -> Iterator[View]:
        crops = (torch.from_numpy(crop(image, it, INPUT_SIZE)) for it in regions)
        passes = [self._examine(it, primer) for it in crops]
        answers = torch.stack([it[0] for it in passes]).cpu().numpy()
        for region, maps, (_, *kept) in zip(regions, answers, passes, strict=True):
            # A copy, since an overlay may be kept for long.
            yield View(region, maps[0], maps[1], maps[2:6], maps[6].copy(), maps[7:], *kept)

    @device_step
    def _examine(self, pixels: Tensor, primer: Primer) -> tuple[Tensor, Tensor, Tensor]:
        """A `View`'s arrays as one (7 + C, 14, 14), and its two tensors."""
        features, embedding = self._networks.describe(pixels)
        (answer,) = self._networks.match(embedding, *primer)
        scaled = features / self._spread
        reduced = self._whiten(scaled)
        # If learning has diverged, nothing is claimed.
        heat = self._ensemble.heat_map(reduced).nan_to_num(0, 0).clamp(0, 1)
        return torch.cat([answer, heat[None], scaled]), reduced, embedding

    def _sample(self, reduced: Tensor, region: Box, box: Box) -> Sample:
        centre = box.in_cells(region, CELLS).centre
        return centred_sample(reduced, centre, self._parameters.label_sigma)
