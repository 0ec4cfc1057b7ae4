"""Random scenes of the sizes that the papers train on, and sentences that no cache holds."""

import itertools
from collections.abc import Iterator

import numpy as np

from refexp_core.scene import Expression, Scene

_AS_LETTERS = str.maketrans("0123456789", "bcfhkmpqvz")  # words that the parser takes for nouns


def random_scene(
    random: np.random.Generator, name: str, objects: int, size: int, texts: list[str]
) -> Scene:
    corners, sides = random.uniform(0, 200, (objects, 2)), random.uniform(20, 120, (objects, 2))
    expressions = tuple(
        Expression(f"{name}.{index}", text, (int(random.integers(objects)),))
        for index, text in enumerate(texts)
    )
    boxes = np.concatenate([corners, sides], 1, dtype=np.float32)
    features = random.random((objects, size), np.float32)
    return Scene(name, 480, 320, boxes, expressions, features=features)


def random_words(random: np.random.Generator, count: int, vocabulary: int) -> str:
    return " ".join(
        "w" + str(word).translate(_AS_LETTERS) for word in random.integers(vocabulary, size=count)
    )


def mganet_scenes(count: int, seed: int) -> list[Scene]:
    """3 to 10 objects and 4 to 8 expressions an image, of normal(24, 11) tokens within 5 to 58."""
    random = np.random.default_rng(seed)
    scenes = []
    for index in range(count):
        lengths = np.clip(np.rint(random.normal(24, 11, random.integers(4, 9))), 5, 58)
        # The start and end tokens count towards the length.
        texts = [random_words(random, int(length) - 2, 80) for length in lengths]
        scenes.append(random_scene(random, str(index), int(random.integers(3, 11)), 1024, texts))
    return scenes


def sgmn_scenes(count: int, seed: int) -> list[Scene]:
    """gamma(4, 4.2) objects and one expression an image: a chain of 1 to 5 steps."""
    random = np.random.default_rng(seed)
    scenes = []
    for index in range(count):
        nodes = [random_words(random, int(random.integers(2, 4)), SGMN_WORDS) for _ in range(5)]
        text = " on ".join(nodes[: random.integers(1, 6)])
        objects = int(np.clip(np.rint(random.gamma(4, 4.2)), 2, 48))
        scenes.append(random_scene(random, str(index), objects, 2048, [text]))
    return scenes


def new_sentences() -> Iterator[str]:
    """Like `SENTENCE`, with made-up words so that none of its three phrases is in a cache."""
    for letters in itertools.product("bdgkpt", "aeiou", "lmn"):
        yield "the {0}ker in the red {0}t".format("".join(letters))


SENTENCE = "the man in the red shirt"
SGMN_WORDS = 72_704  # the authors' table of GloVe vectors
SCENES = {"mganet": mganet_scenes, "sgmn": sgmn_scenes, "logic": sgmn_scenes}
# Those whose configs have the papers' sizes.
DATASETS = {"mganet": "clevr_ref", "sgmn": "ref_reasoning", "logic": "ref_reasoning"}
