"""SGMN."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from . import boxes
from .layers import MLP, Linear, Model, PhraseEncoder, Scale, WordAttention, by_step, unit_length

LOOK, LOC, REL = range(3)  # the order of the word attentions and of β
_FAR = 1e30


def nearest_neighbours(batch: SimpleNamespace, count: int) -> tuple[Tensor, Tensor]:
    """`[images, objects, count]`: each object's nearest others, and which of them exist."""
    centres = boxes.centres(batch.boxes)
    offsets = centres[:, None] - centres[:, :, None]
    distance = (offsets * offsets).sum(-1).masked_fill(~boxes.pair_mask(batch.object_mask), _FAR)
    index = torch.arange(distance.shape[2], device=distance.device)
    nearest, real = [], []
    for _ in range(count):  # of equals `min` takes the first, which `topk` does not promise
        least, j = distance.min(-1, keepdim=True)
        distance = distance.masked_fill(index == j, _FAR)
        nearest.append(j)
        real.append(least < _FAR)
    return torch.cat(nearest, -1), torch.cat(real, -1)


class Cosine(nn.Module):
    """Between each step's query and each object's items: `[expressions, steps, objects, items]`."""

    def __init__(self, config: SimpleNamespace, size: int) -> None:
        super().__init__()
        self.image = MLP(size, config.width, config.dropout)
        self.query = MLP(config.embedding_size, config.width, config.dropout)

    def forward(
        self, items: Tensor, real: Tensor, queries: Tensor, used: Tensor, image: Tensor
    ) -> Tensor:
        items = unit_length(self.image(items, counted=real)) * real[..., None]
        queries = unit_length(self.query(queries, counted=used))
        return torch.einsum("esw,eokw->esok", queries, items[image])


class AttendNode(nn.Module):
    """Equation 5, for appearance or for location. `project` puts a linear layer first."""

    def __init__(self, config: SimpleNamespace, size: int, project: bool) -> None:
        super().__init__()
        self.scale = Scale(size)
        self.project = nn.Linear(size, config.width) if project else nn.Identity()
        self.match = Cosine(config, config.width if project else size)

    def forward(self, x: Tensor, queries: Tensor, used: Tensor, batch: SimpleNamespace) -> Tensor:
        items, real = self.project(self.scale(x))[:, :, None], batch.object_mask[:, :, None]
        return self.match(items, real, queries, used, batch.image_index)[..., 0]


class AttendRelation(nn.Module):
    """Equation 6: the weight of the edge from each object to each of its neighbours."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.scale_look, self.scale_loc = Scale(config.feature_size), Scale(5)
        self.project = Linear(config.feature_size + 5, config.width)
        self.match = Cosine(config, config.width)

    def forward(
        self, j: Tensor, real: Tensor, queries: Tensor, used: Tensor, batch: SimpleNamespace
    ) -> Tensor:
        image = torch.arange(j.shape[0], device=j.device)[:, None, None]
        r_ij = boxes.relative_location(batch.boxes[:, :, None], batch.boxes[image, j])
        edges = self.project(self.scale_look(batch.features)[image, j], self.scale_loc(r_ij))
        return self.match(edges, real, queries, used, batch.image_index).relu()


def norm(attention: Tensor, enabled: bool) -> Tensor:
    """Into [-1, 1], with no gradient through the divisor."""
    largest = attention.detach().abs().amax([1], keepdim=True).clamp(min=1.0)
    return attention / largest if enabled else attention


def merge(earlier: Tensor, new: Tensor, by: str) -> Tensor:
    """Equation 8, and the paper's ablations of it."""
    if by == "sum":
        return earlier + new
    return torch.max(earlier, new) if by == "max" else torch.min(earlier, new)


def execute(
    merge_by: str,
    use_norm: bool,
    neighbours: Tensor,
    subject: Tensor,
    beta_rel: Tensor,
    gamma: Tensor,
    mask: Tensor,
    source: Tensor,
    continues: Tensor,
    identity: Tensor,
) -> Tensor:
    """The referent's map. The arguments from `subject` on lead with the step axis."""
    places = torch.arange(subject.size(0), device=subject.device)[:, None, None]
    maps = torch.zeros_like(subject)
    answer, merged = maps[0], maps[0]
    for t in range(subject.size(0)):
        object_map = (maps * (places == source[t])).sum(0)  # zero for a leaf
        nearby = object_map.gather(1, neighbours.flatten(1)).reshape_as(neighbours)
        moved = (gamma[t] * nearby).sum(2)  # eq. 7
        related = norm(torch.where(identity[t], object_map, moved), use_norm)
        new = norm(subject[t] + beta_rel[t] * related, use_norm)  # eq. 2, 4
        merged = torch.where(continues[t], merge(merged, new, merge_by), new)
        answer = torch.where(mask[t], norm(merged, use_norm), answer)
        maps = torch.where(places == t, answer, maps)
    return answer


class SGMN(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.encoder = PhraseEncoder(config)
        self.attention = WordAttention(2 * config.lstm_size, 3)
        self.module_weights = nn.Linear(2 * config.lstm_size, 3)
        self.look = AttendNode(config, config.feature_size, project=False)
        if config.location:
            self.loc = AttendNode(config, 5, project=True)
        if config.transfer:
            self.relation = AttendRelation(config)
        self.execute = execute  # an ONNX export puts its script here
        self.logit_scale = nn.Parameter(torch.tensor(20.0))

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        phrases = self.encoder(batch.tokens)
        real = phrases.mask[..., 0]
        v = self.attention(phrases, batch.attendable)  # eq. 1, 3
        beta = self.module_weights(phrases.whole).sigmoid() * real[..., None]

        subject = beta[..., LOOK, None] * self.look(batch.features, v[:, :, LOOK], real, batch)
        if self.config.location:
            location = boxes.absolute_location(batch.boxes, batch.image_size)
            subject = subject + beta[..., LOC, None] * self.loc(location, v[:, :, LOC], real, batch)

        j, exists = nearest_neighbours(batch, self.config.neighbours)
        if self.config.transfer:
            is_relation = real & (batch.step_source >= 0) & ~batch.step_identity
            beta_rel = beta[..., REL]
            gamma = self.relation(j, exists, v[:, :, REL], is_relation, batch)
        else:
            beta_rel = torch.zeros_like(beta[..., REL])
            gamma = beta_rel[..., None, None]

        steps = (batch.step_mask, batch.step_source, batch.step_continues, batch.step_identity)
        per_step = by_step(subject, beta_rel, gamma, *steps)
        scores = self.execute(self.config.merge, self.config.norm, j[batch.image_index], *per_step)
        return scores, scores * self.logit_scale
