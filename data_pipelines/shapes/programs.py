"""A phrase as a CLEVR-Ref+ functional program, with the output of every step."""

from typing import Any

from data_pipelines.shapes.facts import Facts, members
from data_pipelines.shapes.phrases import RANKS, SIDES, Link, ObjectSet, Phrase

Step = dict[str, Any]


def program_of(facts: Facts, phrase: Phrase) -> list[Step]:
    steps: list[Step] = []
    _add_phrase(steps, facts, phrase)
    return steps


def _add_phrase(steps: list[Step], facts: Facts, phrase: Phrase) -> ObjectSet:
    objects = _add_pool(steps, facts, phrase)
    for kind, value in phrase.attributes:
        objects &= facts.having[kind, value]
        _add_step(steps, f"filter_{kind}", members(objects), value)
    if ordinal := phrase.ordinal:
        objects = facts.select(objects, (), ordinal)
        values = f"the {RANKS[ordinal.place]} one of the", f"from {ordinal.direction}"
        _add_step(steps, "filter_ordinal", members(objects), *values)
    return objects


def _add_pool(steps: list[Step], facts: Facts, phrase: Phrase) -> ObjectSet:
    """The steps that find the objects among which the phrase's own words choose."""
    if phrase.alternatives:
        objects = _add_phrase(steps, facts, phrase.alternatives[0])
        first = len(steps) - 1
        objects |= _add_phrase(steps, facts, phrase.alternatives[1])
        steps.append(_step("union", (first, len(steps) - 1), members(objects)))
    elif phrase.links:
        objects = _add_link(steps, facts, phrase.links[0])
        for link in phrase.links[1:]:
            first = len(steps) - 1
            objects &= _add_link(steps, facts, link)
            steps.append(_step("intersect", (first, len(steps) - 1), members(objects)))
    else:
        objects = facts.everything
        steps.append(_step("scene", (), members(objects)))
    return objects


def _add_link(steps: list[Step], facts: Facts, link: Link) -> ObjectSet:
    (landmark,) = members(_add_phrase(steps, facts, link.landmark))
    _add_step(steps, "unique", landmark)
    objects = facts.related[link.relation][landmark]
    if link.relation in SIDES:
        _add_step(steps, "relate", members(objects), link.relation)
    else:
        _add_step(steps, f"same_{link.relation}", members(objects))
    return objects


def _add_step(steps: list[Step], name: str, output: int | tuple[int, ...], *values: str) -> None:
    """A step whose input is the step before it."""
    steps.append(_step(name, (len(steps) - 1,), output, values))


def _step(
    name: str, inputs: tuple[int, ...], output: int | tuple[int, ...], values: tuple[str, ...] = ()
) -> Step:
    return {"type": name, "inputs": inputs, "value_inputs": values, "_output": output}
