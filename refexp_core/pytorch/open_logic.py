"""SGMN-Logic with an open vocabulary, on scenes with pictures."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ..embeddings import CLASSES, EVIDENCE, OWLVIT, QUALITY, SIGLIP, split_object
from .graph import ExpressionGraph, Phrases, take
from .layers import MASKED, Linear
from .logic import NODE, RELATION, SENTENCE, GraphFollower, edge_objects
from .logic_scene import SceneEncoder
from .open_matching import Affinity, Match, ReadSentence, beside_best

HEAD, NUMBER, ROLES = range(4, 7)  # the further roles of the phrasing `open`, and their count


class OpenOutput(NamedTuple):
    """An `Output`, and what the loss is made of."""

    scores: Tensor
    logits: Tensor
    odds: Tensor  # [3, expressions, objects]: the log-odds of the answer, graph and sentence
    several: Tensor  # [expressions, 1]: the log-odds that the noun asks for every object that fits
    negated: Tensor  # [expressions]: those that the graph answers alone


class ClassScene(SceneEncoder):
    """Sees the objects' classes alone."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(SimpleNamespace(**vars(config) | {"feature_dropout": 0}))
        del self.look
        self.classes = nn.Parameter(0.5 * torch.randn(CLASSES + 1, config.width))

    def _look(self, features: Tensor) -> Tensor:
        chances = split_object(features).classes
        return torch.cat([chances, 1 - chances.sum(1, keepdim=True)], 1) @ self.classes


class OpenLogic(GraphFollower):
    """Its scores are each object's probability of being meant; a logit above 0 marks the answer."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config, ROLES)
        size, width = self.phrase_size, config.width
        self.scene, self.quality = ClassScene(config), nn.Linear(QUALITY, width)
        self.affinity = Affinity(SIGLIP, SIGLIP + OWLVIT)
        self.match = Match(size, 2 * EVIDENCE, width)
        self.read_sentence = ReadSentence(2 * size, 8 * EVIDENCE, width, config.edge_size)
        self.itself, self.several = Linear(2 * size, 1), Linear(2 * size, 1)
        self.mix = Linear(size + 2, 3)

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> OpenOutput:
        batch, nodes = graph.batch, graph.nodes
        objects, edges, geometry = self.scene(graph.images)
        parts, encoded = split_object(graph.images.features), self._encode_phrases(phrases)
        objects = take(objects + 0.3 * self.quality(parts.quality), graph.image_nodes)
        said, texts, evidence = map(
            self._by_role, (phrases.rows.mask, batch.phrase_embeddings, batch.evidence)
        )
        is_last = said[:, :, SENTENCE]  # the step that completes the referent
        whole, by_node = _blend(encoded, is_last), evidence[:, :, NODE]

        fit, _ = self.match(encoded[:, :, NODE], beside_best(by_node, graph), objects, graph)
        node = (fit + self.affinity(texts[:, :, NODE], parts.embedding, graph)).sigmoid()
        itself = self.itself(encoded[:, :, RELATION], edge_objects(encoded, batch.step_source))
        p = self._follow(node, encoded, edges, geometry, graph, itself=itself.sigmoid())[:, 0]
        logic = (p + 1e-9).log() - ((1 - p).relu() + 1e-4).log()

        is_other = said[:, :, NODE] & ~is_last
        seen = [_blend(evidence[:, :, role], is_last) for role in (SENTENCE, NODE, HEAD)]
        seen += [_blend(by_node, is_other / is_other.sum(1, keepdim=True).clamp(min=1))]
        words = torch.cat([whole[:, SENTENCE], whole[:, NODE]], 1)
        together = beside_best(torch.cat(seen, 2)[:, None], graph)
        text = _blend(texts[:, :, SENTENCE], is_last)[:, None]
        sentence = self.read_sentence(words, together, objects, edges, graph)
        sentence = sentence + self.affinity(text, parts.embedding, graph)[:, 0]

        negated = getattr(batch, "step_negated", torch.zeros_like(is_last)).any(1)
        case = torch.stack([negated, torch.ones_like(negated)], 1).to(whole)
        mix = self.mix(0.2 * whole[:, SENTENCE], 3 * case)
        weights = (softplus(mix[:, 0]), softplus(mix[:, 1]) * ~negated, mix[:, 2])
        of_logic, of_sentence, shift = map(nodes.broadcast, weights)
        joint = of_logic * logic + of_sentence * sentence + shift
        odds = torch.stack([nodes.unpack(x) for x in (joint, logic, sentence)])
        odds = odds.masked_fill(~nodes.mask, MASKED)
        several = 3 * self.several(whole[:, HEAD], whole[:, NUMBER]) - 2
        logits = _margins(odds[0], several, self.config.none_above)
        return OpenOutput(_probabilities(odds[0], several), logits, odds, several, negated)

    def loss(self, output: Any, referents: Tensor) -> Tensor:
        """The set's negative log-likelihood, each reading's own loss, and the affinity's decay."""
        joint, logic, sentence = output.odds
        answer, alone = (
            -_log_likelihood(odds, output.several, referents)[:, 0] for odds in (joint, sentence)
        )
        alone = alone * ~output.negated + softplus(torch.where(referents, -logic, logic)).sum(1)
        return answer + alone / 2 + self.config.affinity_decay * self.affinity.square()


def _blend(by_step: Tensor, shares: Tensor) -> Tensor:
    """The sum over the steps, weighted by `[expressions, steps]`."""
    return (by_step * shares[(..., *[None] * (by_step.dim() - 2))]).sum(1)


def _probabilities(odds: Tensor, several: Tensor) -> Tensor:
    """Each object's own for a plural; for a singular, a softmax over the objects and "none"."""
    plural = several.sigmoid()
    return plural * odds.sigmoid() + (1 - plural) * (odds - _log_total(odds)).exp()


def _margins(odds: Tensor, several: Tensor, none_above: float) -> Tensor:
    """The log-odds, shifted so that the answer lies above 0."""
    nothing = torch.zeros_like(odds, dtype=torch.bool)
    is_empty = _log_likelihood(odds, several, nothing).exp() > none_above
    best, place = odds.max(1, keepdim=True)
    is_best = torch.arange(odds.shape[1], device=odds.device) == place
    threshold = torch.where(is_empty, best.relu(), torch.where(several > 0, -(-best).relu(), best))
    return odds - threshold + 1e-3 * (is_best & ~is_empty)


def _log_likelihood(odds: Tensor, several: Tensor, referents: Tensor) -> Tensor:
    """Of the set of referents, as `[expressions, 1]`."""
    own = (odds * referents).sum(1, keepdim=True)
    as_singular = own.masked_fill(referents.sum(1, keepdim=True) > 1, MASKED) - _log_total(odds)
    as_plural = -softplus(torch.where(referents, -odds, odds)).sum(1, keepdim=True)
    cases = [as_singular - softplus(several), as_plural - softplus(-several)]
    return torch.cat(cases, 1).logsumexp(1, keepdim=True)


def _log_total(odds: Tensor) -> Tensor:
    return softplus(odds.logsumexp(1, keepdim=True))
