import pytest

from refexp_core.text.parser import parse, parse_or_none
from tests.refexp_core.text.outlines import cases, outline

# Each sentence is followed by its outline.
CONSTRUCTIONS = {
    "a negated word": """
        not cyan
        _ [!= cyan]
        the big non-metal ball
        big ball [!= metal]
        big but not red cubes
        big cubes [!= red]
        cubes that are not red but big
        cubes big [!= red]
        cubes that are not red and big
        cubes big [!= red]
        a cow that is not black and white
        cow [!= black and white]
        cubes that are not red or blue
        cubes [!= _ |or [= red] [= blue]]
        things that are neither red nor cubes
        things [!= red] [!= cubes]
        neither red nor blue cubes
        cubes [!= red] [!= blue]
        the ball behind the cube that is not red and not big
        ball [behind> cube [!= red] [!= big]]
        child not smiling
        child [!= smiling]
    """,
    "a negated relation": """
        the things that are not left of the cyan ball
        things [!left of> cyan ball]
        cubes behind the ball but not left of the cylinder
        cubes [behind> ball] [!left of> cylinder]
        cubes not behind the ball or the cylinder
        cubes [!behind> ball] [!behind> cylinder]
        cubes behind neither the ball nor the cylinder
        cubes [!behind> ball] [!behind> cylinder]
        cubes that are either not behind the ball or left of the cylinder
        cubes |or [!behind> ball] [left of> cylinder]
        cubes that are not both behind the ball and left of the cylinder
        cubes |or [!behind> ball] [!left of> cylinder]
        man with no hat and a scarf
        man [!with> hat] [with> scarf]
        man without a bag beside a car
        man [!with> bag] [beside> car]
        no helmet boy
        boy [!with> helmet]
        the cube that has nothing to its left
        cube [!right of> thing]
        things of a different colour than the ball
        things [!same colour as> ball] [!= ball]
        balls not as big as the cube
        balls [smaller than> cube]
        box not on the shelf
        box [!on> shelf]
        cubes but no balls
        cubes [!= balls]
        men with hats but no ties
        men [with> hats] [!with> ties]
        the girl who can't see the kite
        girl [!see> kite]
        jug, can't see the spout
        jug [!with> spout]
    """,
    "a relation to every object": """
        the things left of all the cubes
        things [!right of> cubes] [!= cubes]
        things further left than any ball
        things [!right of> ball] [!= ball]
        the cube wider than all the other cubes
        cube [!narrower than> other cubes]
        the red thing above all red things
        red thing [!below> red things]
        cubes taller than the shortest of the cubes
        cubes [taller than> cubes #1 shortest]
        things that are not taller than any cube
        things [!taller than> cube]
    """,
    "paraphrases": """
        everything bar the mugs
        _ [!= mugs]
        mugs whose colour is red or blue
        mugs |or [= red] [= blue]
        the mugs, and the jugs as well
        _ |or [= mugs] [= jugs]
        red-colored or small-sized mugs
        mugs |or [= red] [= small]
        the furthest-left mug in the whole picture
        mug #1 furthest left
        mugs at least as tall as the jug
        mugs [!shorter than> jug]
        mugs that aren't quite as wide as the jug
        mugs [narrower than> jug]
        the third mug from right to left
        mug #3 from the right
        the mug right in the middle
        mug in the middle ~1m in the middle
        the leftmost pair of mugs
        mugs #1x2 leftmost
        the leftmost pair of scissors
        pair of scissors #1 leftmost
    """,
    "an earlier noun": """
        the mugs behind the jug that aren't red
        mugs [behind> jug] [!= red]
        mugs that are neither left of the jug nor behind it
        mugs [!left of> jug] [!behind> jug]
        mugs with no spoon next to them
        mugs [!next to> spoon]
        the mug that the spoon is closest to
        mug #1 closest [@closest to> spoon]
        the arm of someone in a white shirt
        arm [of> someone [in> white shirt]]
    """,
    "sides": """
        the chairs on either side of the table
        chairs |or [left of> table] [right of> table]
        the cube with a ball on both sides
        cube [between> ball & ball]
        the balls to the cube's left
        balls [left of> cube]
        what lies behind the cube?
        _ [lies behind> cube]
        a cube right of another
        cube [right of> cube]
        things behind the cube and right below the ball
        things [behind> cube] [right below> ball]
        the cube nearest the left edge
        cube #1 nearest left edge
    """,
    "what a place describes": """
        a girl playing chess in a park
        girl [playing> chess] [in> park]
        a cat on the floor near a door
        cat [on> floor] [near> door]
        a jug of milk on a tray
        jug [of> milk] [on> tray]
        a boy wearing a scarf around his neck
        boy [wearing> scarf [around> neck]]
        a boy on a swing in a red coat
        boy [on> swing] [in> red coat]
    """,
    "a negated phrase": """
        everything but the cubes and the balls
        _ [!= cubes] [!= balls]
        the things that are not cubes left of a ball
        things [!= cubes [left of> ball]]
        the cubes behind the ball except the largest
        cubes [behind> ball] [!= cubes #1 largest [behind> ball]]
        the cubes that are not closest to the ball
        cubes [!= cubes #1 closest [@closest to> ball]]
        the cubes except the ones that are not red
        cubes [!= ones [!= red]]
        the dog by the door that is not a puppy
        dog [by> door] [!= puppy]
        everything except what is behind the ball
        _ [!= _ [behind> ball]]
        all but whatever's red
        _ [!= red]
        the remaining cubes apart from the largest
        cubes [!= cubes #1 largest]
        Find the cube; everything except it
        _ [!= cube]
    """,
    "unions": """
        the dog and the cat
        _ |or [= dog] [= cat]
        the red cube, a ball, or the cylinders
        _ |or [= red cube] [= ball] [= cylinders]
        red cubes and balls
        _ |or [= red cubes] [= red balls]
        a man and a woman on a bench
        _ [= _ |or [= man] [= woman]] [on> bench]
        the man and the woman on a bench
        _ |or [= man] [= woman [on> bench]]
        the cube left of the ball and the cylinder behind the box
        _ |or [= cube [left of> ball]] [= cylinder [behind> box]]
        the cube and the ball behind it
        _ |or [= cube] [= ball [behind> cube]]
        the largest and the smallest cube
        _ |or [= cube #1 largest] [= cube #1 smallest]
        the largest cube or ball
        _ #1 largest |or [= cube] [= ball]
        big red, green or blue cubes
        big cubes |or [= red] [= green] [= blue]
        red and blue cubes
        cubes |or [= red] [= blue]
        things that are red or behind the ball
        things |or [= red] [behind> ball]
        things that are red or blue and big
        things big |or [= red] [= blue]
        cubes left or right of the ball
        cubes |or [left of> ball] [right of> ball]
    """,
    "no unions": """
        a black and white cow
        black and white cow
        a red and blue kite
        red and blue kite
        man in red and white
        man in red and white
        boy in red and blue shorts
        boy [in> red and blue shorts]
        grey jacket and jeans
        grey jacket [and> jeans]
        the things behind the cube and the ball
        things [behind> cube] [behind> ball]
    """,
    "superlatives and comparatives": """
        the closest cube to the ball
        cube #1 closest [@closest to> ball]
        the second farthest cube from the ball
        cube #2 farthest [@farthest from> ball]
        the two cubes nearest the ball
        cubes #1x2 nearest [@nearest> ball]
        the cube closest to a ball or a cylinder
        cube #1 closest [@closest to> _ |or [= ball] [= cylinder]]
        the cube nearest the camera
        cube #1 nearest the camera
        the last two cubes from the left
        cubes #1x2 from the right
        the second to last cube from the front
        cube #2 from the back
        the furthest cube to the left
        cube #1 furthest to the left
        the two leftmost cubes
        cubes #1x2 leftmost
        the largest of the three cubes
        cubes #1 largest
        of all the balls, which is the smallest?
        balls #1 smallest
        the top two largest cubes
        cubes #1x2 largest
        balls that are a bit bigger than the cube
        balls [bigger than> cube]
        a bigger ball than the cube
        ball [bigger than> cube]
        things further left than the cube
        things [left of> cube]
        the kite lower than the bird
        kite [lower than> bird]
    """,
    "between and the middle": """
        the ball between the cube behind a box and the cylinder
        ball [between> cube [behind> box] & cylinder]
        the ball between the cube and the cylinder behind a box
        ball [between> cube & cylinder [behind> box]]
        the cube in the middle of a ball and a box
        cube [between> ball & box]
        the cube between the red and blue balls
        cube [between> red balls & blue balls]
        things not between the red and the blue cube
        things [!between> red cube & blue cube]
        the calf inbetween two cows
        calf [inbetween> two cows & two cows]
        the middle one
        middle one ~1m middle
        the middle of the three cubes
        cubes #1m middle
    """,
    "one and the other": """
        the cube behind the red one
        cube [behind> red cube]
        Find the red cube; the other cubes
        cubes [!= red cube]
        not the red cube, the other one
        cube [!= red cube]
        one cube behind the other
        one cube [behind> other cube]
        the cube behind the other cube
        cube [behind> other cube]
    """,
    "a place with a number": """
        the thing on the left
        thing on the left ~1 on the left
        the two things on the left
        things on the left ~1x2 on the left
        the things on the left
        things on the left
        a thing on the left
        thing on the left
    """,
}


