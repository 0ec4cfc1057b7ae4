"""A matcher that shares no code with the generator: it tries every assignment of objects."""

import itertools
import json
import tomllib
from pathlib import Path

BUNDLED = Path(__file__).parents[3] / "data_pipelines/generator/lists.toml"
KINDS = tomllib.loads(BUNDLED.read_text())["attribute_kinds"]


def read_expressions(folder):
    """Each split's expressions by id."""
    return {
        path.name.split("_")[0]: json.loads(path.read_text())
        for path in (folder / "refvg").iterdir()
    }


def all_expressions(folder):
    return [entry for split in read_expressions(folder).values() for entry in split.values()]


def conditions(steps):
    """A program's class and attributes for each node, and its edges."""
    nodes, edges = {}, []
    for step in steps.values():
        if step["function"] == "relate":
            edges.append((step["node"], step["value"], steps[step["inputs"][1]]["node"]))
        else:
            nodes.setdefault(step["node"], []).append(step["value"])
    return nodes, edges


def steps_behind(program, last):
    """The steps that step `last` depends on, itself included, by number."""
    steps = {}
    for earlier in program[last]["inputs"]:
        steps |= steps_behind(program, earlier)
    return dict(sorted((steps | {last: program[last]}).items()))


def holds(objects, subject, relation, other):
    if relation.startswith("same "):
        shared = set(objects[subject]["attributes"]) & set(objects[other]["attributes"])
        return bool(shared & set(KINDS[relation.removeprefix("same ")]))
    return {"name": relation, "object": other} in objects[subject]["relations"]


def matches(objects, nodes, edges, root):
    """The ids of the objects that `root` can be, if all nodes are different objects."""
    options = [
        [key for key, o in objects.items() if o["name"] == name and set(rest) <= {*o["attributes"]}]
        for name, *rest in nodes.values()
    ]
    found = set()
    for choice in itertools.product(*options):
        at = dict(zip(nodes, choice, strict=True))
        if len(set(choice)) == len(choice) and all(
            holds(objects, at[subject], relation, at[other]) for subject, relation, other in edges
        ):
            found.add(at[root])
    return found


def difficulty(objects, nodes, edges):
    for size in range(1, len(nodes) + 1):
        for others in itertools.combinations(set(nodes) - {0}, size - 1):
            kept = {node: nodes[node] for node in (0, *others)}
            within = [edge for edge in edges if edge[0] in kept and edge[2] in kept]
            # Without cycles, every node hangs from the referent if each hangs from some node.
            is_connected = {edge[2] for edge in within} == set(others)
            if is_connected and len(matches(objects, kept, within, 0)) == 1:
                return size
    return None
