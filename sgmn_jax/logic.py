"""SGMN-Logic: SGMN's traversal, with a probability for each object at each step."""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from refexp_core import boxes
from refexp_core.batch import Batch, Steps
from refexp_core.errors import InputError
from refexp_core.layers import Dropout, ExpressionGraph, Linear, Phrases, mask_scores, take
from refexp_core.model import Model, Output
from refexp_core.text.constructions import CONSTRUCTIONS
from refexp_core.text.phrasing import GRAPH_PHRASINGS
from sgmn_jax.executor import execute
from sgmn_jax.layers import PhraseEncoder
from sgmn_jax.logic_rules import BEARINGS, LogicRules, StepProbabilities
from sgmn_jax.logic_scene import SceneEncoder, SceneEncoding, box_geometry, with_measures

NODE, RELATION, DIRECTION, SENTENCE = range(4)  # the roles of a step's phrases
_TINY = 1e-12
_PHRASE_SCALE = 0.3  # keeps the first logits small: a saturated sigmoid learns nothing
_GAIN = 4  # of queries with so few numbers that they would grow too slowly
_WORD_BIAS = 1  # so that a product of several words does not start near zero


class AttendNode(nn.Module):
    """The logit `query · object_i + bias(query)`."""

    @nn.compact
    def __call__(
        self,
        phrases: Float[Array, "expressions steps size"],
        objects: Float[Array, "image_nodes width"],
        graph: ExpressionGraph,
    ) -> Float[Array, "steps nodes"]:
        query = graph.nodes.broadcast(Linear(objects.shape[-1], name="query")(phrases))
        bias = graph.nodes.broadcast(Linear(1, name="bias")(phrases)[..., 0])
        return ((query * take(objects, graph.image_nodes)[:, None]).sum(-1) + bias).T


class AttendWords(nn.Module):
    """That an object fits every word, where a word is about its colour or about the rest of it.

    A word's two probabilities are mixed, so it can be sure only by settling on one of them. Then
    "cube" cannot go by the colours that cubes had in training.
    """

    @nn.compact
    def __call__(
        self,
        words: Float[Array, "vocabulary size"],
        tokens: Int[Array, "expressions steps length"],
        scene: SceneEncoding,
        graph: ExpressionGraph,
    ) -> Float[Array, "steps nodes"]:
        def logits(name: str, objects: Any) -> Float[Array, "image_nodes vocabulary"]:
            query = Linear(objects.shape[-1] + 1, name=name)(words)
            return objects @ query[:, :-1].T + query[:, -1] + _WORD_BIAS

        of_color = nn.sigmoid(_GAIN * Linear(1, name="of_color")(words))[:, 0]
        # Few sentences need the place, too few for the objects' encoding to keep it.
        form = jnp.concatenate([scene.objects, _GAIN * box_geometry(graph.images)], -1)
        # In a mixture, a sigmoid that is sure and wrong gets no gradient. Colours saturate early,
        # so theirs has long tails.
        color = logits("color", scene.colors)
        by_color = nn.sigmoid(3 * jnp.sign(color) * jnp.log1p(jnp.abs(color) / 5))
        fits = of_color * by_color + (1 - of_color) * nn.sigmoid(logits("form", form))
        said = graph.nodes.broadcast(tokens)
        fit = take(fits.ravel(), graph.image_nodes[:, None, None] * len(words) + said)
        return jnp.where(said != 0, fit, 1).prod(-1).T


class AttendEdge(nn.Module):
    """`sigmoid(query · edge_ij + bias(query))`, and zero at steps that compare no objects."""

    use_bias: bool = True

    @nn.compact
    def __call__(
        self,
        phrases: Float[Array, "expressions steps size"],
        edges: Float[Array, "image_edges edge_size"],
        graph: ExpressionGraph,
    ) -> Float[Array, "steps edges"]:
        rows, expression, step, image_edge = graph.step_edges
        query = Linear(edges.shape[-1], name="query")(phrases)[expression, step]
        logits = (query * take(edges, image_edge)).sum(-1)
        if self.use_bias:
            logits += Linear(1, name="bias")(phrases)[..., 0][expression, step]
        return rows.unpack(nn.sigmoid(logits)).T


