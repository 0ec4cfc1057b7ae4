"""SGMN-Logic with an open vocabulary: phrases meet objects in pretrained embeddings.

Two readings score the objects, and each is trained to answer alone: the language graph, and the
sentence as a whole. The answer's log-odds are a weighted sum of theirs, with no other term.
"""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core import boxes, embeddings
from refexp_core.batch import Batch, Steps
from refexp_core.layers import (
    ExpressionGraph,
    ImageGraph,
    Linear,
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
from sgmn_jax.open_matching import Affinity, Match, ReadSentence, beside_best

HEAD, NUMBER, ROLES = range(4, 7)  # the further roles of the phrasing `open`, and their count
_ALONE = 0.5  # the weight of each reading's own loss


class Seen(NamedTuple):
    """What a picture adds to one reading."""

    evidence: Float[Array, "nodes ... kinds"]
    affinity: Float[Array, "nodes ..."]


class Inputs(NamedTuple):
    """What both readings start from."""

    graph: ExpressionGraph
    scene: SceneEncoding
    objects: Float[Array, "nodes width"]
    phrases: Float[Array, "expressions steps roles size"]
    whole: Float[Array, "expressions roles size"]  # of the step that completes the referent


class ClassScene(SceneEncoder):
    """Sees the objects' classes alone, which scenes with and without pictures have in common."""

    def _look(self, features: Array, images: ImageGraph, train: bool) -> Array:
        chances = embeddings.split_object(features).classes
        chances = jnp.concatenate([chances, 1 - chances.sum(-1, keepdims=True)], -1)
        shape = (chances.shape[-1], self.width)
        return matmul(chances, self.param("classes", nn.initializers.normal(0.5), shape))


class OpenLogic(SGMNLogic):
    """Its scores are each object's probability of being meant; a logit above 0 marks the answer.

    Attributes:
        word_dropout: How often training hides the referent's noun from the word vectors, so that
            the evidence alone must find it, as it must for a word that is new.
        none_above: The probability that nothing fits above which the answer is empty.
        affinity_decay: The weight in the loss of the square of `Affinity`'s matrix.
    """

    phrasing: str = "open"
    gates: bool = True
    count_lookalikes: bool = True
    word_dropout: float = 0.0
    none_above: float = 0.5
    affinity_decay: float = 8e-4

    phrasings: ClassVar[tuple[str, ...]] = ("open",)
    reads_embeddings: ClassVar[bool] = True
    learns_without_pictures: ClassVar[bool] = True
    map_axes: ClassVar[dict[str, str]] = SGMNLogic.map_axes | {
        "odds": "_ objects",  # the log-odds of the answer, of the graph and of the sentence
        "sentence": "objects",  # the probabilities that the whole sentence alone would give
        "sentence_weight": "",  # its share of the two weights
        "several": "",  # the log-odds that the referent's noun asks for every object that fits
    }

    def __post_init__(self) -> None:
        self.require("answer", ("set",))
        super().__post_init__()

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        assert batch.steps is not None
        steps = batch.steps
        batch = self._disturbed(batch) if train else batch
        is_last = batch.tokens[:, SENTENCE::ROLES, 0] != 0  # the step that completes the referent
        inputs = self._encode(batch, steps, is_last, train)
        nodes, whole = inputs.graph.nodes, inputs.whole
        by_node, by_sentence, square = self._see(batch, inputs.graph, is_last)
        sentence = self._read_whole(inputs, by_sentence)
        p, maps = self._follow_graph(inputs, by_node, batch, explain)
        logic = jnp.log(p + 1e-9) - jnp.log(nn.relu(1 - p) + 1e-4)

        # The embedding of "not wearing a hat" is much like that of "wearing a hat".
        negated = jnp.zeros(len(is_last), bool) if steps.negated is None else steps.negated.any(1)
        case = jnp.stack([negated, jnp.full_like(negated, by_node is not None)], -1)
        mix = Linear(3, name="mix")(0.2 * whole[:, SENTENCE], 3.0 * case)
        weights = nn.softplus(mix[:, :2]).at[:, 1].multiply(~negated)
        joint = (nodes.broadcast(weights) * jnp.stack([logic, sentence], -1)).sum(-1)
        joint += nodes.broadcast(mix[:, 2])
        odds = [mask_scores(nodes.unpack(x), batch) for x in (joint, logic, sentence)]
        several = 3 * Linear(1, name="several")(whole[:, HEAD], whole[:, NUMBER])[:, 0] - 2

        maps |= {"odds": jnp.stack(odds, 1), "several": several}
        maps |= {"sentence": open_sets.probabilities(odds[2], several)}
        maps |= {"sentence_weight": weights[:, 1] / weights.sum(-1)}
        if train:
            maps |= {"decay": jnp.full_like(several, self.affinity_decay * square)}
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
        alone = jnp.where(output.maps["sentence_weight"] > 0, alone, 0)
        # Each object counts by itself here, so that the nodes' maps are probabilities.
        entropy = nn.softplus(jnp.where(referents, -logic, logic))
        alone += jnp.where(accepted & ~referents, 0, entropy).sum(-1)
        return answer + _ALONE * alone + output.maps.get("decay", 0)

    def _encode(self, batch: Batch, steps: Steps, is_last: Array, train: bool) -> Inputs:
        graph = ExpressionGraph(batch)
        encoder = ClassScene(self.width, self.edge_size, 0, self.count_lookalikes, name="scene")
        scene, phrases = encoder(graph.images, train), self._encode_phrases(batch, steps, train)
        objects = scene.objects
        if batch.evidence is not None:
            quality = embeddings.split_object(graph.images.features).quality
            objects += 0.3 * Linear(self.width, name="quality")(quality)
        whole = jnp.where(is_last[..., None, None], phrases, 0).sum(1)
        return Inputs(graph, scene, take(objects, graph.image_nodes), phrases, whole)

    def _see(
        self, batch: Batch, graph: ExpressionGraph, is_last: Bool[Array, "expressions steps"]
    ) -> tuple[Seen | None, Seen | None, Array]:
        """For the nodes and for the whole sentence, and the square of the affinity's matrix."""
        if batch.evidence is None or batch.phrase_embeddings is None:
            return None, None, jnp.zeros(())

        def of_referent(x: Array, role: int) -> Array:
            return jnp.einsum("es,es...->e...", is_last, x[:, role::ROLES])[:, None]

        texts, evidence = jnp.asarray(batch.phrase_embeddings), jnp.asarray(batch.evidence)
        texts = jnp.concatenate([texts[:, NODE::ROLES], of_referent(texts, SENTENCE)], 1)
        objects = embeddings.split_object(graph.images.features).embedding
        affinity, square = Affinity(name="affinity")(texts, objects, graph)

        is_other = (batch.tokens[:, NODE::ROLES, 0] != 0) & ~is_last
        shares = is_other / jnp.maximum(is_other.sum(1, keepdims=True), 1)
        parts = [of_referent(evidence, role) for role in (SENTENCE, NODE, HEAD)]
        parts += [jnp.einsum("es,esok->eok", shares, evidence[:, NODE::ROLES])[:, None]]
        whole = beside_best(jnp.concatenate(parts, -1), graph)[:, 0]
        by_node = Seen(beside_best(evidence[:, NODE::ROLES], graph), affinity[:, :-1])
        return by_node, Seen(whole, affinity[:, -1]), square

    def _read_whole(self, inputs: Inputs, seen: Seen | None) -> Map:
        """The objects' log-odds from the whole sentence."""
        graph, scene, objects, _, whole = inputs
        read, evidence = ReadSentence(name="read_sentence"), seen and seen.evidence
        odds = read(whole[:, SENTENCE], whole[:, NODE], evidence, objects, scene.edges, graph)
        return odds + (seen.affinity if seen else 0)

    def _follow_graph(
        self, inputs: Inputs, seen: Seen | None, batch: Batch, explain: bool
    ) -> tuple[Map, dict]:
        """The referent's probabilities, and the maps."""
        assert batch.steps is not None
        steps, (graph, scene, objects, phrases, _) = batch.steps, inputs
        fit, _ = Match(name="match")(phrases[:, :, NODE], seen and seen.evidence, objects, graph)
        node = nn.sigmoid(fit + (seen.affinity if seen else 0)).T
        attention = self._step_probabilities(node, phrases, scene, graph, batch)
        itself = Linear(1, name="itself")(phrases[:, :, RELATION], edge_objects(phrases, steps))
        attention = attention._replace(itself=per_node(graph, nn.sigmoid(itself[..., 0])))
        p, step_maps = follow(graph, steps, attention)
        return p, padded_maps(graph, step_maps, attention, explain)

    def _disturbed(self, batch: Batch) -> Batch:
        noisy = boxes.jittered(batch.boxes, self.box_noise, self.make_rng("dropout"))
        if batch.evidence is None:
            return batch._replace(boxes=noisy)
        tokens, features = jnp.asarray(batch.tokens), jnp.asarray(batch.features)
        hides = jax.random.bernoulli(
            self.make_rng("dropout"), self.word_dropout, (len(noisy), 1, 1)
        )
        noun = tokens[:, HEAD::ROLES, :1].max(1, keepdims=True)
        hidden = hides[batch.image_index] & (tokens == noun) & (tokens != 0)
        # With the classes renamed, a new noun cannot favour those that training names most.
        classes = embeddings.split_object(features).classes
        shift = jax.random.randint(self.make_rng("dropout"), (), 0, embeddings.CLASSES)
        renamed = jnp.where(hides, jnp.roll(classes, shift, -1), classes)
        return batch._replace(
            boxes=noisy,
            tokens=jnp.where(hidden, Vocabulary().unknown, tokens),
            features=features.at[..., : embeddings.CLASSES].set(renamed),
        )
