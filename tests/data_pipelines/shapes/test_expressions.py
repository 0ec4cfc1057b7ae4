import re
from collections import Counter, defaultdict

import pytest

from refexp_core.errors import InputError
from tests.data_pipelines.shapes import naive

HOPS = {"zero_hop": 0, "one_hop": 1, "two_hop": 2, "three_hop": 3, "four_hop": 4, "five_hop": 5}
ONE_HOP_CATEGORIES = {"single_and", "single_or", "same_relate"}


def referents(expression):
    return expression["program"][-1]["_output"]


def category(expression):
    return expression["template_filename"].removesuffix(".json")


def step_types(expression):
    return Counter(step["type"] for step in expression["program"])


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


@pytest.mark.parametrize("name", ["usual", "crowded", "deep"])
def test_every_step_follows_from_the_boxes_and_attributes(name, request):
    for scene, expression in request.getfixturevalue(name).pairs:
        program = expression["program"]
        assert naive.run_program(scene, program) == [step["_output"] for step in program]


@pytest.mark.parametrize("name", ["usual", "crowded", "deep"])
def test_the_words_alone_lead_to_the_referents(name, request):
    for scene, expression in request.getfixturevalue(name).pairs:
        assert naive.read(scene, expression["refexp"]) == referents(expression), expression


def test_the_seven_categories_are_about_equally_common(usual):
    counts = Counter(map(category, usual.refexps))
    assert set(counts) == {"zero_hop", "one_hop", "two_hop", "three_hop"} | ONE_HOP_CATEGORIES
    assert min(counts.values()) > 0.75 * max(counts.values())


def test_a_category_names_the_build_of_its_program(usual, deep):
    for expression in usual.refexps + deep.refexps:
        name, types = category(expression), step_types(expression)
        assert types["intersect"] == (name == "single_and")
        assert types["union"] == (name == "single_or")
        assert any(each.startswith("same_") for each in types) == (name == "same_relate")
        if name in HOPS:
            assert types["relate"] == HOPS[name]


@pytest.mark.parametrize(
    ("min_hops", "max_hops", "expected"),
    [
        (0, 0, {"zero_hop"}),
        (1, 1, {"one_hop"} | ONE_HOP_CATEGORIES),
        (4, 5, {"four_hop", "five_hop"}),
        (100, 100, {"100_hop"}),
    ],
)
def test_hops_bound_the_categories(make_split, min_hops, max_hops, expected):
    split = make_split(scenes=4, max_objects=3, min_hops=min_hops, max_hops=max_hops)
    assert set(map(category, split.refexps)) == expected


@pytest.mark.parametrize("name", ["usual", "deep"])
def test_most_have_one_referent_and_a_tenth_none(name, request):
    sizes = [len(referents(each)) for each in request.getfixturevalue(name).refexps]
    assert 0.07 < share(size == 0 for size in sizes) < 0.13
    assert 0.5 < share(size == 1 for size in sizes) < 0.7


def test_no_word_or_category_gives_an_empty_answer_away(usual):
    empty = defaultdict(list)
    for expression in usual.refexps:
        for cue in {category(expression), *expression["refexp"].lower().split()}:
            empty[cue].append(not referents(expression))
    shares = [share(flags) for flags in empty.values() if len(flags) >= 200]
    assert len(shares) > 40
    assert 0.03 < min(shares) < max(shares) < 0.2


@pytest.mark.parametrize(("link", "least"), [(-1, 0.9), (0, 0.65)], ids=["outermost", "innermost"])
def test_links_of_long_chains_matter(deep, link, least):
    """Without the link, a landmark may be several objects, and a relation to any will do."""

    def answer_without_link(scene, program):
        dropped = [step for step in program if step["type"] == "relate"][link]
        objects = naive.everything(scene)
        for step in program[program.index(dropped) + 1 :]:
            if step["type"] == "relate":
                objects = sorted({i for j in objects for i in naive.run_step(scene, step, [j])})
            elif step["type"] != "unique":
                objects = naive.run_step(scene, step, [objects])
        return objects

    changed = (answer_without_link(s, each["program"]) != referents(each) for s, each in deep.pairs)
    assert share(changed) > least


def test_verbs_agree_with_their_nouns(usual):
    for expression in usual.refexps:
        text = expression["refexp"]
        assert not re.search(r"s that is|(?<!s)(?<!left)(?<!right)(?<!front) that (are|have)", text)


def test_no_scene_has_the_same_program_twice(make_split):
    split = make_split(scenes=5, expressions_per_scene=40, max_objects=3, max_hops=0)
    assert len({(each["image_index"], str(each["program"])) for each in split.refexps}) == 200


def test_more_expressions_than_a_scene_has_are_refused(make_split):
    with pytest.raises(InputError, match="expressions_per_scene is 5000"):
        make_split(expressions_per_scene=5000, max_objects=3, max_hops=0)


@pytest.mark.parametrize(("condition", "gray_shape"), [("A", "cube"), ("B", "cylinder")])
def test_cogent_keeps_held_out_pairs_from_scenes_and_words(make_split, condition, gray_shape):
    first, second = ["gray", "blue", "brown", "yellow"], ["red", "green", "purple", "cyan"]
    allowed = {
        (color, shape)
        for shape in ("cube", "cylinder")
        for color in (first if shape == gray_shape else second)
    } | {(color, "sphere") for color in first + second}
    split = make_split(scenes=60, expressions_per_scene=30, condition=condition)
    drawn = {(each["color"], each["shape"]) for scene in split.scenes for each in scene["objects"]}
    assert drawn == allowed
    pair = rf"({'|'.join(first + second)}) (?:\w+ )?(cube|cylinder|sphere)"
    said = {found for each in split.refexps for found in re.findall(pair, each["refexp"])}
    assert said == allowed
