"""Parts of speech.

Each is one character, so that a sentence's tags are a string for regular expressions to search, and
a set of tags is a string too: `tag in "VZ"` asks for a participle or a finite verb.
"""

DETERMINER = "D"
NUMBER = "#"
ADJECTIVE = "A"
JOINER = "J"  # "and" or a comma between adjectives
RANK = "R"  # second, 3rd
EXTREME = "S"  # tallest, bigger, far
PLACE = "L"  # left, corner, background
NOUN = "N"
PARTITIVE = "Q"  # "herd" in "herd of sheep"
POSSESSIVE = "G"
PRONOUN = "O"
VIEWER = "U"  # a pronoun that names no node
PREPOSITION = "P"
OF = "F"
SAME = "T"  # opens "same colour as"
PARTICIPLE = "V"
FINITE_VERB = "Z"
COPULA = "B"
ADVERB = "X"
RELATIVE = "W"
CONJUNCTION = "C"
CORRELATIVE = "M"  # both, either
COMMA = ","
STOP = "!"
DROPPED = "_"

# The lexicon gives these to words that only their neighbours can settle.
ING_FORM = "g"
PAST_FORM = "d"
PRESENT_FORM = "v"
MODIFYING_NOUN = "m"
IMAGE = "i"
CAMERA = "c"
THAT = "t"
HER = "h"
APOSTROPHE = "p"
