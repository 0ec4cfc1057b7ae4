"""A file of a detector's boxes for a whole dataset."""

from collections.abc import Mapping
from pathlib import Path

from data_pipelines import files
from refexp_core.box_lists import Candidates, Labels, entry_box, entry_labels
from refexp_core.values import as_id, parsing


def read_detections(path: Path, category_names: Mapping[str, str]) -> dict[str, Candidates]:
    """Each image's detections, by its id, from a list in COCO's or MAttNet's results format.

    Args:
        path: A JSON list of objects with `image_id` and `bbox` or `box`.
        category_names: The dataset's class for each `category_id`. Where it has none at all, the
            id itself is the label.
    """
    by_image: dict[str, Candidates] = {}
    distinct_labels: dict[Labels, Labels] = {}
    for position, entry in enumerate(files.stream_list(path)):
        with parsing(f"detection {position} of {path}"):
            if not isinstance(entry, dict):
                raise TypeError("it is no object with image_id and bbox")
            image = as_id(entry["image_id"])
            labels = entry_labels(entry, category_names)
            if image not in by_image:
                by_image[image] = Candidates()
            by_image[image].add(entry_box(entry), distinct_labels.setdefault(labels, labels))
    return by_image
