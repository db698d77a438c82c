"""The search for one lost target: a bounded number of views in each frame."""

from __future__ import annotations

import itertools
import math

from stct_ros.trackers.boxes import Box, Floats
from stct_ros.trackers.contract import Image
from stct_ros.trackers.search import search_boxes
from stct_ros.trackers.stct_fast.colours import ColourSearch
from stct_ros.trackers.stct_fast.matcher import CONTEXT

WIDER = 1.2  # the matcher still knows a target that is this much smaller in its view
LEAD_REACH = 1.5  # sides that it may move between frames
STEP = 0.7  # of a view; the matcher was taught to find centres within this much of one


class Search:
    """Takes turns at the expected and the last place, the target's colours, and a sweep."""

    def __init__(self, last: Box, histogram: Floats, frame: tuple[int, int]) -> None:
        wide = last.scaled(WIDER)
        self._sweep = search_boxes(wide, STEP * CONTEXT * wide.side, frame)
        self._colours = ColourSearch(histogram, last)
        self._turns = itertools.cycle(("expected", "colours", "sweep", "last", "colours", "sweep"))
        self._last = last
        self.lead: Box | None = None  # a candidate worth a look in the next frame too

    def places(self, image: Image, expected: Box, count: int) -> list[Box]:
        places = [self.lead] if self.lead else []
        while len(places) < count:
            match next(self._turns):
                case "colours":
                    places.append(self._colours.next_box(image))
                case "sweep":
                    places.append(next(self._sweep))
                case turn:
                    place = expected if turn == "expected" else self._last
                    places += [] if self.is_lead(place) else [place]
        return places

    def is_lead(self, box: Box) -> bool:
        lead = self.lead
        return lead is not None and math.dist(box.centre, lead.centre) < LEAD_REACH * lead.side
