"""SGMN, the scene graph guided modular network."""

from typing import ClassVar

import flax.linen as nn
import jax
from jaxtyping import Array

from refexp_core.batch import Batch, Steps
from refexp_core.layers import ExpressionGraph, Linear, Phrases, WordAttention, mask_scores
from refexp_core.model import Model, Output
from sgmn_jax.executor import execute
from sgmn_jax.layers import PhraseEncoder, sharpen
from sgmn_jax.modules import (
    MERGES,
    AttendNode,
    AttendRelation,
    Queries,
    SGMNRules,
    StepAttention,
    nearest_neighbours,
)

LOOK, LOC, REL = range(3)  # the order of the word attentions and of β


class SGMN(Model):
    """The defaults are the paper's sizes.

    A step is a leaf or an edge of the language graph, as `text.phrasing.plan` lists them.

    Attributes:
        width: Of every hidden and match layer.
        location: Whether AttendNode has its location module.
        neighbours: How many nearest objects each one has edges to.
        transfer: False for the ablation without Transfer.
        norm: False for the ablation without Norm.
        merge: `sum`, or the ablations `max` and `min`.
    """

    phrasing: str = "triples"
    embedding_size: int = 300
    lstm_size: int = 512
    width: int = 1024
    dropout: float = 0.2
    location: bool = True
    neighbours: int = 5
    transfer: bool = True
    norm: bool = True
    merge: str = "sum"

    phrasings: ClassVar[tuple[str, ...]] = ("triples",)
    map_axes: ClassVar[dict[str, str]] = {
        "step_maps": "steps objects",  # the step's subject so far
        "word_attention": "steps _ length",  # for look, loc and rel
        "module_weights": "steps _",  # β
        "look": "steps objects",  # λ
        "loc": "steps objects",
        "relation": "steps objects neighbours",  # γ
        "neighbours": "objects neighbours",  # the objects that γ is about
    }

    def __post_init__(self) -> None:
        self.require("merge", tuple(MERGES))
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        steps = batch.steps
        assert steps is not None
        graph, phrases = ExpressionGraph(batch), Phrases(batch)
        images = graph.images
        encoding = PhraseEncoder(
            self.vocabulary_size, self.embedding_size, self.lstm_size, self.dropout, name="encoder"
        )(phrases, train=train)
        words = phrases.slots.unpack(encoding.words)
        alpha, v = WordAttention(3, name="attention")(phrases, encoding.contexts, words)  # eq. 1, 3
        beta = phrases.rows.unpack(nn.sigmoid(Linear(3, name="module_weights")(encoding.whole)))
        maps = {"word_attention": phrases.rows.unpack(alpha), "module_weights": beta}

        def queries(module: int, used: Array = phrases.rows.real) -> Queries:
            return Queries(v[:, module], used, phrases.rows)

        look = AttendNode(self.width, self.dropout, project=False, name="look")
        maps["look"] = look(images.features, queries(LOOK), graph, train)
        subject = beta[..., LOOK, None] * maps["look"]
        if self.location:
            loc = AttendNode(self.width, self.dropout, project=True, name="loc")
            maps["loc"] = loc(images.locations, queries(LOC), graph, train)
            subject += beta[..., LOC, None] * maps["loc"]

        neighbours = nearest_neighbours(images, self.neighbours)
        maps["neighbours"] = images.nodes.unpack(neighbours.objects)[batch.image_index]
        if self.transfer:
            is_relation = phrases.rows.pack((steps.source >= 0) & ~steps.identity)
            relation = AttendRelation(self.width, self.dropout, name="relation")
            maps["relation"] = relation(neighbours, queries(REL, is_relation), graph, train)

        def reason(
            steps: Steps, attention: StepAttention, neighbours: Array
        ) -> tuple[Array, Array]:
            rules = SGMNRules(neighbours, self.merge, self.norm)
            return execute(rules, steps, attention, objects=neighbours.shape[0])

        attention = StepAttention(subject, beta[..., REL], maps.get("relation"))
        scores, maps["step_maps"] = jax.vmap(reason)(steps, attention, maps["neighbours"])
        return Output(mask_scores(scores, batch), mask_scores(sharpen(self, scores), batch), maps)