class SGMNLogic(Model):
    """Its scores are probabilities: each object's own with sets, or a softmax in a ranking.

    A step is a leaf or an edge of the language graph, as `text.phrasing.plan` lists them.

    Attributes:
        phrasing: `parts`, or `parts_and_sentence` to add a term from the whole sentence.
        answer: `set`, or `ranking` where the annotation names one object and others may fit too.
        gates: Whether each edge and ordinal has a learned weight, for text that parses badly.
        count_lookalikes: Whether an object knows how many like it lie to each side of it.
        color_features: How many features, at their end, describe colour alone. With any, each of a
            node's words is tested by itself, on the colour or on the rest.
        fine_geometry: Whether an edge also knows its length, and near ties in size.
        direct_geometry: Whether the queries also read the boxes' measures, past the perceptrons,
            and with `color_features` whether two colours differ.
        width: Of the objects' encoding and of the hidden layers.
        edge_size: Of an edge's encoding.
        dropout: On the word vectors and the phrases.
        feature_dropout: On the objects' features.
        box_noise: How far training moves and stretches each box, as a share of its sides.
    """

    phrasing: str = "parts"
    answer: str = "set"
    gates: bool = False
    count_lookalikes: bool = False
    color_features: int = 0
    fine_geometry: bool = False
    direct_geometry: bool = False
    embedding_size: int = 64
    lstm_size: int = 32
    width: int = 64
    edge_size: int = 32
    dropout: float = 0.0
    feature_dropout: float = 0.0
    box_noise: float = 0.0

    phrasings: ClassVar[tuple[str, ...]] = ("parts", "parts_and_sentence")
    uses_pairs: ClassVar[bool] = True
    map_axes: ClassVar[dict[str, str]] = {
        "step_maps": "steps objects",  # the subject's set, at the step that completes it
        "node": "steps objects",  # the fit to the subject's own words
        "relation": "steps objects objects",  # γ; only with `explain`, like the next
        "before": "steps objects objects",
    }

    def __post_init__(self) -> None:
        self.require("answer", ("set", "ranking"))
        for field in ("color_features", "fine_geometry", "direct_geometry"):
            if self.reads_embeddings and getattr(self, field):
                raise InputError(f"model.{field} is for `logic` alone")
        super().__post_init__()

    @property
    def answers_with_sets(self) -> bool:
        return self.answer == "set"

    @property
    def rules(self) -> tuple[str, ...]:
        # A ranking names one object anyway, so it learns "on the left" as words.
        return tuple(name for name in CONSTRUCTIONS if name != "place" or self.answers_with_sets)

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        assert batch.steps is not None
        steps = batch.steps
        if self.color_features and self.color_features >= (size := batch.features.shape[-1]):
            raise InputError(f"model.color_features must be below the features' size, {size}")
        if train and self.box_noise:
            noisy = boxes.jittered(batch.boxes, self.box_noise, self.make_rng("dropout"))
            batch = batch._replace(boxes=noisy)
        graph = ExpressionGraph(batch)
        parts = (self.count_lookalikes, self.color_features, self.fine_geometry)
        encoder = SceneEncoder(
            self.width, self.edge_size, self.feature_dropout, *parts, name="scene"
        )
        scene = encoder(graph.images, train)
        if self.direct_geometry:
            scene = with_measures(scene, graph.images, self.color_features)
        phrases = self._encode_phrases(batch, steps, train)

        if self.color_features:
            tokens = jnp.asarray(batch.tokens[:, NODE :: phrases.shape[2]])
            words: Array = self.get_variable("params", "encoder")["embedding"]
            node = AttendWords(name="attend_words")(words, tokens, scene, graph)
        else:
            attend_node = AttendNode(name="attend_node")
            node = nn.sigmoid(attend_node(phrases[:, :, NODE], scene.objects, graph))
        attention = self._step_probabilities(node, phrases, scene, graph, batch)
        p, step_maps = follow(graph, steps, attention)

        logits = jnp.log(p + _TINY)
        if self.answers_with_sets:
            logits -= jnp.log(nn.relu(1 - p) + 1e-7)
        if self.phrasing == "parts_and_sentence":
            sentence = phrases[:, :, SENTENCE].sum(1, keepdims=True)  # one step holds it
            logits += AttendNode(name="attend_sentence")(sentence, scene.objects, graph)[0]
        logits = mask_scores(graph.nodes.unpack(logits), batch)
        scores = nn.sigmoid(logits) if self.answers_with_sets else nn.softmax(logits)
        maps = padded_maps(graph, step_maps, attention, explain)
        return Output(mask_scores(scores, batch), logits, maps)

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
        roles = len(GRAPH_PHRASINGS[self.phrasing])
        return whole.reshape(*steps.mask.shape, roles, whole.shape[-1])

    def _step_probabilities(
        self,
        node: Array,
        phrases: Array,
        scene: SceneEncoding,
        graph: ExpressionGraph,
        batch: Batch,
    ) -> StepProbabilities:
        assert batch.steps is not None
        steps = batch.steps
        # A node without words, such as a union, fits everything.
        wordless = batch.tokens[:, NODE :: phrases.shape[2], 0] == 0
        node = jnp.where(per_node(graph, wordless), 1, node)
        gamma = AttendEdge(name="attend_relation")(phrases[:, :, RELATION], scene.edges, graph)
        # before_ij = sigmoid(z_ij - z_ji), where z_ij = query · geometry_ij
        lead = scene.geometry - graph.images.reverse(scene.geometry)
        attend_order = AttendEdge(use_bias=False, name="attend_order")
        before = attend_order(phrases[:, :, DIRECTION], lead, graph)
        trust = per_node(graph, self._trust(phrases, steps)) if self.gates else ()
        queries = {}
        if steps.anchor is not None:
            queries["nearness"] = (
                _GAIN * Linear(1, name="nearness")(phrases[:, :, DIRECTION])[..., 0]
            )
        if steps.second is not None:
            flanking = Linear(BEARINGS + 1, name="flanking")(phrases[:, :, RELATION])
            queries["flanking"] = _GAIN * flanking
        return StepProbabilities(node, gamma, before, *trust, **per_node(graph, queries))

    def _trust(self, phrases: Array, steps: Steps) -> tuple[Array, Array]:
        """For each step's edge, from its relation and its object, and for its ordinal."""
        edge = Linear(1, name="trust_edge")(phrases[:, :, RELATION], edge_objects(phrases, steps))
        ordinal = Linear(1, name="trust_ordinal")(phrases[:, :, DIRECTION])
        return nn.sigmoid(edge[..., 0] + 2), nn.sigmoid(ordinal[..., 0] + 2)


