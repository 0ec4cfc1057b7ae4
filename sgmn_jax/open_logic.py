"""SGMN-Logic with an open vocabulary: phrases meet objects in pretrained embeddings.

Two readings score the objects, and each is trained to answer alone: the language graph, and the
sentence as a whole. The answer's log-odds are a weighted sum of theirs, with no other term.
"""

from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core import boxes, embeddings
from refexp_core.batch import Batch, Steps
from refexp_core.errors import InputError
from refexp_core.layers import (
    Dropout,
    ExpressionGraph,
    ImageGraph,
    Linear,
    Phrases,
    mask_scores,
    matmul,
    take,
)
from refexp_core.model import Output
from refexp_core.text.tokens import Vocabulary
from sgmn_jax import open_sets
from sgmn_jax.executor import Map
from sgmn_jax.logic import (
    NODE,
    RELATION,
    SENTENCE,
    SGMNLogic,
    edge_objects,
    follow,
    padded_maps,
    per_node,
)
from sgmn_jax.logic_scene import SceneEncoder, SceneEncoding
from sgmn_jax.open_matching import Match, ReadSentence, evidence

HEAD = 4  # the further role of the phrasing `open`
_RANK = 32  # of the learned products between embeddings
_ALONE = 0.5  # the weight of each reading's own loss


class Inputs(NamedTuple):
    """What both readings start from."""

    graph: ExpressionGraph
    scene: SceneEncoding
    objects: Float[Array, "nodes width"]
    phrases: Float[Array, "expressions steps roles size"]
    given: Bool[Array, "expressions steps roles"]  # the phrases that are not empty
    evidence: Float[Array, "nodes steps roles kinds"] | None  # None without pictures


class ClassScene(SceneEncoder):
    """Sees the objects' classes alone, which scenes with and without pictures have in common."""

    def _look(self, features: Array, images: ImageGraph, train: bool) -> Array:
        shape = (embeddings.CLASSES, self.width)
        classes = self.param("classes", nn.initializers.normal(0.5), shape)
        return matmul(features[:, : embeddings.CLASSES], classes)


