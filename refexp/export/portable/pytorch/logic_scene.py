"""SGMN-Logic's encoding of an image."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import boxes
from .layers import MLP, Linear
from .layout import Layout, take


class Perceptron(nn.Module):
    """Linear, ReLU, Linear."""

    def __init__(self, size: int, hidden: int, width: int) -> None:
        super().__init__()
        self.linear_1, self.linear_2 = Linear(size, hidden), nn.Linear(hidden, width)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.linear_2(self.linear_1(*parts).relu())


def box_geometry(layout: Layout) -> Tensor:
    """The corners, the log area and the log aspect."""
    corners, area, size = (
        layout.locations[:, :4],
        layout.locations[:, 4:],
        boxes.sides(layout.boxes),
    )
    aspect = size[:, :1] / size[:, 1:]
    return torch.cat([4 * corners - 2, area.log() / 2 + 2, 2 * aspect.log()], 1)


def pair_geometry(layout: Layout) -> Tensor:
    """The corners' differences and sums, and the sides' log ratios."""
    corners = layout.locations[:, :4]
    corners_i, corners_j = take(corners, layout.pair_i), take(corners, layout.pair_j)
    size_i, size_j = map(boxes.sides, layout.pair_boxes)
    difference, total = corners_j - corners_i, corners_i + corners_j
    parts = [4 * difference, (16 * difference).tanh(), 2 * (total - 1), (size_j / size_i).log()]
    return torch.cat(parts, 1)


def overlap(layout: Layout) -> Tensor:
    """How much of box i lies in box j: first where j reaches lower, second where it does not."""
    box_i, box_j = layout.pair_boxes
    end_i, end_j = (box[:, :2] + boxes.sides(box) for box in (box_i, box_j))
    common = torch.min(end_i, end_j) - torch.max(box_i[:, :2], box_j[:, :2])
    share = 4 * boxes.area(common.relu() / boxes.sides(box_i))
    lower = end_j[:, 1:] > end_i[:, 1:]
    return torch.cat([share * lower, share * ~lower], 1)


def precedence(layout: Layout) -> Tensor:
    """Softly, whether j exceeds i in its centre's x and y, in its bottom edge and in its area."""
    first, last, area = layout.locations[:, :2], layout.locations[:, 2:4], layout.locations[:, 4:]
    keys = torch.cat([(first + last) / 2, last[:, 1:], area.log() / 4], 1)
    return (40 * (take(keys, layout.pair_j) - take(keys, layout.pair_i))).sigmoid()


class Standing(nn.Module):
    """Where an object stands among those that look like it: how many lie to each side of it."""

    def __init__(self) -> None:
        super().__init__()
        self.noticed = Perceptron(6, 16, 1)

    def forward(self, look: Tensor, place: Tensor, layout: Layout) -> Tensor:
        i, j, direction = layout.pair_i, layout.pair_j, functional.normalize(look)
        cosine = (take(direction, i) * take(direction, j)).sum(1, keepdim=True)
        noticed = (self.noticed(place) + layout.locations[:, 4:].log() + 5).sigmoid()
        weight, exceeds = (20 * (cosine - 0.8)).sigmoid() * take(noticed, j), precedence(layout)
        counts = layout.pairs.unpack(weight * torch.cat([exceeds, 1 - exceeds], 1)).sum(1)
        more, less = counts[:, :4], counts[:, 4:]
        balance = (more - less) / (more + less + 0.5)
        return torch.cat([counts.log1p(), 2 * (-2 * counts).exp(), 2 * balance], 1)


class SceneEncoder(nn.Module):
    """An image's objects, the edges between all their pairs, and those edges' geometry alone."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        width, edge_size, standing_size = config.width, config.edge_size, 20 * config.standing
        self.dropout = nn.Dropout(config.feature_dropout)
        self.look, self.place = MLP(config.feature_size, width), Perceptron(6, width, width)
        self.position = Perceptron(6, width, edge_size)
        self.geometry = Perceptron(16, width, edge_size)
        self.traits = nn.Linear(width, edge_size)
        self.likeness = Perceptron(edge_size, edge_size, edge_size)
        self.shown = nn.Linear(edge_size, edge_size // 2)
        self.standing = Standing() if config.standing else None
        self.context = Perceptron(width + edge_size // 2 + 2 + standing_size, width, width)
        self.shortcut = Linear(2 + standing_size, width)

    def forward(self, layout: Layout) -> tuple[Tensor, Tensor, Tensor]:
        i, j, place, covering = layout.pair_i, layout.pair_j, box_geometry(layout), overlap(layout)
        look = self.look(self.dropout(layout.features))
        alone = look + self.place(place)

        position, traits = 2 * self.position(place), self.traits(alone)
        geometry = self.geometry(pair_geometry(layout), covering)
        geometry = geometry + take(position, j) - take(position, i)
        edges = geometry + self.likeness(take(traits, i) * take(traits, j))

        most = layout.pairs.unpack(torch.cat([self.shown(edges).relu(), 2 * covering], 1)).amax(1)
        standing = [self.standing(look, place, layout)] if self.standing else []
        context = self.context(alone, most, *standing)
        return alone + context + self.shortcut(most[:, -2:].tanh(), *standing), edges, geometry
