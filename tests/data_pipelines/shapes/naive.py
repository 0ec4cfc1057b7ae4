"""A program interpreter and an English reader that share nothing with the generator."""

import re

RANKS = ["first", "second", "third", "fourth", "fifth"]
KINDS = ["size", "color", "material", "shape"]
MEANINGS = {
    "big": "large",
    "tiny": "small",
    "matte": "rubber",
    "metallic": "metal",
    "shiny": "metal",
    "block": "cube",
    "ball": "sphere",
}
SIDE = r"(?:to the |on the |in )?(left|right|front|behind)(?: side)?(?: of)?"


def position(scene, index, side):
    """The lower, the further to that side."""
    x, y, width, height = scene["obj_bbox"][str(index + 1)]
    across, down = x + width / 2, y + height
    return {"left": across, "right": -across, "behind": down, "front": -down}[side]


def everything(scene):
    return list(range(len(scene["objects"])))


def beside(scene, side, landmark):
    limit = position(scene, landmark, side)
    return [i for i in everything(scene) if position(scene, i, side) < limit]


def alike(scene, kind, landmark):
    values = [each[kind] for each in scene["objects"]]
    return [i for i, value in enumerate(values) if value == values[landmark] and i != landmark]


def nth(scene, objects, rank, side):
    return sorted(objects, key=lambda i: position(scene, i, side))[RANKS.index(rank) :][:1]


def run_step(scene, step, inputs):
    match step["type"].split("_"), step["value_inputs"], inputs:
        case ["scene"], [], []:
            return everything(scene)
        case ["unique"], [], [[only]]:
            return only
        case ["relate"], [side], [landmark]:
            return beside(scene, side, landmark)
        case ["same", kind], [], [landmark]:
            return alike(scene, kind, landmark)
        case ["filter", "ordinal"], [rank, side], [objects]:
            return nth(scene, objects, rank.split()[1], side.split()[1])
        case ["filter", kind], [value], [objects]:
            return [i for i in objects if scene["objects"][i][kind] == value]
        case ["union"], [], [first, second]:
            return sorted({*first} | {*second})
        case ["intersect"], [], [first, second]:
            return sorted({*first} & {*second})
    raise ValueError(f"{step} cannot take {inputs}")


def run_program(scene, program):
    outputs = []
    for step in program:
        outputs.append(run_step(scene, step, [outputs[i] for i in step["inputs"]]))
    return outputs


def read(scene, text):
    """The objects that the words refer to."""
    text = text.lower()
    if found := re.fullmatch(r"(?:find|look at) (.+); (.+) it", text):
        text = f"{found[2]} {found[1]}"
    if found := re.fullmatch(r"any other (.+?) (?:that \w+|of) the same (\w+) as (.+)", text):
        return read_head(scene, found[1], alike(scene, found[2], read_one(scene, found[3])))
    head, *clause = re.split(r" that (?:is|are) ", text, maxsplit=1)
    return read_head(scene, head, read_clause(scene, *clause) if clause else everything(scene))


def read_one(scene, text):
    (only,) = read(scene, text)
    return only


def read_clause(scene, text):
    if found := re.fullmatch(r"either (.+) or (.+)", text):
        return sorted({*read(scene, found[1])} | {*read(scene, found[2])})
    if found := re.fullmatch(r"both (.+) and (.+)", text):
        return sorted({*read_clause(scene, found[1])} & {*read_clause(scene, found[2])})
    side, landmark = re.fullmatch(rf"{SIDE} (the .+)", text).groups()
    return beside(scene, side, read_one(scene, landmark))


def read_head(scene, text, objects):
    if found := re.fullmatch(r"the (\w+) (?:one of the )?(.+) from the (\w+)", text):
        return nth(scene, read_head(scene, found[2], objects), found[1], found[3])
    words = {MEANINGS.get(word, word) for word in text.removesuffix("s").split()}
    words -= {"the", "thing", "object"}
    return [i for i in objects if words <= {scene["objects"][i][kind] for kind in KINDS}]