class OpenLogic(SGMNLogic):
    """Its scores are each object's probability of being meant; a logit above 0 marks the answer.

    Attributes:
        word_dropout: How often training hides the referent's noun from the word vectors, so that
            the embeddings alone must find it, as they must for a word that is new.
        none_above: The probability that nothing fits above which the answer is empty.
        feature_dropout: On the embeddings, where learned layers read them.
    """

    phrasing: str = "open"
    gates: bool = True
    count_lookalikes: bool = True
    word_dropout: float = 0.0
    none_above: float = 0.5

    phrasings: ClassVar[tuple[str, ...]] = ("open",)
    reads_embeddings: ClassVar[bool] = True
    learns_without_pictures: ClassVar[bool] = True
    map_axes: ClassVar[dict[str, str]] = SGMNLogic.map_axes | {
        "odds": "_ objects",  # the log-odds of the answer, of the graph and of the sentence
        "sentence": "objects",  # the probabilities that the whole sentence alone would give
        "sentence_weight": "",
        "several": "",  # the log-odds that the referent's noun asks for every object that fits
    }

    def __post_init__(self) -> None:
        self.require("answer", ("set",))
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        assert batch.steps is not None
        inputs = self._encode(self._disturbed(batch) if train else batch, batch.steps, train)
        nodes = inputs.graph.nodes
        sentence, several = self._read_whole(inputs)
        p, maps = self._follow_graph(inputs, batch, explain)
        logic = jnp.log(p + 1e-9) - jnp.log(nn.relu(1 - p) + 1e-4)

        weights = self.param("weights", nn.initializers.constant(0.6), (2,))
        bias = self.param("bias", nn.initializers.zeros, ())
        # The embedding of "not wearing a hat" is much like that of "wearing a hat".
        negated = batch.steps.negated
        negated = jnp.zeros_like(several, bool) if negated is None else negated.any(1)
        weight = jnp.where(negated, 0, weights[1])
        joint = weights.sum() * logic + nodes.broadcast(weight) * (sentence - logic) + bias
        odds = [mask_scores(nodes.unpack(x), batch) for x in (joint, logic, sentence)]

        maps |= {"odds": jnp.stack(odds, 1), "several": several, "sentence_weight": weight}
        maps |= {"sentence": open_sets.probabilities(odds[2], several)}
        scores = open_sets.probabilities(odds[0], several)
        margins = open_sets.margins(odds[0], several, self.none_above)
        return Output(mask_scores(scores, batch), mask_scores(margins, batch), maps)

    @nn.nowrap
    def loss(self, output: Output, batch: Batch) -> Float[Array, " expressions"]:
        """The set's negative log-likelihood, and each reading's own loss."""
        joint, logic, sentence = jnp.unstack(output.maps["odds"], axis=1)
        referents, several = batch.referents, output.maps["several"]
        accepted = referents if batch.accepted is None else batch.accepted
        answer, alone = (
            -open_sets.log_likelihood(odds, several, referents, accepted)
            for odds in (joint, sentence)
        )
        # Each object counts by itself here, so that the nodes' maps are probabilities.
        entropy = nn.softplus(jnp.where(referents, -logic, logic))
        return answer + _ALONE * (alone + jnp.where(accepted & ~referents, 0, entropy).sum(-1))

    def _encode(self, batch: Batch, steps: Steps, train: bool) -> Inputs:
        def by_step(x: Any) -> Float[Array, "_ steps roles ..."]:
            return x.reshape(x.shape[0], steps.mask.shape[1], HEAD + 1, *x.shape[2:])

        graph = ExpressionGraph(batch)
        encoder = ClassScene(self.width, self.edge_size, 0, self.count_lookalikes, name="scene")
        scene, phrases = encoder(graph.images, train), self._encode_phrases(batch, steps, train)
        objects, seen = take(scene.objects, graph.image_nodes), None
        if batch.phrase_embeddings is not None:
            text, looks, seen = self._read_embeddings(batch, graph, phrases.shape[-1], train)
            phrases, objects, seen = phrases + by_step(text), objects + looks, by_step(seen)
        return Inputs(graph, scene, objects, phrases, by_step(batch.tokens[..., 0] != 0), seen)

    def _read_whole(self, inputs: Inputs) -> tuple[Map, Float[Array, " expressions"]]:
        """The objects' log-odds from the whole sentence, and those of its asking for several."""
        graph, scene, objects, phrases, given, seen = inputs
        last = given[..., SENTENCE, None, None]  # the step that completes the referent
        whole = jnp.where(last, phrases, 0).sum(1)
        if seen is not None:
            seen = jnp.where(graph.nodes.broadcast(last), seen, 0).sum(1)
            seen = jnp.concatenate([seen[:, role] for role in (SENTENCE, NODE, HEAD)], -1)
        read = ReadSentence(name="read_sentence")
        odds = read(whole[:, SENTENCE], whole[:, NODE], seen, objects, scene.edges, graph)
        return odds, 3 * Linear(1, name="several")(whole[:, HEAD])[:, 0] - 2

    def _follow_graph(self, inputs: Inputs, batch: Batch, explain: bool) -> tuple[Map, dict]:
        """The referent's probabilities, and the maps."""
        assert batch.steps is not None
        steps, (graph, scene, objects, phrases, _, seen) = batch.steps, inputs
        seen = None if seen is None else seen[:, :, NODE]
        node = nn.sigmoid(Match(name="match")(phrases[:, :, NODE], seen, objects, graph)[0].T)
        attention = self._step_probabilities(node, phrases, scene, graph, batch)
        itself = Linear(1, name="itself")(phrases[:, :, RELATION], edge_objects(phrases, steps))
        attention = attention._replace(itself=per_node(graph, nn.sigmoid(itself[..., 0])))
        p, step_maps = follow(graph, steps, attention)
        return p, padded_maps(graph, step_maps, attention, explain)

    def _disturbed(self, batch: Batch) -> Batch:
        noisy = boxes.jittered(batch.boxes, self.box_noise, self.make_rng("dropout"))
        if batch.phrase_embeddings is None:
            return batch._replace(boxes=noisy)
        tokens = jnp.asarray(batch.tokens)
        noun = tokens[:, HEAD :: HEAD + 1, :1].max(1, keepdims=True)
        hides = jax.random.bernoulli(self.make_rng("dropout"), self.word_dropout, noun.shape)
        hidden = hides & (tokens == noun) & (tokens != 0)
        return batch._replace(boxes=noisy, tokens=jnp.where(hidden, Vocabulary().unknown, tokens))

    def _read_embeddings(
        self, batch: Batch, graph: ExpressionGraph, size: int, train: bool
    ) -> tuple[Float[Array, "expressions phrases size"], Float[Array, "nodes width"], Array]:
        """What the embeddings add to the phrases' and the objects' encodings, and the evidence."""

        assert batch.phrase_embeddings is not None

        def narrowed(x: Array, width: int, name: str) -> Array:
            x = Linear(_RANK, name=f"{name}_in")(Dropout(self.feature_dropout)(x, train=train))
            return Linear(width, name=f"{name}_out")(x)

        sizes = (batch.features.shape[-1], batch.phrase_embeddings.shape[-1])
        if sizes != (embeddings.OBJECT_SIZE, embeddings.PHRASE_SIZE):
            raise InputError("open_logic reads the embeddings of data.features=siglip_owlvit")
        rows = Phrases(batch).rows
        text = rows.pack(batch.phrase_embeddings)
        region = embeddings.split_object(graph.images.features).region
        return (
            rows.unpack(narrowed(text, size, "text")),
            take(narrowed(2 * region, self.width, "look"), graph.image_nodes),
            evidence(text, rows, graph),
        )
