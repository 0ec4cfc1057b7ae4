"""A sentence gets a graph that means what it says, or else a refusal or a warning."""

import numpy as np
import pytest

from refexp.result import Result
from refexp_core.text.constructions import CONSTRUCTIONS
from refexp_core.text.phrasing import Phraser
from tests.refexp_core.text.outlines import outline

read = Phraser("open", rules=CONSTRUCTIONS).read

DOUBTED = {
    "the cube closer to the ball than to the cylinder": "compares only",
    "the cube twice as big as the ball": "compares only",
    "the cubes next to each other": "compares only",
    "the plate with three apples": "cannot count, so 'three apples'",
    "the plate with the most apples": "cannot count",
    "the cube behind exactly one ball": "cannot count",
    "all but one cube": "cannot count",
    "two cubes and a ball": "cannot count",
    "the cube next to all the balls": "reads 'all'",
    "the cube next to both balls": "reads 'both'",
    "the ball darker than the others": "reads 'others'",
    "the ball darker than any cube": "reads 'any'",
    "most of the cubes": "reads 'most'",
    "the largest cubes": "picks one",
    "the ball behind the largest cubes": "picks one",
    "every second cube from the left": "picks one",
    "the largest of the three leftmost cubes": "both 'largest' and 'leftmost'",
    "the second cube": "from where 'second'",
    "the other cube": "what 'other' leaves out",
    "the cube between the red or blue balls": "each side",
}
MEANT = {
    "not just in front of the cube": "_ [!in front of> cube]",
    "the ball not only behind the cube but left of the box": "ball [behind> cube] [left of> box]",
    "the not so big cube": "cube [!= big]",
    "i don't want the red one": "_ [!= red one]",
    "everyone but the man": "everyone [!= man]",
    "nothing red": "_ [!= thing red]",
    "no, the left one": "left one ~1 left",
    "player no. 5": "player 5",
    "right below the cube": "_ [right below> cube]",
    "the middle aged man": "middle-aged man",
    "the last but one cube from the left": "cube #2 from the right",
    "the penultimate cube": "cube #2 to last",
    "the bigger of the cube and the ball": "_ #1 bigger |or [= cube] [= ball]",
    "which is bigger, the cube or the ball?": "_ #1 bigger |or [= cube] [= ball]",
    "cubes that are red, or balls that are blue": "_ |or [= cubes red] [= balls blue]",
    "the two largest cubes": "cubes #1x2 largest",
    "the largest of the cubes": "cubes #1 largest",
    "the largest and smallest cubes": "_ |or [= cubes #1 largest] [= cubes #1 smallest]",
    "the leftmost sheep": "sheep #1 leftmost",
    "the cube between two balls": "cube [between> two balls & two balls]",
    "the ball left of all the cubes": "ball [!right of> cubes] [!= cubes]",
    "the cube left of both balls": "cube [!right of> balls] [!= balls]",
    "the ball bigger than the others": "ball [!smaller than> ball]",
    "things taller than any cube": "things [!shorter than> cube] [!= cube]",
    "the ball left of both the cube and the box": "ball [left of> cube] [left of> box]",
    "the cube the same size as the ball": "cube [same size as> ball]",
    "all but the two dogs": "_ [!= two dogs]",
    "the first baseman": "first baseman",
}


@pytest.mark.parametrize(("text", "doubt"), DOUBTED.items())
def test_what_no_graph_can_say_is_in_the_warning(text, doubt):
    none = np.zeros(0)
    result = Result(text, [], [], None, {}, "labels", read(text), none, none, True, {})
    assert doubt in result.warning


@pytest.mark.parametrize(("text", "expected"), MEANT.items())
def test_a_graph_that_means_its_sentence_raises_no_doubt(text, expected):
    reading = read(text)
    assert (outline(reading.graph), reading.doubts, reading.stray_negation) == (expected, [], "")


@pytest.mark.parametrize(
    "text",
    [
        "things that are red or big but not both",
        "not just the red cubes",
        "the cube is red but the ball isn't",
        "the meter that has not yet expired",
        "the cubes unless they are red",
        "not all cubes",
        "every object, cubes excluded",
        "the cubes, but not every cube",
        "I can't see the dog",
    ],
)
def test_a_negation_that_no_edge_holds_is_stray(text):
    assert read(text).stray_negation
    assert "opposite" in read(text).refusal


@pytest.mark.parametrize(
    "text", ["half of the balls", "select half the red cubes", "a third of all the cubes"]
)
def test_a_fraction_of_several_objects_is_refused(text):
    assert "does not say which" in read(text).refusal


@pytest.mark.parametrize(
    "text", ["half of the sandwich with pickles", "the top half of the stairs", "half a banana"]
)
def test_a_part_of_one_object_is_not(text):
    assert not read(text).refusal


@pytest.mark.parametrize("text", ["There is no cube", "there's no dog", "there aren't any cats"])
def test_a_statement_of_absence_is_refused(text):
    assert read(text).refusal


@pytest.mark.parametrize("text", ["there is a cube", "there is notebook", "the bed with no cat"])
def test_other_statements_are_not(text):
    assert not read(text).refusal
