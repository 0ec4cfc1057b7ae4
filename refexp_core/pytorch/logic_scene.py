"""SGMN-Logic's encoding of an image."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .graph import ImageGraph, area, centres, sides, take
from .layers import MLP, Linear


class Perceptron(nn.Module):
    """Linear, ReLU, Linear."""

    def __init__(self, size: int, hidden: int, width: int) -> None:
        super().__init__()
        self.linear_1, self.linear_2 = Linear(size, hidden), nn.Linear(hidden, width)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.linear_2(self.linear_1(*parts).relu())


def box_geometry(images: ImageGraph) -> Tensor:
    """The corners, the log area and the log aspect."""
    corners, share, size = images.locations[:, :4], images.locations[:, 4:], sides(images.boxes)
    aspect = size[:, :1] / size[:, 1:]
    return torch.cat([4 * corners - 2, share.log() / 2 + 2, 2 * aspect.log()], 1)


def pair_geometry(images: ImageGraph) -> Tensor:
    """The corners' differences and sums, and the sides' log ratios."""
    corners_i, corners_j = images.ends(images.locations[:, :4])
    size_i, size_j = map(sides, images.ends(images.boxes))
    difference, total = corners_j - corners_i, corners_i + corners_j
    parts = [4 * difference, (16 * difference).tanh(), 2 * (total - 1), (size_j / size_i).log()]
    return torch.cat(parts, 1)


def sizes_and_distance(images: ImageGraph) -> Tensor:
    """Near ties in width, height and area, and the log distance between the centres."""
    size_i, size_j = map(sides, images.ends(images.boxes))
    ratios = (size_j / size_i).log()
    close_up = (12 * torch.cat([ratios, ratios.sum(1, keepdim=True)], 1)).tanh()
    return 2 * torch.cat([close_up, log_distance(images)], 1)


def log_distance(images: ImageGraph) -> Tensor:
    """The log of the centres' squared distance, as a share of the image's area, about zero."""
    centre_i, centre_j = images.ends(centres(images.boxes))
    image_area = take(area(sides(images.boxes)) / images.locations[:, 4:], images.receivers)
    squared = (centre_j - centre_i).square().sum(1, keepdim=True) / image_area
    return (squared + 0.01).log() + 2


def with_measures(
    objects: Tensor, edges: Tensor, geometry: Tensor, images: ImageGraph
) -> tuple[Tensor, Tensor, Tensor]:
    """Appends the boxes' own measures: 15 to an object, 15 to an edge and 8 to its geometry."""
    first, last = images.locations[:, :2], images.locations[:, 2:4]
    centre, size = (first + last) / 2, sides(images.boxes).log()
    x, y, place = centre[:, :1], centre[:, 1:], torch.cat([centre, last[:, 1:]], 1)
    keys_i, keys_j = images.ends(torch.cat([place, x + y, x - y, size, size.sum(1, True)], 1))
    lead = (20 * (keys_j - keys_i)).tanh()
    distance = thermometer(log_distance(images), [k / 3 for k in range(-3, 4)], 4)
    return (
        torch.cat([objects, thermometer(place, [k / 8 for k in range(2, 7)], 30)], 1),
        torch.cat([edges, 2 * lead, distance], 1),
        torch.cat([geometry, lead], 1),
    )


def color_difference(color: Tensor, images: ImageGraph) -> Tensor:
    """Softly, whether the colours differ."""
    color_i, color_j = images.ends(color)
    return thermometer((color_j - color_i).square().sum(1, keepdim=True), [0.3], 10)


def thermometer(x: Tensor, levels: list[float], slope: float) -> Tensor:
    """Softly, whether each value is above each level."""
    return 2 * (slope * torch.cat([x - level for level in levels], 1)).tanh()


def overlap(images: ImageGraph) -> Tensor:
    """How much of box i lies in box j: first where j reaches lower, second where it does not."""
    box_i, box_j = images.ends(images.boxes)
    end_i, end_j = (box[:, :2] + sides(box) for box in (box_i, box_j))
    common = torch.min(end_i, end_j) - torch.max(box_i[:, :2], box_j[:, :2])
    share = 4 * area(common.relu() / sides(box_i))
    lower = end_j[:, 1:] > end_i[:, 1:]
    return torch.cat([share * lower, share * ~lower], 1)


