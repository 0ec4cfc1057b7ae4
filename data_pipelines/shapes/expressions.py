"""A scene's expressions: their mix of categories and of answers."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

from data_pipelines.shapes.composing import Composer
from data_pipelines.shapes.describing import pick
from data_pipelines.shapes.facts import Facts
from data_pipelines.shapes.grammar import put_into_words
from data_pipelines.shapes.near_misses import near_miss
from data_pipelines.shapes.phrases import Phrase
from data_pipelines.shapes.programs import Step, program_of
from data_pipelines.shapes.settings import SplitSettings
from data_pipelines.shapes.world import PALETTES, Thing
from refexp_core.errors import InputError

_SEVERAL_SHARE = 0.35
_NEAR_MISS_SHARE = 0.15  # not every phrase has one, which leaves about a tenth
_MOST_REPEATS = 1000
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Expression(NamedTuple):
    category: str
    text: str
    program: list[Step]


def sample_expressions(
    rng: Random, things: list[Thing], settings: SplitSettings
) -> list[Expression]:
    """Expressions that all differ in meaning, each category as likely as any other."""
    facts = Facts(things)
    categories = _categories(Composer(rng, facts), settings)
    expressions: dict[Phrase, Expression] = {}
    repeats = 0
    while len(expressions) < settings.expressions_per_scene:
        category, compose = pick(rng, categories)
        phrase = compose(rng.random() < _SEVERAL_SHARE)
        if rng.random() < _NEAR_MISS_SHARE:
            phrase = near_miss(rng, facts, PALETTES[settings.condition], phrase) or phrase
        if phrase not in expressions:
            text = put_into_words(rng, phrase)
            expressions[phrase] = Expression(category, text, program_of(facts, phrase))
            repeats = 0
        elif (repeats := repeats + 1) == _MOST_REPEATS:
            raise InputError(
                f"shapes: expressions_per_scene is {settings.expressions_per_scene}, but a scene "
                f"of {len(things)} objects gave only {len(expressions)} different expressions"
            )
    return list(expressions.values())


def _categories(
    composer: Composer, settings: SplitSettings
) -> list[tuple[str, Callable[[bool], Phrase]]]:
    depths = range(settings.min_hops, settings.max_hops + 1)
    categories: list[tuple[str, Callable[[bool], Phrase]]] = [
        (f"{_NUMBERS[hops] if hops < len(_NUMBERS) else hops}_hop", partial(composer.chain, hops))
        for hops in depths
    ]
    if 1 in depths:
        categories += [
            ("single_and", composer.both),
            ("single_or", composer.either),
            ("same_relate", composer.same),
        ]
    return categories
