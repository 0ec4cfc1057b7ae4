"""SGMN-Logic's rules. A map is `[nodes, 1]`, and `p_j` has a column for each other object."""

from types import SimpleNamespace

import torch
from torch import Tensor

from .graph import Graph, take


def some(events: Tensor) -> Tensor:
    """That one of each row's events occurs: `1 - Π_j (1 - event_ij)`."""
    return -torch.expm1(torch.log1p(-(1 - 1e-6) * events).sum(1, keepdim=True))


def select(before: Tensor, p_j: Tensor, rank: Tensor) -> Tensor:
    """That i has one of the places in `rank`: k, if k - 1 of the objects in `p` come before it."""
    events = (before * p_j).transpose(0, 1).unsqueeze(2)
    none_yet = torch.arange(rank.size(1), device=rank.device) == 0
    counts = torch.ones_like(rank) * none_yet  # a Poisson-binomial for each i
    for j in range(events.size(0)):
        event = events[j]
        one_more = torch.cat([torch.zeros_like(event), counts[:, :-1]], 1)
        counts = counts * (1 - event) + one_more * event
    return (counts * rank).sum(1, keepdim=True)


def middle(before: Tensor, p_j: Tensor, count: Tensor) -> Tensor:
    """That the objects in `p` before i and those after it differ in number by `count` at most."""
    ahead, behind = (p_j * before).t().unsqueeze(2), (p_j * (1 - before)).t().unsqueeze(2)
    lead = torch.arange(2 * p_j.size(1) + 1, device=p_j.device) - p_j.size(1)
    leads, zero = torch.ones_like(count) * (lead == 0), torch.zeros_like(count)
    for j in range(ahead.size(0)):
        more, less = torch.cat([zero, leads[:, :-1]], 1), torch.cat([leads[:, 1:], zero], 1)
        leads = leads * (1 - ahead[j] - behind[j]) + more * ahead[j] + less * behind[j]
    return (leads * (lead.abs() <= count)).sum(1, keepdim=True)


def nearest(distance: Tensor, p_j: Tensor) -> Tensor:
    """The expected distance from i to the nearest object in `p`, given that there is one."""
    distance, order = distance.sort(1)
    p_j = p_j.gather(1, order)
    misses = torch.log1p(-(1 - 1e-6) * p_j)
    is_nearest = p_j * (misses.cumsum(1) - misses).exp()
    return (is_nearest * distance).sum(1, keepdim=True) / (is_nearest.sum(1, keepdim=True) + 1e-6)


def between(query: Tensor, offsets: Tensor, p_j: Tensor, q_j: Tensor) -> Tensor:
    """That i is related to some a in `p` and some other b in `q` together."""
    heading = offsets / ((offsets * offsets).sum(2, keepdim=True) + 1e-6).sqrt()
    bearing = torch.cat([heading, (8 * heading).tanh()], 2).transpose(0, 1)
    objects = torch.arange(p_j.size(1), device=p_j.device)
    with_some_b = torch.zeros_like(p_j)
    for a in range(bearing.size(0)):
        logits = (query[:, :-1] * bearing[a] * bearing).sum(2).t() + query[:, -1:]
        is_a = (objects == a).to(p_j.dtype)
        with_some_b = with_some_b + is_a * some(logits.sigmoid() * q_j * (1 - is_a))
    return some(p_j * with_some_b)


def if_trusted(trust: Tensor, condition: Tensor) -> Tensor:
    """A condition holds anyway, as far as it is not trusted."""
    return trust * condition + (1 - trust)


def execute(graph: Graph, offsets: Tensor, steps: list[SimpleNamespace]) -> Tensor:
    """The referent's probabilities.

    A step has `[nodes, _]` for each input `step_*` and for each attention module's output. Those
    of a rule that the run lacks are left out.
    """

    def for_each_j(p: Tensor) -> Tensor:
        return take(p, graph.peers.flatten()).reshape_as(graph.peers) * graph.others

    def completed_by(source: Tensor) -> Tensor:
        return torch.cat(maps, 1).gather(1, source.long() + 1)

    def edge(step: SimpleNamespace, p: Tensor, p_j: Tensor) -> Tensor:
        anchor = getattr(step, "anchor", torch.zeros_like(step.mask))
        related = some(torch.where(anchor, p_j, step.gamma * p_j))
        if hasattr(step, "itself"):
            related = related + (1 - related) * step.itself * ~anchor * p
        if hasattr(step, "second") and (step.second >= 0).any():
            flanked = between(step.flanking, offsets, p_j, for_each_j(completed_by(step.second)))
            related = torch.where(step.second >= 0, flanked, related)
        related = torch.where(step.identity, p, related)
        if hasattr(step, "negated"):
            related = torch.where(step.negated, 1 - related, related)
        return if_trusted(step.trust_edge * (step.source >= 0), related)  # a leaf has no edge

    def ordinal(step: SimpleNamespace, p_j: Tensor, anchor_j: Tensor) -> Tensor:
        before = step.before
        if hasattr(step, "anchor") and step.anchor.any():
            key = step.nearness * nearest((offsets * offsets).sum(2).sqrt(), anchor_j).log1p()
            before = torch.where(step.anchor, (key - for_each_j(key)).sigmoid(), before)
        selected, count = select(before, p_j, step.rank), step.rank.sum(1, keepdim=True)
        if hasattr(step, "middle") and step.middle.any():
            selected = torch.where(step.middle, middle(before, p_j, count), selected)
        return if_trusted(step.trust_ordinal * (count > 0), selected)

    merged = torch.zeros_like(steps[0].node)
    maps = [merged]  # the first stands for the source -1
    for step in steps:
        object_map = completed_by(step.source)
        object_j = for_each_j(object_map)
        new = edge(step, object_map, object_j)
        joined = torch.where(step.either, merged + new - merged * new, merged * new)
        merged = torch.where(step.continues, joined, new)
        p = step.node * merged
        if step.rank.any():
            p = p * ordinal(step, for_each_j(p), object_j)
        maps.append(torch.where(step.mask, p, maps[-1]))
    return maps[-1]
