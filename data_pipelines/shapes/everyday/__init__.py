"""The expressions of everyday speech: not, or, superlatives, between, the middle, numbers.

A new construction needs its meaning in `meaning`, a method of `composing.Composer`, and its English
in `grammar` and `words`.
"""

from functools import partial
from random import Random

from data_pipelines.shapes.composing import pick
from data_pipelines.shapes.everyday.composing import CONSTRUCTIONS, Composer
from data_pipelines.shapes.everyday.grammar import Speaker
from data_pipelines.shapes.everyday.meaning import Phrase, World, program_of
from data_pipelines.shapes.phrases import Sample, Samples
from data_pipelines.shapes.world import Thing

_CHAINED_SHARE = 0.4
# These have the most words and meanings to learn, so they come more often.
_CHOICES = (*CONSTRUCTIONS, "relation", "superlative", "comparative", "place", "place")


def samples(rng: Random, things: list[Thing]) -> Samples:
    """A construction that the scene does not allow is passed over."""
    world = World(things)
    composer = Composer(rng, world)

    def say(construction: str, chained: bool, phrase: Phrase) -> Sample:
        category = f"{construction}_chain" if chained else construction
        return category, Speaker(rng, construction, phrase).sentence(), program_of(world, phrase)

    while True:
        construction, chained = pick(rng, _CHOICES), rng.random() < _CHAINED_SHARE
        if phrase := composer.compose(construction, chained):
            yield phrase, partial(say, construction, chained, phrase)
