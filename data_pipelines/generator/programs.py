"""A pattern's functional program, with the answer at every step."""

from typing import Any

from data_pipelines.generator.facts import Facts, members
from data_pipelines.generator.layouts import LAYOUTS, Pattern
from data_pipelines.generator.matching import Matcher


def run_program(facts: Facts, pattern: Pattern) -> list[dict[str, Any]]:
    """The steps from the leaves to the referent. `inputs` are earlier steps' numbers."""
    layout, matcher = LAYOUTS[pattern.layout], Matcher(facts, pattern)
    steps: list[dict[str, Any]] = []
    latest: dict[int, int] = {}

    def add(node: int, function: str, value: str, inputs: list[int], output: list[int]) -> None:
        latest[node] = len(steps)
        steps.append(
            {"node": node, "function": function, "value": value, "inputs": inputs, "output": output}
        )

    for node in reversed(layout.whole.nodes):
        name, *attributes = pattern.nodes[node]
        objects = facts.of_class[name]
        add(node, "select", name, [], list(members(objects)))
        for attribute in attributes:
            objects &= facts.with_attribute[attribute]
            add(node, "filter", attribute, [latest[node]], list(members(objects)))
        for edge in layout.outgoing[node]:
            inputs = [latest[node], latest[layout.edges[edge][1]]]
            answers = list(matcher.answers(layout.up_to[edge]))
            add(node, "relate", pattern.relations[edge], inputs, answers)
    return steps
