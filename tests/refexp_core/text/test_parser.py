import subprocess
import sys

import pytest

from refexp_core.errors import MAX_NODES, InputError
from refexp_core.text.parser import parse, parse_or_none, single_node
from refexp_core.text.tokens import split_words
from tests.refexp_core.text.outlines import cases, outline

# Each sentence is followed by its outline.
CONSTRUCTIONS = {
    "chains and branches": """
        the bottle on a table beside a plate
        bottle [on> table [beside> plate]]
        the girl in blue smock across the table
        girl [in> blue smock] [across> table]
        the cup on a table and near a plate
        cup [on> table] [near> plate]
        the cup that is on the table, near the plate, and behind the bottle
        cup [on> table] [near> plate] [behind> bottle]
        the cup on the table that is near the window and under the lamp
        cup [on> table [near> window] [under> lamp]]
        the cup on the table that is near the window, and behind the bottle
        cup [on> table [near> window]] [behind> bottle]
        behind the catcher
        _ [behind> catcher]
        a boy is kicking a ball and a girl is holding a kite
        boy [kicking> ball] [and> girl [holding> kite]]
        a man lying on a sofa, a cat on his chest
        man [lying on> sofa] [with> cat [on> chest]]
        a boy on a bike with a helmet
        boy [on> bike] [with> helmet]
    """,
    "relative clauses": """
        the man near the dog that is on the sofa
        man [near> dog [on> sofa]]
        the man near the sofa who is asleep
        man asleep [near> sofa]
        the chair the man is sitting on
        chair [that is sitting on> man]
        the shirt that the man with a beard is wearing
        shirt [that is wearing> man [with> beard]]
        the table on which a cup stands
        table [on which stands> cup]
        the man whose shirt is red
        man [whose> shirt red]
        sofa little dog is lying on
        sofa [that is lying on> little dog]
        kite girl holding
        kite [that holding> girl]
        the cups near the plate that are empty
        cups empty [near> plate]
        the ball that the cube is left of
        ball [right of> cube]
        the cube with a ball behind it
        cube [in front of> ball]
    """,
    "verbs": """
        a purple chair being occupied by a boy in an orange shirt
        purple chair [occupied by> boy [in> orange shirt]]
        a woman at a desk holding a phone
        woman [at> desk] [holding> phone]
        the bear in the field is eating grass
        bear [in> field] [eating> grass]
        a standing man rides a parked bike
        standing man [rides> parked bike]
        a train rumbles past a building
        train [rumbles past> building]
        train tracks near a parking lot
        train tracks [near> parking lot]
        a dog about to cross a road
        dog [about to cross> road]
    """,
    "prepositions of several words": """
        there is a blanket which is on the chair to the left of lamp on a floor
        blanket [on> chair [to the left of> lamp [on> floor]]]
        a cat sitting on top of a car in front of a house
        cat [sitting on top of> car [in front of> house]]
        the cube behind and to the left of the ball
        cube [behind> ball] [to the left of> ball]
        the vase right next to the lamp
        vase [right next to> lamp]
        the cube in front of the left red ball
        cube [in front of> left red ball ~1 left]
        the man that is taller than the woman
        man [taller than> woman]
        any other things that have the same colour as the ball
        things [same colour as> ball]
        a bowl made of the same material as the cup
        bowl [same material as> cup]
    """,
    "noun phrases": """
        the black and white cat near a tall, thin and metal pole
        black and white cat [near> tall , thin and metal pole]
        a herd of sheep on a cream colored hill
        herd of sheep [on> cream colored hill]
        the man's dog's long ear
        long ear ['s> dog ['s> man]]
        the boy ' s hat near the mans hand
        hat ['s> boy] [near> hand ['s> mans]]
    """,
    "pronouns": """
        Find the ball; the cube left of it
        cube [left of> ball]
        Look at the ball that is behind the cube; the things that are left of it
        things [left of> ball [behind> cube]]
        There is a cup on the table. It is red.
        cup red [on> table]
        a bowl with a spoon inside of it
        bowl [with inside of it> spoon]
    """,
    "and, or": """
        the things that are both behind the ball and left of the cube
        things [behind> ball] [left of> cube]
        the cup both on a table that is both near a door and under a lamp and beside a plate
        cup [on> table [near> door] [under> lamp]] [beside> plate]
        the cubes that are either red things or the first one of the balls from left
        cubes |or [= red things] [= balls #1 from left]
        the cubes from front that are either red things or big things
        cubes |or [= red things] [= big things]
        the cup near either a plate or a bowl
        cup |or [near> plate] [near> bowl]
        the man in a hat who is either left of the car or behind the tree
        man [in> hat] [= _ |or [left of> car] [behind> tree]]
        the red cube or the blue ball
        _ |or [= red cube] [= blue ball]
        the cubes that are either red or blue
        cubes |or [= red] [= blue]
    """,
    "ordinals": """
        The nineth one of the big thing(s) from right that are left of the ball
        big thing(s) #9 from right [left of> ball]
        2nd guy in a hat from the left
        guy #2 from the left [in> hat]
        zebra second from right
        zebra #2 from right
        2nd from left
        _ #2 from left
        leftmost
        _ #1 leftmost
        guy on the far right in red
        guy in red #1 far right
        the bigger one
        one #1 bigger
        second tallest man
        man #2 tallest
        the smallest of the giraffes
        giraffes #1 smallest
        the man closest to the camera
        man #1 closest to the camera
        the second giraffe
        second giraffe
        second from the right sheep
        sheep #2 from the right
        third cake in the bottom row on the left
        cake in the bottom row #3 on the left
        the bird sitting highest of the three
        bird sitting #1 highest
    """,
    "fragments": """
        guy in red left
        guy in red left ~1 left
        bottom right pizza
        bottom right pizza ~1 bottom right
        man standing
        man standing
        woman with umbrella on the left
        woman on the left ~1 on the left [with> umbrella]
        dog behind the car on the left
        dog [behind> car on the left ~1 on the left]
        on right side a chair in the corner of the picture
        on right side chair in the corner of the picture
    """,
    "what is no object": """
        donut at ten o'clock
        donut at ten o clock
        slice at 3pm
        slice at 3pm
        horse facing the camera
        horse facing the camera
        woman holding a camera
        woman [holding> camera]
        truck mostly out of frame
        truck mostly out of frame
        the red cubes in the picture
        red cubes
        bus behind the tree can just see roof
        bus can just see roof [behind> tree]
        the cube made of metal
        cube metal
    """,
    "slips": """
        vase on the rigth
        vase on the right ~1 on the right
        cup behnd the plate
        cup [behind> plate]
        dog closet to us
        dog #1 closest to us
        shirt in the closet
        shirt [in> closet]
        sign with a light font
        sign [with> light font]
        a dog with a bow on it's head
        dog [with> bow [on> head]]
    """,
}


