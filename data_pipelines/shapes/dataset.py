"""Generates a split from its settings and writes it in CLEVR-Ref+'s layout."""

import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from tqdm import tqdm

from data_pipelines.shapes import everyday
from data_pipelines.shapes.composing import Composer, near_miss, pick
from data_pipelines.shapes.drawing import draw
from data_pipelines.shapes.grammar import put_into_words
from data_pipelines.shapes.phrases import Facts, Phrase, Sample, Samples, program_of
from data_pipelines.shapes.world import MOST_OBJECTS, PALETTES, Thing, sample_things
from data_pipelines.workers import ordered_map, preparing_workers
from refexp_core.errors import InputError

FEWEST_OBJECTS = 3  # "both ... and" needs a referent and two landmarks
MOST_HOPS = 100  # phrases are walked recursively

_SEVERAL_SHARE = 0.35  # of the expressions, which ask for several referents
_NEAR_MISS_SHARE = 0.15  # not every phrase has one, which leaves about a tenth
_WORDINGS = ("clevr", "everyday")
_EVERYDAY_SHARE = 0.85  # of the expressions, with that wording
_MOST_REPEATS = 1000
_WORTH_WORKERS = 500  # scenes
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

Record = dict[str, Any]
_Category = tuple[str, Callable[[bool], Phrase]]  # its name, and the method that composes it

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True)
class SplitSettings:
    """What a split holds. `condition` is CoGenT's "A" or "B", or empty.

    A hop is one relation in a chain. An expression with "and", "or" or "same" counts as one hop.
    """

    scenes: int
    expressions_per_scene: int
    seed: int
    min_objects: int = 3
    max_objects: int = 10
    min_hops: int = 0
    max_hops: int = 3
    condition: str = ""
    wording: str = "clevr"

    def __post_init__(self) -> None:
        self._require_integer("scenes", 1)
        self._require_integer("expressions_per_scene", 1)
        self._require_integer("seed", 0)
        self._require_integer("min_objects", FEWEST_OBJECTS, MOST_OBJECTS)
        self._require_integer("max_objects", FEWEST_OBJECTS, MOST_OBJECTS)
        self._require_integer("min_hops", 0, MOST_HOPS)
        self._require_integer("max_hops", 0, MOST_HOPS)
        self._require_order("min_objects", "max_objects")
        self._require_order("min_hops", "max_hops")
        if self.condition not in PALETTES:
            raise InputError(f"shapes: condition must be '', 'A' or 'B', not {self.condition!r}")
        if self.wording not in _WORDINGS:
            raise InputError(f"shapes: wording must be clevr or everyday, not {self.wording!r}")
        if self.wording == "everyday" and self.condition:
            raise InputError("shapes: wording must be clevr with CoGenT's conditions")

    def _require_integer(self, field: str, least: int, most: int | None = None) -> None:
        value = getattr(self, field)
        if type(value) is not int or value < least or (most is not None and value > most):
            allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
            raise InputError(f"shapes: {field} must be an integer {allowed}, not {value!r}")

    def _require_order(self, lower: str, upper: str) -> None:
        least, most = getattr(self, lower), getattr(self, upper)
        if least > most:
            raise InputError(f"shapes: {lower} ({least}) must not exceed {upper} ({most})")


def write_split(folder: Path, split: str, settings: SplitSettings) -> None:
    """Writes the split's pictures, scenes and expressions under `folder`."""
    images = folder / "images" / split
    images.mkdir(parents=True, exist_ok=True)
    info = {"dataset": "shapes", "split": split, **asdict(settings)}
    with (
        _record_file(folder, split, "scenes", info) as write_scene,
        _record_file(folder, split, "refexps", info) as write_expression,
    ):
        workers = preparing_workers() if settings.scenes >= _WORTH_WORKERS else 1
        drawn = ordered_map(partial(_draw, images, settings), range(settings.scenes), workers)
        for scene, expressions in tqdm(
            drawn, f"Drawing shapes {split}", settings.scenes, unit="scene"
        ):
            write_scene(scene)
            for expression in expressions:
                write_expression(expression)


def _draw(images: Path, settings: SplitSettings, index: int) -> tuple[str, list[str]]:
    """Saves a scene's picture in its split's folder, and returns its records as JSON."""
    split = images.name
    rng = Random(f"{settings.seed}/{split}/{index}")
    count = rng.randint(settings.min_objects, settings.max_objects)
    things = sample_things(rng, count, PALETTES[settings.condition])
    filename = f"shapes_{split}_{index:06d}.jpg"
    draw(things).save(images / filename, quality=93, subsampling="4:4:4")

    image = {"split": split, "image_index": index, "image_filename": filename}
    samples = _sample_expressions(rng, things, settings)
    first = index * settings.expressions_per_scene
    expressions = (
        {
            **image,
            "refexp_index": number,
            "refexp": text,
            "template_filename": f"{category}.json",
            "program": program,
        }
        for number, (category, text, program) in enumerate(samples, first)
    )
    return _encode(image | _annotations(things)), list(map(_encode, expressions))


def _annotations(things: list[Thing]) -> Record:
    numbered = list(enumerate(things, 1))
    return {
        "objects": [{"idx": number, **thing.look._asdict()} for number, thing in numbered],
        "obj_bbox": {str(number): thing.box for number, thing in numbered},
    }


@contextmanager
def _record_file(
    folder: Path, split: str, name: str, info: Record
) -> Iterator[Callable[[str], None]]:
    """Streams `{"info": ..., name: [...]}`. An error leaves invalid JSON, which readers refuse."""
    path = folder / name / f"shapes_{split}_{name}.json"
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        separator = "\n"

        def write(record: str) -> None:
            nonlocal separator
            file.write(separator + record)
            separator = ",\n"

        file.write(f'{{"info":{_encode(info)},"{name}":[')
        yield write
        file.write("\n]}\n")


def _sample_expressions(rng: Random, things: list[Thing], settings: SplitSettings) -> list[Sample]:
    """Expressions whose programs all differ."""
    in_clevr_words = _clevr_samples(rng, things, settings)
    in_everyday_words = everyday.samples(rng, things)
    expressions: dict[Hashable, Sample] = {}
    repeats = 0
    while len(expressions) < settings.expressions_per_scene:
        is_everyday = settings.wording == "everyday" and rng.random() < _EVERYDAY_SHARE
        phrase, say = next(in_everyday_words if is_everyday else in_clevr_words)
        if phrase not in expressions:
            expressions[phrase] = say()
            repeats = 0
        elif (repeats := repeats + 1) == _MOST_REPEATS:
            raise InputError(
                f"shapes: expressions_per_scene is {settings.expressions_per_scene}, but a scene "
                f"of {len(things)} objects gave only {len(expressions)} different expressions"
            )
    return list(expressions.values())


def _clevr_samples(rng: Random, things: list[Thing], settings: SplitSettings) -> Samples:
    """Categories are equally likely."""
    facts = Facts(things)
    categories = _categories(Composer(rng, facts), settings)

    def say(category: str, phrase: Phrase) -> Sample:
        return category, put_into_words(rng, phrase), program_of(facts, phrase)

    while True:
        category, compose = pick(rng, categories)
        phrase = compose(rng.random() < _SEVERAL_SHARE)
        if rng.random() < _NEAR_MISS_SHARE:
            phrase = near_miss(rng, facts, PALETTES[settings.condition], phrase) or phrase
        yield phrase, partial(say, category, phrase)


def _categories(composer: Composer, settings: SplitSettings) -> list[_Category]:
    depths = range(settings.min_hops, settings.max_hops + 1)
    categories: list[_Category] = [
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
