from collections import Counter

import pytest

from data_pipelines.shapes.everyday.composing import CONSTRUCTIONS
from refexp_core.text.parser import parse
from tests.data_pipelines.shapes import naive_everyday as naive
from tests.data_pipelines.shapes.test_expressions import category, referents, share


@pytest.fixture(scope="module")
def everyday(make_split):
    return make_split(scenes=100, expressions_per_scene=40, wording="everyday")


def test_every_step_follows_from_the_boxes_and_attributes(everyday, make_split):
    crowded = make_split(scenes=5, min_objects=20, max_objects=20, wording="everyday")
    for scene, expression in everyday.pairs + crowded.pairs:
        program = expression["program"]
        assert naive.run_program(scene, program) == [step["_output"] for step in program]


def test_the_parsed_words_lead_to_the_referents(everyday):
    misread = [
        expression["refexp"]
        for scene, expression in everyday.pairs
        if sorted(naive.run_graph(scene, parse(expression["refexp"]))) != referents(expression)
    ]
    assert len(misread) <= 0.002 * len(everyday.pairs), misread


def test_every_construction_occurs_alone_and_in_chains_beside_the_clevr_categories(everyday, usual):
    counts = Counter(map(category, everyday.refexps))
    new = {name + ending for name in CONSTRUCTIONS for ending in ("", "_chain")}
    assert set(counts) == new | set(map(category, usual.refexps))
    assert min(counts.values()) > 20


def test_a_category_names_a_step_of_its_program(everyday):
    marks = {"not": ("drop",), "or": ("keep", "is"), "between": ("between",), "middle": ("middle",)}
    marks |= {"superlative": ("pick",), "closest": ("pick",)}
    for expression in everyday.refexps:
        wanted = set(marks.get(category(expression).split("_")[0], ()))
        steps = ({step["type"], *step["value_inputs"]} for step in expression["program"])
        assert any(wanted <= step for step in steps), expression


def test_answers_have_one_object_several_or_none(everyday):
    sizes = [len(referents(expression)) for expression in everyday.refexps]
    assert 0.02 < share(size == 0 for size in sizes) < 0.1
    assert 0.35 < share(size == 1 for size in sizes) < 0.6


def test_the_pictures_do_not_depend_on_the_wording(everyday, usual):
    assert everyday.scenes == usual.scenes[:100]
