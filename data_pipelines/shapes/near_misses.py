"""Phrases with no referent, made by changing one word of a true phrase, or of each alternative.

They keep the build of true phrases, so that only the picture tells the two apart.
"""

from collections.abc import Iterator
from random import Random

from data_pipelines.shapes.facts import Facts
from data_pipelines.shapes.phrases import SIDES, Attribute, Link, ObjectSet, Ordinal, Phrase
from data_pipelines.shapes.world import VALUES, Palette

_OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}


def near_miss(rng: Random, facts: Facts, palette: Palette, phrase: Phrase) -> Phrase | None:
    """A variant that nothing fits. Where possible, its attributes alone do fit something."""
    variants = list(_variants(facts, phrase))
    if phrase.alternatives:
        first, second = (near_miss(rng, facts, palette, other) for other in phrase.alternatives)
        if first and second and first != second:
            variants.append(phrase._replace(objects=0, alternatives=(first, second)))
    misses = [
        variant
        for variant in variants
        if _could_exist(variant, palette) and not any(_rules_out(variant, x) for x in variant.links)
    ]
    subtle = [miss for miss in misses if facts.select(facts.everything, miss.attributes)]
    return rng.choice(subtle or misses) if misses else None


def _variants(facts: Facts, phrase: Phrase) -> Iterator[Phrase]:
    """Those with another attribute or the opposite side that leave no referent."""
    _, attributes, ordinal, links, alternatives = phrase
    pool = _pool(facts, links, alternatives)
    for index, (kind, _) in enumerate(attributes):
        for value in VALUES[kind]:
            changed = (*attributes[:index], (kind, value), *attributes[index + 1 :])
            if not facts.select(pool, changed, ordinal):
                yield Phrase(0, changed, ordinal, links, alternatives)
    for index, (relation, landmark) in enumerate(links):
        if relation in SIDES:
            turned = (*links[:index], Link(_OPPOSITE[relation], landmark), *links[index + 1 :])
            if not facts.select(_pool(facts, turned, alternatives), attributes, ordinal):
                yield Phrase(0, attributes, ordinal, turned, alternatives)


def _pool(facts: Facts, links: tuple[Link, ...], alternatives: tuple[Phrase, ...]) -> ObjectSet:
    pool = alternatives[0].objects | alternatives[1].objects if alternatives else facts.everything
    for relation, landmark in links:
        pool &= facts.related_to(relation, landmark.objects)
    return pool


def _could_exist(phrase: Phrase, palette: Palette) -> bool:
    """Under CoGenT, "the red cubes" would give its answer away, and show a held-out pair."""
    readings: list[tuple[Attribute, ...]] = [phrase.attributes]
    readings += [phrase.attributes + other.attributes for other in phrase.alternatives]
    return all(
        said["color"] in palette[said["shape"]]
        for said in map(dict, readings)
        if "color" in said and "shape" in said
    )


def _rules_out(phrase: Phrase, link: Link) -> bool:
    """Whether the words alone leave nothing, as in "the red cubes left of the cube"."""
    relation, landmark = link
    if landmark.links or not set(landmark.attributes) <= set(phrase.attributes):
        return False
    if landmark.ordinal is None:
        return True
    place = phrase.ordinal.place if phrase.ordinal else 0
    return landmark.ordinal in [Ordinal(earlier, relation) for earlier in range(place + 1)]
