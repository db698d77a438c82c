"""The network that we train. It finds, in one view, the target that two other views show.

A template is a whole view with the target's box, so it also shows what is not the target. The
first template says what the user meant; the recent one says how it and its surroundings look now.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from stct_ros.trackers.stct_fast.backbone import CELLS, CHANNELS

CONTEXT = 4.0  # a view's side over the target's
WIDTH = 96
KEY_WIDTH = 48
VALUE_WIDTH = 22
GEOMETRY = 7
SHARPNESS = 14.0  # of the attention, on cosines
OUTSIDE_WEIGHT = 0.1
SCORE_PRIOR = -4.0


class Template(NamedTuple):
    embedding: Tensor  # (N, WIDTH, 14, 14)
    box: Tensor  # (N, 4): left, top, right, bottom, in cells


class Primer(NamedTuple):
    """All that the search needs of two templates. It is worked out once, and serves many views."""

    modulation: Tensor  # (N, 2 * WIDTH, 1, 1): a gain and a shift for each channel
    keys: Tensor  # (reads, 2N, KEY_WIDTH, 196)
    values: Tensor  # (reads, 2N, 196, VALUE_WIDTH + 2)


class Answer(NamedTuple):
    """For each cell. All but the boxes are logits."""

    score: Tensor  # (N, 14, 14): the target's centre is here
    overlap: Tensor  # (N, 14, 14): the IoU that this cell's box will have
    boxes: Tensor  # (N, 4, 14, 14): left, top, right, bottom, in cells
    mask: Tensor  # (N, 4, 14, 14): each quarter of the cell is on the target; only for training


class Matcher(nn.Module):
    places: Tensor

    def __init__(self) -> None:
        super().__init__()
        centres = torch.arange(CELLS) + 0.5
        places = torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
        self.register_buffer("places", places, persistent=False)  # (2, 14, 14): x, y
        self.embed = nn.Sequential(
            nn.Conv2d(CHANNELS, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH), Block()
        )
        self.summarise = nn.Sequential(
            nn.Linear(2 * (WIDTH + 2), 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 2 * WIDTH)
        )
        self.reads = nn.ModuleList([Read(), Read()])
        self.stages = nn.ModuleList(
            nn.Sequential(*(Block() for _ in range(count))) for count in (2, 3)
        )
        outputs = nn.Conv2d(WIDTH, 10, 1)
        nn.init.normal_(outputs.weight, std=0.01)
        outputs.bias = nn.Parameter(torch.tensor([SCORE_PRIOR, *[0.0] * 9]))
        self.head = nn.Sequential(nn.BatchNorm2d(WIDTH), outputs)

    def forward(self, embedding: Tensor, first: Template, recent: Template) -> Answer:
        """`embedding` is `embed` of the backbone's features: (N, WIDTH, 14, 14)."""
        return self.search(embedding, self.prime(first, recent))

    def prime(self, first: Template, recent: Template) -> Primer:
        # Both templates go through each layer as one batch: (2N, ...).
        memory, boxes = (torch.cat(it) for it in zip(first, recent, strict=True))
        geometry = self._geometry(boxes)
        inside = geometry[:, :1]
        look = (memory * inside).sum((2, 3)) / (inside.sum((2, 3)) + 1e-3)
        summary = torch.cat([look, (boxes[:, 2:] - boxes[:, :2]).log() - 1], 1)
        modulation = self.summarise(torch.cat(summary.chunk(2), 1))[:, :, None, None]
        tables = (cast("Read", it).tables(memory, geometry) for it in self.reads)
        return Primer(modulation, *map(torch.stack, zip(*tables, strict=True)))

    def search(self, embedding: Tensor, primer: Primer) -> Answer:
        maps, (gain, shift) = embedding, primer.modulation.chunk(2, 1)
        for index, (read, stage) in enumerate(zip(self.reads, self.stages, strict=True)):
            found = read(maps, primer.keys[index], primer.values[index])
            maps = stage((maps if index else maps * gain + shift) + found)
        score, overlap, reach, mask = self.head(maps).split([1, 1, 4, 4], 1)
        before, after = (reach.clamp(-4, 2).exp() * (CELLS / CONTEXT / 2)).chunk(2, 1)
        corners = torch.cat([self.places - before, self.places + after], 1)
        return Answer(score[:, 0], overlap[:, 0], corners, mask)

    def _geometry(self, boxes: Tensor) -> Tensor:
        """(N, 4) -> (N, GEOMETRY, 14, 14): how much of each cell is in the box, and where."""
        low, high = boxes[:, :, None, None].chunk(2, 1)
        before, after = self.places - low, high - self.places
        covered = (before.clamp(max=0.5) + after.clamp(max=0.5)).clamp(min=0)
        relative = ((before - after) / (high - low)).clamp(-2, 2)
        edges = torch.cat([before, after], 1).clamp(-2, 6) / 2 - 1
        return torch.cat([covered[:, :1] * covered[:, 1:], relative, edges], 1)


class Read(nn.Module):
    """Attention from each cell to each template: how well it matches, and which part."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key = (nn.Conv2d(WIDTH, KEY_WIDTH, 1) for _ in range(2))
        self.query.load_state_dict(self.key.state_dict())  # like matches like from the start
        self.look = nn.Conv2d(WIDTH, VALUE_WIDTH, 1, bias=False)
        self.place = nn.Sequential(
            nn.Conv2d(GEOMETRY, 32, 1), nn.ReLU(), nn.Conv2d(32, VALUE_WIDTH, 1)
        )
        self.mix = nn.Conv2d(2 * (VALUE_WIDTH + 2), WIDTH, 1)

    def tables(self, memory: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        """The templates' embeddings and geometry, (2N, ...) -> a `Primer`'s keys and values."""
        keys = functional.normalize(self.key(memory).flatten(2)) * SHARPNESS
        inside = _rows(geometry[:, :1])
        values = _rows(0.3 * self.look(memory) + 3 * self.place(geometry))
        return keys, torch.cat([values * (inside + OUTSIDE_WEIGHT), inside, 1 - inside], 2)

    def forward(self, maps: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """(N, WIDTH, 14, 14), in and out."""
        queries = functional.normalize(_rows(self.query(maps)), dim=2)
        sums = (queries.repeat(2, 1, 1) @ keys).exp() @ values  # by way of (2N, 196, 196)
        total, masses = torch.split(sums, [VALUE_WIDTH, 2], 2)
        weight = masses[..., :1] + OUTSIDE_WEIGHT * masses.sum(2, keepdim=True)
        # The log of a mass is a soft maximum of the cosines: with the target, and with the rest.
        found = torch.cat([total / weight, ((masses + 1e-3).log() - SHARPNESS / 2) / 2], 2)
        both = torch.cat(found.chunk(2), 2).view(-1, CELLS, CELLS, self.mix.in_channels)
        mixed: Tensor = self.mix(both.permute(0, 3, 1, 2))
        return mixed


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.Conv2d(WIDTH, 2 * WIDTH, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * WIDTH, WIDTH, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = self.layers(maps)
        return maps + change


def _rows(maps: Tensor) -> Tensor:
    """(N, C, H, W) -> (N, H * W, C)."""
    return maps.flatten(2).transpose(1, 2)
