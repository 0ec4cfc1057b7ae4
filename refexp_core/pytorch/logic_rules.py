"""SGMN-Logic's rules, in the part of Python that TorchScript compiles."""

import torch
from torch import Tensor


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


def for_each_j(p: Tensor, peers: Tensor) -> Tensor:
    """From a map, `[nodes, 1]`, to that of each node's whole graph."""
    return p.index_select(0, peers.flatten()).reshape_as(peers)


def if_trusted(trust: Tensor, condition: Tensor) -> Tensor:
    """A condition holds anyway, as far as it is not trusted."""
    return trust * condition + (1 - trust)


def execute(
    peers: Tensor,
    others: Tensor,
    offsets: Tensor,
    node: Tensor,
    gamma: Tensor,
    before: Tensor,
    trust_edge: Tensor,
    trust_ordinal: Tensor,
    nearness: Tensor,
    flanking: Tensor,
    mask: Tensor,
    source: Tensor,
    continues: Tensor,
    identity: Tensor,
    either: Tensor,
    rank: Tensor,
    negated: Tensor,
    anchor: Tensor,
    from_middle: Tensor,
    second: Tensor,
) -> Tensor:
    """The referent's probabilities. The arguments from `node` on are `[steps, nodes, _]`."""
    places = torch.arange(node.size(0), device=node.device)[:, None, None]
    maps = torch.zeros_like(node)
    answer, merged = maps[0], maps[0]
    for t in range(node.size(0)):
        object_map = (maps * (places == source[t])).sum(0)
        object_j = for_each_j(object_map, peers) * others
        related = some(torch.where(anchor[t], object_j, gamma[t] * object_j))
        if bool(second[t].max() >= 0):
            second_j = for_each_j((maps * (places == second[t])).sum(0), peers) * others
            flanked = between(flanking[t], offsets, object_j, second_j)
            related = torch.where(second[t] >= 0, flanked, related)
        related = torch.where(identity[t], object_map, related)
        related = torch.where(negated[t], 1 - related, related)
        new = if_trusted(trust_edge[t] * (source[t] >= 0), related)  # a leaf has no edge
        joined = torch.where(either[t], merged + new - merged * new, merged * new)
        merged = torch.where(continues[t], joined, new)
        p = node[t] * merged
        if bool(rank[t].sum() > 0):
            order, p_j = before[t], for_each_j(p, peers) * others
            if bool(anchor[t].any()):
                distance = nearest((offsets * offsets).sum(2).sqrt(), object_j)
                key = nearness[t] * distance.log1p()
                order = torch.where(anchor[t], (key - for_each_j(key, peers)).sigmoid(), order)
            selected, count = select(order, p_j, rank[t]), rank[t].sum(1, keepdim=True)
            if bool(from_middle[t].any()):
                selected = torch.where(from_middle[t], middle(order, p_j, count), selected)
            p = p * if_trusted(trust_ordinal[t] * (count > 0), selected)
        answer = torch.where(mask[t], p, answer)
        maps = torch.where(places == t, answer, maps)
    return answer