@pytest.mark.parametrize(("text", "expected"), cases(CONSTRUCTIONS))
def test_construction(text, expected):
    assert outline(parse_or_none(text)) == expected


@pytest.mark.parametrize(
    ("text", "head"),
    [
        ("guy in red left", "guy"),
        ("bottom right pizza", "pizza"),
        ("man red shirt white shorts", "man"),
        ("green shirt guy", "guy"),
        ("a slice of cake on a plate", "cake"),
        ("on the table there is a cup", "cup"),
        ("the orange on the left", "orange"),
        ("a baseball player swinging a bat", "player"),
    ],
)
def test_the_referents_head(text, head):
    graph = parse(text)
    assert graph.nodes[graph.referent].head == head


def test_spans_count_the_tokens():
    graph = parse('Find the "big" red cup near a plate.')
    assert [node.span for node in graph.nodes] == [(3, 7), (9, 10)]


def test_a_repeated_noun_is_a_new_node_unless_it_is_the_same():
    text = "the cup on a table and near a plate on {} table"
    assert [edge.object for edge in parse(text.format("a")).edges] == [1, 2, 3]
    assert [edge.object for edge in parse(text.format("that same")).edges] == [1, 2, 1]


def test_typing_makes_no_difference():
    assert parse("  The MAN\u2019s\u00a0hat\n") == parse("the man's hat")
    assert split_words("The man's t-shirt, size 3.5!") == (
        ["the", "man", "'s", "t-shirt", ",", "size", "3.5", "!"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "?!",
        "standing left player",
        "A cup. A dog.",
    ],
    ids=["empty", "marks", "no subject", "unconnected"],
)
def test_what_cannot_be_structured_becomes_one_node(text):
    assert parse_or_none(text) is None
    graph = parse(text)
    assert graph == single_node(text)
    assert [node.text for node in graph.nodes] == [" ".join(split_words(text))]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("cup near " * MAX_NODES + "cup", "nodes; the limit is 64"),
        ("under " + "cup near " * MAX_NODES + "cup", "nodes; the limit is 64"),
        ("a " * 10_000, "tokens; the limit is 512"),
    ],
    ids=["chain", "no subject", "tokens"],
)
def test_text_past_a_limit_is_refused(text, limit):
    with pytest.raises(InputError, match=limit):
        parse(text)


def test_the_most_nodes_allowed_are_structured():
    assert len(parse("cup near " * (MAX_NODES - 1) + "cup").nodes) == MAX_NODES


def test_parsing_loads_no_numerical_library():
    code = (
        "import sys; from refexp_core.text.parser import parse; parse('a cup');"
        "print([name for name in ('jax', 'tensorflow', 'numpy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
