"""SGMN whole."""

from typing import ClassVar

import flax.linen as nn
import jax
from jaxtyping import Array

from refexp_core.batch import Batch, Steps
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.phrases import Phrases, WordAttention
from refexp_core.model import Model, Output
from sgmn_jax.executor import execute
from sgmn_jax.matching import sharpen
from sgmn_jax.phrase_encoder import PhraseEncoder
from sgmn_jax.sgmn.attend import AttendNode, AttendRelation, Queries, nearest_neighbours
from sgmn_jax.sgmn.rules import MERGES, Seen, SGMNRules

LOOK, LOC, REL = range(3)  # the order of the word attentions and of β


class SGMN(Model):
    """The defaults are the paper's sizes.

    Its maps, by step (a leaf or an edge, as `text.phrasing.plan` lists them):
        step_maps: `[expressions, steps, objects]`, the step's subject so far
        word_attention: `[expressions, steps, 3, length]`, for look, loc and rel
        module_weights: `[expressions, steps, 3]`, β
        look, loc: `[expressions, steps, objects]`, λ
        relation: `[expressions, steps, objects, neighbours]`, γ
        neighbours: `[expressions, objects, neighbours]`, the objects that γ is about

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

    def __post_init__(self) -> None:
        self.require("merge", tuple(MERGES))
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        steps = batch.steps
        assert steps is not None
        layout, phrases = Layout(batch), Phrases(batch)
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
        maps["look"] = look(layout.features, queries(LOOK), layout, train)
        subject = beta[..., LOOK, None] * maps["look"]
        if self.location:
            loc = AttendNode(self.width, self.dropout, project=True, name="loc")
            maps["loc"] = loc(layout.locations, queries(LOC), layout, train)
            subject += beta[..., LOC, None] * maps["loc"]

        neighbours = nearest_neighbours(layout, self.neighbours)
        maps["neighbours"] = layout.per_expression(layout.objects.unpack(neighbours.objects))
        if self.transfer:
            is_relation = phrases.rows.pack((steps.source >= 0) & ~steps.identity)
            relation = AttendRelation(self.width, self.dropout, name="relation")
            maps["relation"] = relation(neighbours, queries(REL, is_relation), layout, train)

        def reason(steps: Steps, seen: Seen, neighbours: Array) -> tuple[Array, Array]:
            rules = SGMNRules(neighbours, self.merge, self.norm)
            return execute(rules, steps, seen, objects=neighbours.shape[0])

        seen = Seen(subject, beta[..., REL], maps.get("relation"))
        scores, maps["step_maps"] = jax.vmap(reason)(steps, seen, maps["neighbours"])
        return Output(layout.mask_scores(scores), layout.mask_scores(sharpen(self, scores)), maps)