@pytest.mark.parametrize(("text", "expected"), cases(CONSTRUCTIONS))
def test_construction(text, expected):
    assert outline(parse_or_none(text)) == expected


@pytest.mark.parametrize(
    "wording",
    [
        *("that are not", "that aren't", "which arent", "that aren ' t", "except", "except for"),
        *("but not", "other than", "apart from", "besides", "excluding", "without", ", not"),
    ],
)
def test_wordings_of_an_exception_mean_the_same(wording):
    assert outline(parse(f"all the cubes {wording} the red ones")) == "cubes [!= red ones]"


@pytest.mark.parametrize(
    "opening",
    ["find", "show me all", "where are", "which are", "can you mark", "I'm looking for", "all of"],
)
def test_an_opening_says_nothing(opening):
    assert outline(parse(f"{opening} the red cubes, please?")) == "red cubes"


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("the ball behind two cubes", "singular"),
        ("the largest of the three balls", "singular"),
        ("of the balls, the left one", "singular"),
        ("player 12", "singular"),
        ("the two door car", "singular"),
        ("the balls", "plural"),
        ("every ball", "plural"),
        ("two balls", 2),
        ("3 of the balls", 3),
        ("the three leftmost", 3),
        ("the ball(s)", None),
        ("the ball and the cube", None),
    ],
)
def test_the_referents_number(text, number):
    graph = parse(text)
    assert graph.nodes[graph.referent].number == number
