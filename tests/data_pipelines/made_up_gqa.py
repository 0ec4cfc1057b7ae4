"""A GQA folder of two images, one of them without objects."""

import numpy as np

from data_pipelines.settings import DataSettings
from tests.data_pipelines.made_up import LEFT, RIGHT, write_hdf5, write_json


def question(image, text, answer=(), question=(), full_answer=()):
    parts = {"answer": answer, "question": question, "fullAnswer": full_answer}
    return {
        "imageId": image,
        "question": text,
        "isBalanced": True,
        "types": {"structural": "query" if answer else "verify"},
        "annotations": {name: dict(enumerate(ids)) for name, ids in parts.items()},
    }


QUESTIONS = {
    "01": question("07", "What is the cup on?", ["6"], ["5"], ["5", "6"]),
    "1": question("07", "Is the cup red?", [], ["5"], ["5"]),
    "2": question("07", "Is it sunny?"),
    "3": question("7", "Is it indoors?"),
}


def gqa(root, questions=QUESTIONS, splits=("val",), **fields):
    """The released boxes are for an image of twice the size: one on the table, one on nothing."""
    objects = {
        "5": {"name": "cup", **dict(zip("xywh", LEFT, strict=True)), "attributes": ["red"]},
        "6": {"name": "table", **dict(zip("xywh", RIGHT, strict=True)), "attributes": []},
    }
    size = {"width": 200, "height": 100}
    graphs = {"07": size | {"objects": objects}, "7": size | {"objects": {}}}
    for split in splits:
        write_json(root / f"data/sceneGraphs/{split}_sceneGraphs.json", graphs)
        write_json(root / f"data/{split}_balanced_questions.json", questions)
    place = {"file": 0, "objectsNum": 2, "width": 400, "height": 200}
    info = {"07": place | {"idx": 0}, "7": place | {"idx": 1}}
    write_json(root / "data/objects/gqa_objects_info.json", info)
    corners = [[0, 0, 9, 9], [200, 100, 319, 179], [0, 0, 0, 0]]
    arrays = {"bboxes": np.float32([corners] * 2), "features": np.arange(12.0).reshape(2, 3, 2)}
    write_hdf5(root / "data/objects/gqa_objects_0.h5", arrays)
    return DataSettings("gqa", str(root / "data"), cache_dir=str(root / "cache"), **fields)
