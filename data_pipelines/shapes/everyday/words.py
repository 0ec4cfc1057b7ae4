"""The ways to say each thing. A way that is listed twice is twice as common."""


def _ways(**entries: str) -> dict[str, tuple[str, ...]]:
    return {key: tuple(ways.split("|")) for key, ways in entries.items()}


ADJECTIVES = _ways(
    small="small|small|small|tiny|tiny|little|little|mini",
    large="large|large|large|big|big|big|huge|giant",
    rubber="rubber|rubber|matte|matte|dull|matt|plastic",
    metal="metal|metal|metallic|shiny|shiny|glossy|reflective|steel|chrome",
    gray="gray|gray|grey|grey|silver",
    blue="blue",
    brown="brown",
    yellow="yellow|yellow|yellow|gold|golden",
    red="red",
    green="green",
    purple="purple|purple|purple|violet",
    cyan="cyan|cyan|cyan|turquoise|teal|aqua",
    cube="cubic|square|cube-shaped",
    sphere="round|round|spherical|circular",
    cylinder="cylindrical",
)
NOUNS = _ways(
    cube="cube|cube|cube|block|box|square",
    sphere="sphere|sphere|sphere|ball|ball|ball|circle|orb",
    cylinder="cylinder|cylinder|cylinder|cylinder|cylinder|tube|can",
    thing="thing|thing|thing|object|object|object|item|shape|one",
)
KINDS = _ways(color="color|colour", size="size", material="material", shape="shape")

RELATIONS = _ways(
    left="left of|left of|to the left of|to the left of|on the left of|on the left side of"
    "|at the left of|on the left hand side of|further left than"
    "|farther left than|further to the left than|more to the left than",
    right="right of|right of|to the right of|to the right of|on the right of|on the right side of"
    "|at the right of|on the right hand side of|further right than"
    "|farther right than|further to the right than|more to the right than",
    front="in front of|in front of|in front of|in front of|infront of|ahead of|closer than"
    "|nearer than|closer to the camera than|nearer to the camera than|further forward than",
    behind="behind|behind|behind|behind|behind|beyond|in back of|further back than"
    "|farther back than|farther away than|further away than|farther from the camera than",
    above="above|above|over|on top of|higher than|higher up than",
    below="below|below|under|beneath|underneath|lower than|lower down than",
    near="near|next to|next to|beside|close to|adjacent to|near to|by|around|nearby|alongside",
    far="far from|far away from",
    smaller="smaller than|smaller than|smaller than|tinier than",
    larger="larger than|larger than|bigger than|bigger than|greater than",
    shorter="shorter than",
    taller="taller than",
    narrower="narrower than|thinner than",
    wider="wider than",
    between="between|between|between|in between|inbetween",
)
HEDGES = (
    "somewhere",
    "anywhere",
    "located",
    "sitting",
    "standing",
    "placed",
    "lying",
    "positioned",
    "directly",
    "just",
    "immediately",
    "resting",
)
POSTURES = ("sit", "stand", "lie")
AFTER_RIGHT = ("behind", "in front of", "next to", "beside", "above", "below", "under", "between")
SAME = _ways(
    after_be="the same {} as|of the same {} as",
    different="a different {} than|a different {} from|of a different {} than",
    alone="of the same {} as|with the same {} as|the same {} as|having the same {} as",
)

SUPERLATIVES = _ways(
    left="leftmost|leftmost|leftmost|left-most|left most|most left",
    right="rightmost|rightmost|rightmost|right-most|right most|most right",
    front="frontmost|closest|nearest|front-most|foremost",
    behind="backmost|rearmost|farthest|furthest|most distant",
    above="topmost|topmost|highest|highest|uppermost|top-most",
    below="bottommost|lowest",
    smaller="smallest|smallest|smallest|tiniest|littlest",
    larger="largest|largest|largest|biggest|biggest|biggest|greatest",
    shorter="shortest",
    taller="tallest",
    narrower="narrowest|thinnest",
    wider="widest",
    middle="middle|middle|middle|center|centre|central",
    top_left="top left|upper left",
    top_right="top right|upper right",
    bottom_left="bottom left|lower left",
    bottom_right="bottom right|lower right",
    closest="closest|nearest",
    farthest="farthest|furthest",
)
OF_TWO = _ways(
    front="closer|nearer",
    behind="farther|further",
    above="higher|upper",
    below="lower",
    smaller="smaller",
    larger="larger|bigger",
    shorter="shorter",
    taller="taller",
    narrower="narrower|thinner",
    wider="wider",
)
EXTREMES = _ways(  # after the noun
    left="furthest to the left|farthest to the left|furthest left|farthest left|on the far left"
    "|most to the left|on the extreme left|all the way to the left|all the way on the left"
    "|closest to the left edge|nearest the left side",
    right="furthest to the right|farthest to the right|furthest right|farthest right"
    "|on the far right|most to the right|on the extreme right"
    "|all the way to the right|all the way on the right|closest to the right side"
    "|nearest the right edge",
    front="closest to the camera|nearest to the camera|nearest the camera|closest to me"
    "|nearest to us|closest to you|closest to the viewer|closest to the front|furthest forward"
    "|at the very front",
    behind="farthest from the camera|furthest from the camera|furthest back|farthest back"
    "|farthest away|furthest away|farthest from me|furthest from the viewer|at the far back"
    "|at the very back",
    above="closest to the top|at the very top|highest up",
    below="closest to the bottom|at the very bottom",
    closest="closest to|closest to|nearest to|nearest",
    farthest="farthest from|furthest from|farthest away from|furthest away from",
)
PLACES = _ways(  # after the noun
    left="on the left|on the left|on the left|to the left|at the left|on the left side"
    "|on the left hand side|on the left-hand side|towards the left|on my left",
    right="on the right|on the right|on the right|to the right|at the right|on the right side"
    "|on the right hand side|on the right-hand side|toward the right|on my right",
    front="in front|in the front|at the front|in the foreground|towards the front|up front",
    behind="in the back|at the back|in the background|at the rear|way in the back",
    above="at the top|at the top|on top|near the top",
    below="at the bottom|at the bottom|on the bottom|near the bottom",
    top_left="in the top left|in the upper left|in the top left corner|at the back left",
    top_right="in the top right|in the upper right|in the top right corner|at the back right",
    bottom_left="in the bottom left|in the lower left|in the bottom left corner|at the front left",
    bottom_right="in the bottom right|in the lower right|in the bottom right corner"
    "|at the front right",
    middle="in the middle|in the middle|in the center|in the centre",
)
ENDS = _ways(
    left="left", right="right", front="front", behind="back|back|rear", above="top", below="bottom"
)
FRAMES = ("of the picture", "of the image", "of the scene")

RANKS = ("first|first|first|1st", "second|second|2nd", "third|third|3rd", "fourth|fourth|4th")
NUMERALS = {2: "two|two|two|2", 3: "three|three|three|3", 4: "four|four|4", 5: "five|five|5"}
EXCEPT = (
    *("except", "except", "except", "except for", "other than", "other than", "apart from"),
    *("but not", "excluding", "besides", "aside from"),
)
REQUESTS = (
    *("find {}", "find {}", "show me {}", "select {}", "pick {}", "look at {}", "point to {}"),
    *("give me {}", "locate {}", "highlight {}", "please find {}", "I want {}", "{}.", "{}."),
)
