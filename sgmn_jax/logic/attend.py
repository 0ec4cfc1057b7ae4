"""Each step's phrases against the objects and edges of its image."""

import flax.linen as nn
from jaxtyping import Array, Float

from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.rows import take
from sgmn_jax.logic.scene_encoder import SceneEncoding

StepPhrases = Float[Array, "expressions steps size"]
PerStepAndPair = Float[Array, "steps candidate_pair_rows"]


class AttendNode(nn.Module):
    """The logit `query · object + bias(query)`."""

    @nn.compact
    def __call__(
        self, phrases: StepPhrases, scene: SceneEncoding, layout: Layout
    ) -> Float[Array, "steps candidate_rows"]:
        expression = layout.candidates.coordinate(0)
        query = take(Linear(scene.objects.shape[-1], name="query")(phrases), expression)
        bias = take(Linear(1, name="bias")(phrases)[..., 0], expression)
        return ((query * take(scene.objects, layout.candidate_object)[:, None]).sum(-1) + bias).T


class AttendRelation(nn.Module):
    """`γ_ij = sigmoid(query · edge_ij + bias(query))`."""

    @nn.compact
    def __call__(
        self, phrases: StepPhrases, scene: SceneEncoding, layout: Layout
    ) -> PerStepAndPair:
        query = _for_step_pairs(Linear(scene.edges.shape[-1], name="query")(phrases), layout)
        bias = _for_step_pairs(Linear(1, name="bias")(phrases)[..., 0], layout)
        logits = (query * _edges_of_step_pairs(scene.edges, layout)).sum(-1) + bias
        return layout.step_pairs.unpack(nn.sigmoid(logits)).T


class AttendOrder(nn.Module):
    """`before_ij = sigmoid(z_ij - z_ji)`, where `z_ij = query · geometry_ij`."""

    @nn.compact
    def __call__(
        self, phrases: StepPhrases, scene: SceneEncoding, layout: Layout
    ) -> PerStepAndPair:
        query = _for_step_pairs(Linear(scene.geometry.shape[-1], name="query")(phrases), layout)
        lead = scene.geometry - take(scene.geometry, layout.pair_reverse)
        logits = (query * _edges_of_step_pairs(lead, layout)).sum(-1)
        return layout.step_pairs.unpack(nn.sigmoid(logits)).T


def _for_step_pairs(per_step: Float[Array, "expressions steps ..."], layout: Layout) -> Array:
    pair, step = map(layout.step_pairs.coordinate, range(2))
    return per_step[layout.candidate_pairs.coordinate(0)[pair], step]


def _edges_of_step_pairs(edges: Float[Array, "pair_rows size"], layout: Layout) -> Array:
    return take(edges, layout.candidate_pair_pair[layout.step_pairs.coordinate(0)])
