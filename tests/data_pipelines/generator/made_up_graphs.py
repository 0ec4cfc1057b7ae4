"""Small scene graphs for the generator's tests."""

import random

from data_pipelines.generator import GeneratorSettings, generate
from tests.data_pipelines.made_up import write_json


def scene(*objects):
    """Each object is its attributes and class in one string, then its relations as `"on 1"`."""
    entries = {}
    for index, (phrase, *relations) in enumerate(objects):
        *attributes, name = phrase.split()
        links = [relation.rsplit(" ", 1) for relation in relations]
        entries[str(index)] = {
            **{"name": name, "x": 10 * index, "y": 5, "w": 20, "h": 30, "attributes": attributes},
            "relations": [{"name": name, "object": other} for name, other in links],
        }
    return {"width": 640, "height": 480, "objects": entries}


def crowded_scenes(count):
    """Few classes and many edges, so that different nodes could often be one object."""
    rng = random.Random(0)

    def thing():
        attributes = rng.sample(["red", "blue", "wood", "round", "old"], rng.randrange(3))
        relations = [f"{rng.choice(['on', 'near', 'has'])} {rng.randrange(8)}" for _ in range(3)]
        return " ".join([*attributes, rng.choice(["cup", "box", "man", "books"])]), *relations

    return {f"0{index}": scene(*(thing() for _ in range(8))) for index in range(count)}


def run(root, scenes, **settings):
    """The dataset's folder and its statistics."""
    source = write_json(root / "graphs.json", scenes)
    (root / "out").mkdir()
    return root / "out", generate([source], root / "out", GeneratorSettings(**settings))