def precedence(images: ImageGraph) -> Tensor:
    """Softly, whether j exceeds i in its centre's x and y, in its bottom edge and in its area."""
    first, last, share = images.locations[:, :2], images.locations[:, 2:4], images.locations[:, 4:]
    keys = torch.cat([(first + last) / 2, last[:, 1:], share.log() / 4], 1)
    keys_i, keys_j = images.ends(keys)
    return (40 * (keys_j - keys_i)).sigmoid()


class Lookalikes(nn.Module):
    """Counts, softly, the objects that look like each object and lie to each side of it."""

    def __init__(self) -> None:
        super().__init__()
        self.noticed = Perceptron(6, 16, 1)

    def forward(self, look: Tensor, place: Tensor, images: ImageGraph) -> Tensor:
        look_i, look_j = images.ends(functional.normalize(look))
        cosine = (look_i * look_j).sum(1, keepdim=True)
        noticed = (self.noticed(place) + images.locations[:, 4:].log() + 5).sigmoid()
        weight = (20 * (cosine - 0.8)).sigmoid() * take(noticed, images.senders)
        exceeds = precedence(images)
        counts = images.segment_sum(weight * torch.cat([exceeds, 1 - exceeds], 1))
        more, less = counts[:, :4], counts[:, 4:]
        balance = (more - less) / (more + less + 0.5)
        return torch.cat([counts.log1p(), 2 * (-2 * counts).exp(), 2 * balance], 1)


class SceneEncoder(nn.Module):
    """An image's objects, the edges between all their pairs, and those edges' geometry alone.

    With `color_features`, the objects' colours come fourth, and the objects hold none.
    """

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        width, edge_size, counts_size = config.width, config.edge_size, 20 * config.count_lookalikes
        self.dropout = nn.Dropout(config.feature_dropout)
        self.form_size = config.feature_size - config.color_features
        self.look, self.place = MLP(self.form_size, width), Perceptron(6, width, width)
        self.color = MLP(config.color_features, width) if config.color_features else None
        self.position = Perceptron(6, width, edge_size)
        self.fine_geometry, self.direct_geometry = config.fine_geometry, config.direct_geometry
        self.geometry = Perceptron(16 + 4 * config.fine_geometry, width, edge_size)
        self.traits = Linear(2 * width if self.color else width, edge_size)
        self.likeness = Perceptron(edge_size, edge_size, edge_size)
        self.shown = nn.Linear(edge_size, edge_size // 2)
        self.lookalikes = Lookalikes() if config.count_lookalikes else None
        self.context = Perceptron(width + edge_size // 2 + 2 + counts_size, width, width)
        self.shortcut = Linear(2 + counts_size, width)

    def forward(self, images: ImageGraph) -> tuple[Tensor, ...]:
        place, covering = box_geometry(images), overlap(images)
        features = self.dropout(images.features)
        look = self._look(features)
        colors = [self.color(features[:, self.form_size :])] if self.color else []
        alone = look + self.place(place)

        position_i, position_j = images.ends(2 * self.position(place))
        traits_i, traits_j = images.ends(self.traits(alone, *colors))
        fine = [sizes_and_distance(images)] if self.fine_geometry else []
        geometry = self.geometry(pair_geometry(images), covering, *fine) + position_j - position_i
        edges = geometry + self.likeness(traits_i * traits_j)

        shown = self.shown(geometry if colors else edges)
        most = images.segment_max(torch.cat([shown, 2 * covering], 1))
        counts = [self.lookalikes(look, place, images)] if self.lookalikes else []
        context = self.context(alone, most, *counts)
        objects = alone + context + self.shortcut(most[:, -2:].tanh(), *counts)
        if self.direct_geometry:
            objects, edges, geometry = with_measures(objects, edges, geometry, images)
            if self.color:
                color = images.features[:, self.form_size :]
                edges = torch.cat([edges, color_difference(color, images)], 1)
        return objects, edges, geometry, *colors

    def _look(self, features: Tensor) -> Tensor:
        return self.look(features[:, : self.form_size])