def follow(
    graph: ExpressionGraph, steps: Steps, attention: StepProbabilities
) -> tuple[Array, Array]:
    """The referent's probabilities, and the subject's after each step."""
    centres = take(boxes.centres(graph.images.boxes), graph.image_nodes)
    offsets = graph.nodes.broadcast(graph.nodes.unpack(centres)) - centres[:, None]
    return execute(LogicRules(graph, offsets), per_node(graph, steps), attention, centres.shape[0])


def per_node(graph: ExpressionGraph, tree: Any) -> Any:
    """Each `[expressions, steps, ...]` array as `[steps, nodes, ...]`."""
    return jax.tree.map(lambda x: graph.nodes.broadcast(x).swapaxes(0, 1), tree)


def padded_maps(
    graph: ExpressionGraph, step_maps: Array, attention: StepProbabilities, explain: bool
) -> dict[str, Array]:
    maps = {"step_maps": (graph.nodes, step_maps), "node": (graph.nodes, attention.node)}
    if explain:
        maps["relation"] = (graph.edges, attention.gamma)
        maps["before"] = (graph.edges, attention.before)
    return {name: jnp.moveaxis(rows.unpack(x.T), -1, 1) for name, (rows, x) in maps.items()}


def edge_objects(phrases: Array, steps: Steps) -> Float[Array, "expressions steps size"]:
    """The phrase of each edge's object."""
    source = jnp.maximum(steps.source, 0)[..., None]
    return jnp.take_along_axis(phrases[:, :, NODE], source, axis=1)
