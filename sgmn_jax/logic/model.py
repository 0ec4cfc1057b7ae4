"""SGMN-Logic whole."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.batch import Batch, Steps
from refexp_core.layers.dropout import Dropout
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.phrases import Phrases
from refexp_core.layers.rows import take
from refexp_core.model import Model, Output
from sgmn_jax.executor import execute
from sgmn_jax.logic.attend import AttendNode, AttendOrder, AttendRelation
from sgmn_jax.logic.geometry import jittered
from sgmn_jax.logic.rules import LogicRules, Seen
from sgmn_jax.logic.scene_encoder import SceneEncoder
from sgmn_jax.phrase_encoder import PhraseEncoder

NODE, RELATION, DIRECTION, SENTENCE = range(4)  # the roles of a step's phrases
_TINY = 1e-12
_PHRASE_SCALE = 0.3  # keeps the first logits small: a saturated sigmoid learns nothing


class SGMNLogic(Model):
    """Its scores are probabilities: each object's own with sets, or a softmax in a ranking.

    Its maps, by step (a leaf or an edge, as `text.phrasing.plan` lists them):
        step_maps: `[expressions, steps, objects]`, the node's set at the step that completes it
        node: `[expressions, steps, objects]`, the fit to the node's own words
        relation, before: `[expressions, steps, objects, objects]`, with `explain`

    Attributes:
        phrasing: `parts`, or `parts_and_sentence` to add a term from the whole sentence.
        answer: `set`, or `ranking` where the annotation names one object and others may fit too.
        gates: Whether each edge and ordinal has a learned weight, for text that parses badly.
        standing: Whether an object knows how many that look like it lie to each side of it.
        width: Of the objects' encoding and of the hidden layers.
        edge_size: Of an edge's encoding.
        dropout: On the word vectors and the phrases.
        feature_dropout: On the objects' features.
        box_noise: How far training moves and stretches each box, as a share of its sides.
    """

    phrasing: str = "parts"
    answer: str = "set"
    gates: bool = False
    standing: bool = False
    embedding_size: int = 64
    lstm_size: int = 32
    width: int = 64
    edge_size: int = 32
    dropout: float = 0.0
    feature_dropout: float = 0.0
    box_noise: float = 0.0

    phrasings: ClassVar[tuple[str, ...]] = ("parts", "parts_and_sentence")
    uses_pairs: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.require("answer", ("set", "ranking"))
        super().__post_init__()

    @property
    def answers_with_sets(self) -> bool:
        return self.answer == "set"

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        assert batch.steps is not None
        steps = batch.steps
        if train and self.box_noise:
            noisy = jittered(batch.boxes, self.box_noise, self.make_rng("dropout"))
            batch = batch._replace(boxes=noisy)
        layout = Layout(batch)
        candidates, pairs = layout.candidates, layout.candidate_pairs
        sizes = (self.width, self.edge_size)
        scene = SceneEncoder(*sizes, self.feature_dropout, self.standing, name="scene")(
            layout, train
        )
        phrases = self._encode_phrases(batch, steps, train)

        def per_candidate(per_expression: Array) -> Array:
            return take(per_expression, candidates.coordinate(0)).swapaxes(0, 1)

        seen = Seen(
            node=nn.sigmoid(AttendNode(name="attend_node")(phrases[:, :, NODE], scene, layout)),
            gamma=AttendRelation(name="attend_relation")(phrases[:, :, RELATION], scene, layout),
            before=AttendOrder(name="attend_order")(phrases[:, :, DIRECTION], scene, layout),
        )
        if self.gates:
            edge, ordinal = map(per_candidate, self._trust(phrases, steps))
            seen = seen._replace(trust_edge=edge, trust_ordinal=ordinal)
        steps = jax.tree.map(per_candidate, steps)
        p, step_maps = execute(LogicRules(layout), steps, seen, candidates.real.shape[0])

        logits = jnp.log(p + _TINY)
        if self.answers_with_sets:
            logits -= jnp.log(nn.relu(1 - p) + 1e-7)
        if self.phrasing == "parts_and_sentence":
            sentence = phrases[:, :, SENTENCE].sum(1, keepdims=True)  # one step holds it
            logits += AttendNode(name="attend_sentence")(sentence, scene, layout)[0]
        logits = layout.mask_scores(candidates.unpack(logits))
        scores = nn.sigmoid(logits) if self.answers_with_sets else nn.softmax(logits)

        maps = {"step_maps": (candidates, step_maps), "node": (candidates, seen.node)}
        if explain:
            maps |= {"relation": (pairs, seen.gamma), "before": (pairs, seen.before)}
        padded = {name: jnp.moveaxis(rows.unpack(x.T), -1, 1) for name, (rows, x) in maps.items()}
        return Output(layout.mask_scores(scores), logits, padded)

    @nn.nowrap
    def loss(self, output: Output, batch: Batch) -> Float[Array, " expressions"]:
        """Binary cross-entropy against the set of referents, or cross-entropy for a ranking."""
        if not self.answers_with_sets:
            return super().loss(output, batch)
        return nn.softplus(jnp.where(batch.referents, -output.logits, output.logits)).sum(-1)

    def _encode_phrases(
        self, batch: Batch, steps: Steps, train: bool
    ) -> Float[Array, "expressions steps roles size"]:
        """The BiLSTM's state, beside the words' sum, which carries over to new combinations."""
        phrases = Phrases(batch)
        sizes = (self.vocabulary_size, self.embedding_size, self.lstm_size)
        encoder = PhraseEncoder(*sizes, self.dropout, embedding_scale=0.3, name="encoder")
        encoding = encoder(phrases, train=train)
        whole = jnp.concatenate([phrases.slots.unpack(encoding.words).sum(1), encoding.whole], -1)
        whole = phrases.rows.unpack(Dropout(self.dropout)(_PHRASE_SCALE * whole, train=train))
        roles = 3 + (self.phrasing == "parts_and_sentence")
        return whole.reshape(*steps.mask.shape, roles, whole.shape[-1])

    def _trust(self, phrases: Array, steps: Steps) -> tuple[Array, Array]:
        """For each step's edge, from its relation and its object, and for its ordinal."""
        source = jnp.maximum(steps.source, 0)[..., None]
        objects = jnp.take_along_axis(phrases[:, :, NODE], source, axis=1)
        edge = Linear(1, name="trust_edge")(phrases[:, :, RELATION], objects)
        ordinal = Linear(1, name="trust_ordinal")(phrases[:, :, DIRECTION])
        return nn.sigmoid(edge[..., 0] + 2), nn.sigmoid(ordinal[..., 0] + 2)
