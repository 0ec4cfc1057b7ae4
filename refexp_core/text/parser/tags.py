"""Parts of speech, sets of them, and regular expressions over them.

A tag is one character, so that a sentence's tags form a string that `pattern` can search, and a set
of tags is a sum of them. Any unused character will do for a new tag: code uses only the names.
"""

import re
from functools import lru_cache

DETERMINER = "D"
NUMBER = "#"
ADJECTIVE = "A"
JOINER = "J"  # "and" or a comma between adjectives
RANK = "R"  # second, 3rd
SUPERLATIVE = "S"  # also comparatives: tallest, bigger, far
PLACE = "L"  # left, corner, background
LAST_PLACE = "l"  # one that ends its chunk: "guy on left | blue shirt"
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
NOT = "~"
NO = "0"
NON = "n"  # a negation within a noun phrase: "the non-red cube"
EXCEPT = "E"
ASIDE = "Y"  # "can only see"
COMMA = ","
STOP = "!"
DROPPED = "_"  # fillers and most punctuation

# The lexicon gives these to words that only their neighbours can settle.
ING_FORM = "g"
PAST_FORM = "d"
PRESENT_FORM = "v"  # a verb or a noun: stands, watch
MODIFYING_NOUN = "m"  # "orange" is an adjective only before a noun
IMAGE = "i"  # picture, photo
CAMERA = "c"
THAT = "t"
HER = "h"
APOSTROPHE = "p"
ALL = "a"
DOUBTFUL = "w"  # a word with a rule of its own: those, besides

# These are gone before the tagger starts.
RESPELT = "r"
AMONG = "o"
CLOCK = "k"  # o'clock, 3pm

AMBIGUOUS = ING_FORM + PAST_FORM + PRESENT_FORM + MODIFYING_NOUN + IMAGE + CAMERA
AMBIGUOUS += THAT + HER + APOSTROPHE + ALL + DOUBTFUL
MODIFIERS = ADJECTIVE + JOINER + NUMBER + RANK + SUPERLATIVE + PLACE + NON
POSITIONS = PLACE + SUPERLATIVE + RANK
VERBS = PARTICIPLE + FINITE_VERB
PREPOSITIONS = PREPOSITION + OF
SEPARATORS = CONJUNCTION + COMMA

# For functions of tags alone. Sentences differ far more in their words than in their tags.
cached = lru_cache(maxsize=2048)


def pattern(source: str) -> re.Pattern[str]:
    """Compiles a regular expression over the names above, ignoring white space.

    For example, "DETERMINER? [MODIFIERS]* NOUN" matches the tags of "the tall man".
    """
    expanded = re.sub("[A-Z_]{2,}", lambda name: re.escape(globals()[name[0]]), source)
    return re.compile("".join(expanded.split()))
