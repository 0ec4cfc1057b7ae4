"""SGMN-Logic's encoding of an image's nodes and edges, made once for all its expressions."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core import boxes
from refexp_core.layers import MLP, Dropout, ImageGraph, Linear, take, unit_length


class SceneEncoding(NamedTuple):
    objects: Float[Array, "nodes width"]
    edges: Float[Array, "edges edge_size"]  # geometry and looks
    geometry: Float[Array, "edges edge_size"]
    colors: Float[Array, "nodes width"] | None = None  # where `objects` holds none


class Perceptron(nn.Module):
    """Linear, ReLU, Linear."""

    hidden: int
    width: int

    @nn.compact
    def __call__(self, *parts: Float[Array, "rows _"]) -> Float[Array, "rows width"]:
        hidden = nn.relu(Linear(self.hidden, name="linear_1")(*parts))
        return Linear(self.width, name="linear_2")(hidden)


class SceneEncoder(nn.Module):
    width: int
    edge_size: int
    feature_dropout: float
    count_lookalikes: bool
    color_features: int = 0
    fine_geometry: bool = False

    @nn.compact
    def __call__(self, images: ImageGraph, train: bool) -> SceneEncoding:
        features = Dropout(self.feature_dropout)(images.features, train=train)
        colors = None
        if self.color_features:
            features, hue = features[:, : -self.color_features], features[:, -self.color_features :]
            colors = MLP(self.width, name="color")(hue, counted=images.nodes.real, train=train)
        place, covering = box_geometry(images), 4 * boxes.overlap(*images.ends(images.boxes))
        look = self._look(features, images, train)
        alone = look + Perceptron(self.width, self.width, name="place")(place)

        # A difference of positions orders objects consistently, which a free edge need not.
        position = 2 * Perceptron(self.width, self.edge_size, name="position")(place)
        position_i, position_j = images.ends(position)
        free = Perceptron(self.width, self.edge_size, name="geometry")
        fine = [sizes_and_distance(images)] if self.fine_geometry else []
        geometry = free(pair_geometry(images), covering, *fine) + position_j - position_i
        parts = (alone,) if colors is None else (alone, colors)
        traits_i, traits_j = images.ends(Linear(self.edge_size, name="traits")(*parts))
        likeness = Perceptron(self.edge_size, self.edge_size, name="likeness")
        edges = geometry + likeness(traits_i * traits_j)

        # The most that any edge shows of each kind, such as being covered or being left of a peer.
        shown = Linear(self.edge_size // 2, name="shown")(edges if colors is None else geometry)
        most = images.segment_max(jnp.concatenate([shown, 2 * covering], 1))
        counts = (
            [Lookalikes(name="lookalikes")(look, place, images)] if self.count_lookalikes else []
        )
        context = Perceptron(self.width, self.width, name="context")(alone, most, *counts)
        shortcut = Linear(self.width, name="shortcut")(jnp.tanh(most[:, -2:]), *counts)
        return SceneEncoding(alone + context + shortcut, edges, geometry, colors)

    def _look(self, features: Array, images: ImageGraph, train: bool) -> Array:
        return MLP(self.width, name="look")(features, counted=images.nodes.real, train=train)


class Lookalikes(nn.Module):
    """Counts, softly, the objects that look like each object and lie to each side of it."""

    @nn.compact
    def __call__(
        self, look: Float[Array, "nodes width"], place: Float[Array, "nodes 6"], images: ImageGraph
    ) -> Float[Array, "nodes 20"]:
        look_i, look_j = images.ends(unit_length(look))
        cosine = (look_i * look_j).sum(-1, keepdims=True)
        alike = nn.sigmoid(20 * (cosine - 0.8))
        # People overlook small objects when they count.
        log_area = jnp.log(images.locations[:, 4:])
        noticed = nn.sigmoid(Perceptron(16, 1, name="noticed")(place) + log_area + 5)
        weight = alike * take(noticed, images.senders)
        exceeds = precedence(images)
        counts = images.segment_sum(weight * jnp.concatenate([exceeds, 1 - exceeds], -1))
        more, less = jnp.split(counts, 2, -1)
        balance = (more - less) / (more + less + 0.5)
        return jnp.concatenate([jnp.log1p(counts), 2 * jnp.exp(-2 * counts), 2 * balance], -1)


def box_geometry(images: ImageGraph) -> Float[Array, "nodes 6"]:
    """The corners, the log area and the log aspect, scaled to a spread of about one."""
    corners, area = images.locations[:, :4], images.locations[:, 4:]
    width, height = jnp.split(boxes.sides(images.boxes), 2, -1)
    return jnp.concatenate(
        [4 * corners - 2, jnp.log(area) / 2 + 2, 2 * jnp.log(width / height)], -1
    )


def pair_geometry(images: ImageGraph) -> Float[Array, "edges 14"]:
    """The corners' differences and sums, and the sides' log ratios, scaled likewise."""
    corners_i, corners_j = images.ends(images.locations[:, :4])
    size_i, size_j = map(boxes.sides, images.ends(images.boxes))
    difference = corners_j - corners_i
    close_up = jnp.tanh(16 * difference)  # of near ties
    return jnp.concatenate(
        [4 * difference, close_up, 2 * (corners_i + corners_j - 1), jnp.log(size_j / size_i)], -1
    )


def sizes_and_distance(images: ImageGraph) -> Float[Array, "edges 4"]:
    """Near ties in width, height and area, and the log distance between the centres."""
    size_i, size_j = map(boxes.sides, images.ends(images.boxes))
    ratios = jnp.log(size_j / size_i)
    close_up = jnp.tanh(12 * jnp.concatenate([ratios, ratios.sum(-1, keepdims=True)], -1))
    return 2 * jnp.concatenate([close_up, log_distance(images)], -1)


def log_distance(images: ImageGraph) -> Float[Array, "edges 1"]:
    """The log of the centres' squared distance, as a share of the image's area, about zero."""
    centre_i, centre_j = images.ends(boxes.centres(images.boxes))
    image_area, _ = images.ends(boxes.sides(images.boxes).prod(-1) / images.locations[:, 4])
    squared = jnp.square(centre_j - centre_i).sum(-1) / image_area
    return jnp.log(squared + 0.01)[:, None] + 2


def with_measures(scene: SceneEncoding, images: ImageGraph, color_features: int) -> SceneEncoding:
    """Appends the boxes' own measures, which a perceptron blurs most where they nearly tie."""
    first, last = images.locations[:, :2], images.locations[:, 2:4]
    x, y = jnp.split((first + last) / 2, 2, -1)
    place = jnp.concatenate([x, y, last[:, 1:]], -1)
    size = jnp.log(boxes.sides(images.boxes))
    keys = jnp.concatenate([place, x + y, x - y, size, size.sum(-1, keepdims=True)], -1)
    keys_i, keys_j = images.ends(keys)
    lead = jnp.tanh(20 * (keys_j - keys_i))
    distance = thermometer(log_distance(images), [k / 3 for k in range(-3, 4)], 4)
    position = thermometer(place, [k / 8 for k in range(2, 7)], 30)
    colors = [color_difference(images, color_features)] if color_features else []
    return scene._replace(
        objects=jnp.concatenate([scene.objects, position], -1),
        edges=jnp.concatenate([scene.edges, 2 * lead, distance, *colors], -1),
        geometry=jnp.concatenate([scene.geometry, lead], -1),
    )


def color_difference(images: ImageGraph, color_features: int) -> Float[Array, "edges 1"]:
    """Softly, whether the colours differ. A short run may never learn that from the traits."""
    color_i, color_j = images.ends(images.features[:, -color_features:])
    return thermometer(jnp.square(color_j - color_i).sum(-1, keepdims=True), [0.3], 10)


def thermometer(x: Float[Array, "rows _"], levels: list[float], slope: float) -> Array:
    """Softly, whether each value is above each level."""
    return 2 * jnp.tanh(slope * jnp.concatenate([x - level for level in levels], -1))


def precedence(images: ImageGraph) -> Float[Array, "edges 4"]:
    """Softly, whether j exceeds i in its centre's x and y, in its bottom edge and in its area."""
    first, last, area = jnp.split(images.locations, (2, 4), -1)
    keys = jnp.concatenate([(first + last) / 2, last[:, 1:], jnp.log(area) / 4], -1)
    keys_i, keys_j = images.ends(keys)
    return nn.sigmoid(40 * (keys_j - keys_i))
