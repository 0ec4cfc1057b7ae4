"""What everyday programs, and the parser's graphs of their sentences, select.

Neither shares anything with the generator. The graphs' words are looked up here one by one.
"""

import math
import re

from tests.data_pipelines.shapes import naive

MEANINGS = {
    word: meaning
    for meaning, words in {
        "small": "small tiny little mini",
        "large": "large big huge giant",
        "rubber": "rubber matte matt dull plastic",
        "metal": "metal metallic shiny glossy reflective steel chrome",
        "gray": "gray grey silver",
        "yellow": "yellow gold golden",
        "purple": "purple violet",
        "cyan": "cyan turquoise teal aqua",
        **{color: color for color in ("blue", "brown", "red", "green")},
        "cube": "cube block box boxe square cubic cube-shaped",
        "sphere": "sphere ball circle orb round spherical circular",
        "cylinder": "cylinder tube can cylindrical",
    }.items()
    for word in words.split()
}
# The first that a phrase has a word of is its meaning.
ORDERS = {
    "left": "left leftmost left-most",
    "right": "right rightmost right-most",
    "above": "above over higher highest top topmost top-most upper uppermost",
    "below": "below under beneath underneath lower lowest bottom bottommost",
    "front": "front frontmost front-most foremost forward foreground closer nearer closest nearest "
    "ahead infront",
    "behind": "behind back backmost background rear rearmost farther further farthest furthest "
    "distant beyond",
    "smaller": "smaller smallest tinier tiniest littlest",
    "larger": "larger largest bigger biggest greater greatest",
    "shorter": "shorter shortest",
    "taller": "taller tallest",
    "narrower": "narrower narrowest thinner thinnest",
    "wider": "wider widest",
    "near": "near next beside close adjacent by around nearby alongside",
    "far": "far",
}
HALVES = {"left": 240, "right": -240, "behind": 200, "front": -200, "above": 160, "below": -160}


def centre(scene, index):
    x, y, width, height = scene["obj_bbox"][str(index + 1)]
    return x + width / 2, y + height / 2


def distance(scene, first, second):
    return math.dist(centre(scene, first), centre(scene, second))


def position(scene, index, order):
    """The lower, the earlier in that order."""
    if "_" in order:
        down, across = order.replace("top", "above").replace("bottom", "below").split("_")
        return position(scene, index, down) / 320 + position(scene, index, across) / 480
    _, _, width, height = scene["obj_bbox"][str(index + 1)]
    sizes = {("smaller", "larger"): width * height, ("above", "below"): centre(scene, index)[1]}
    sizes |= {("shorter", "taller"): height, ("narrower", "wider"): width}
    for (low, high), value in sizes.items():
        if order in (low, high):
            return value if order == low else -value
    return naive.position(scene, index, order)


def holds(scene, relation, i, j):
    if relation == "is" or i == j:
        return relation == "is" and i == j
    if relation in naive.KINDS:
        return scene["objects"][i][relation] == scene["objects"][j][relation]
    if relation in ("near", "far"):
        return distance(scene, i, j) < 110 if relation == "near" else distance(scene, i, j) > 200
    return position(scene, i, relation) < position(scene, j, relation)


def related(scene, relation, first, second=None):
    objects = naive.everything(scene)
    if relation.startswith("every_"):
        return {i for i in objects if all(holds(scene, relation[6:], i, j) for j in first)}
    if relation != "between":
        return {i for i in objects for j in first if holds(scene, relation, i, j)}
    ends = [sorted(centre(scene, j)[0] for j in pair) for pair in _pairs(first, second or first)]
    return {i for i in objects for low, high in ends if low < centre(scene, i)[0] < high}


def _pairs(first, second):
    return [(a, b) for a in first for b in second]


def in_half(scene, objects, order):
    return {i for i in objects if position(scene, i, order) < HALVES[order]}


def picked(scene, objects, order, rank, count, anchors=()):
    if anchors:
        (anchor,), sign = anchors, {"closest": 1, "farthest": -1}[order]
        row = sorted({*objects} - {anchor}, key=lambda i: sign * distance(scene, i, anchor))
    else:
        row = sorted(objects, key=lambda i: position(scene, i, order.replace("middle", "left")))
    start = (len(row) - count) // 2 if order == "middle" else rank
    return set(row[start : start + count])


def run_step(scene, step, inputs):
    match step["type"], step["value_inputs"], inputs:
        case "filter_half", [order], [objects]:
            return in_half(scene, objects, order)
        case "pick", [order, rank, count], [objects, *anchors]:
            return picked(scene, objects, order, int(rank), int(count), *anchors)
        case ("keep" | "drop") as kind, [relation], [objects, *landmarks]:
            others = [i for landmark in landmarks for i in landmark]
            found = related(scene, relation, others)
            if kind == "keep":
                return {*objects} & found
            return {*objects} - found - set(others if relation in naive.KINDS else ())
    return naive.run_step(scene, step, inputs)


def run_program(scene, program):
    outputs = []
    for step in program:
        output = run_step(scene, step, [outputs[i] for i in step["inputs"]])
        outputs.append(sorted(output) if isinstance(output, set) else output)
    return outputs


def order_in(phrase):
    words = set(re.sub("^right (?=behind|in |next|beside|above|below|under)", "", phrase).split())
    if corner := re.search("(top|upper|back|bottom|lower|front) (left|right)", phrase):
        return f"{'top' if corner[1] in 'top upper back' else 'bottom'}_{corner[2]}"
    order = next((order for order, cues in ORDERS.items() if words & set(cues.split())), None)
    opposites = {"left": "right", "front": "behind", "above": "below"}
    opposites |= {second: first for first, second in opposites.items()}
    return opposites.get(order) if {"last", "from"} <= words else order


def run_edge(scene, graph, edge):
    ends = [run_graph(scene, graph, end) for end in edge.objects]
    words = edge.relation.replace("colour", "color").split()
    if kind := next((word for word in words if word in naive.KINDS), None):
        found = related(scene, kind, *ends)
        if "different" in words:
            found = {*naive.everything(scene)} - found - ends[0]
    elif edge.identity:
        found = ends[0]
    else:
        relation = "between" if edge.second is not None else order_in(edge.relation)
        if relation is None:
            raise ValueError(f"{edge.relation!r} is no relation")
        found = related(scene, relation, *ends)
    return {*naive.everything(scene)} - found if edge.negated else found


def run_graph(scene, graph, index=None):
    index = graph.referent if index is None else index
    node, edges = graph.nodes[index], [edge for edge in graph.edges if edge.subject == index]
    ordinal, text = node.ordinal, node.text
    if ordinal and ordinal.implied:
        text = text.replace(ordinal.direction, "")
    said = {MEANINGS.get(word if word in MEANINGS else word[:-1]) for word in text.split()} - {None}
    objects = {i for i, each in enumerate(scene["objects"]) if said <= set(each.values())}
    if half := order_in(text):
        objects = in_half(scene, objects, half)
    if sets := [run_edge(scene, graph, edge) for edge in edges if not edge.anchor]:
        objects &= set.union(*sets) if node.combine == "or" else set.intersection(*sets)
    if not ordinal:
        return objects
    order = "middle" if ordinal.middle else order_in(ordinal.direction)
    if anchors := [run_graph(scene, graph, edge.object) for edge in edges if edge.anchor]:
        order = {"front": "closest", "behind": "farthest"}[order]
    return picked(scene, objects, order, ordinal.rank - 1, ordinal.count, *anchors)
