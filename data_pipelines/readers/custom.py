"""The user's own data: pictures, their boxes as COCO JSON, and a table of expressions."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from data_pipelines.boxes import stack_boxes
from data_pipelines.detections import UNCOVERED, among_candidates, covering
from data_pipelines.features.encoder import FeatureFile, FeatureSource
from data_pipelines.image_paths import NameIndex, find_images
from data_pipelines.readers.base import Reader
from data_pipelines.readers.coco import CocoFile, CocoImage, with_forward_slashes
from data_pipelines.readers.expression_file import SUFFIXES, Row, read_expression_file
from refexp_core.errors import InputError
from refexp_core.pixel_boxes import check_boxes, clip_boxes
from refexp_core.scene import Expression, Scene

_VALIDATION_SHARE = 0.1  # of the images, where the table names no splits


class CustomReader(Reader):
    version = 2
    checks_boxes = True  # before it clips them

    def splits(self) -> list[str]:
        return sorted(self._rows)

    def files(self, split: str) -> list[Path]:
        return [self._boxes_file, self._expressions_file]

    def identity(self, split: str) -> str:
        return self._expressions_file.suffix

    def scenes(self, split: str) -> Iterator[Scene]:
        self._check_boxes()
        others = [by_image for name, by_image in self._rows.items() if name != split]
        for image, rows in self._rows[split].items():
            if any(image in other for other in others):
                self.notes["images that are in another split too"] += 1
            yield self._scene(self._coco.images[image], rows)

    def target_boxes(self, split: str) -> Mapping[str, np.ndarray]:
        targets = dict(super().target_boxes(split))
        for name, rows in self._rows[split].items():
            image = self._coco.images[name]
            for row in rows:
                if row.box:
                    targets[row.id] = clip_boxes(stack_boxes([row.box]), image.width, image.height)
        return targets

    def usual_image_folder(self) -> Path:
        folder = self.source / "images"
        return folder if folder.is_dir() else self.source

    def image_paths(self, names: Iterable[str]) -> Mapping[str, str]:
        # Those of every split, so that no picture is taken for another of the same base name.
        listed = (image.file_name for image in self._coco.images.values())
        return find_images(listed, self.image_folder(), self.source)

    def ready_features(self, split: str) -> FeatureSource:
        return FeatureFile(self.source / "features.h5")

    def category_names(self) -> Mapping[str, str]:
        return self._coco.category_names

    def _scene(self, image: CocoImage, rows: list[Row]) -> Scene:
        scene = image.scene(())
        boxes = clip_boxes(scene.boxes, image.width, image.height)
        places = {box: i for i, box in enumerate(dict.fromkeys(r.box for r in rows if r.box))}
        targets = clip_boxes(stack_boxes(list(places)), image.width, image.height)
        if self.settings.detections:
            # Detections are judged against the target's own box, so make it an annotated object.
            covers = [[len(boxes) + place] for place in places.values()]
            boxes, scene = np.vstack([boxes, targets]), dataclasses.replace(scene, labels=())
        else:
            covers = covering(targets, boxes)

        expressions = []
        for row in rows:
            expression = Expression(row.id, row.text, self._referents(row, image), row.category)
            if row.box:
                expression = among_candidates(expression, [covers[places[row.box]]])
                self.notes[UNCOVERED] += expression.missed
            expressions.append(expression)
        return dataclasses.replace(scene, boxes=boxes, expressions=tuple(expressions))

    def _referents(self, row: Row, image: CocoImage) -> tuple[int, ...]:
        for target in row.targets:
            if target not in image.rows:
                raise InputError(
                    f"line {row.line} of {self._expressions_file} has the target {target!r}, but "
                    f"{image.file_name} has no annotation with that id in {self._boxes_file.name}"
                )
        return tuple(sorted(image.rows[target] for target in row.targets))

    def _check_boxes(self) -> None:
        images = self._coco.images
        annotated = [(box, image) for image in images.values() for box in image.boxes]
        targets = [
            (row.box, images[image])
            for by_image in self._rows.values()
            for image, rows in by_image.items()
            for row in rows
            if row.box
        ]
        for path, pairs in ((self._boxes_file, annotated), (self._expressions_file, targets)):
            sizes = [(image.width, image.height) for _, image in pairs]
            strays = check_boxes(stack_boxes([box for box, _ in pairs]), sizes, path)
            self.notes.update({f"{note}, in {path.name}": n for note, n in strays.items() if n})

    @functools.cached_property
    def _rows(self) -> dict[str, dict[str, list[Row]]]:
        """By split, then by image id."""
        path = self._expressions_file
        rows = read_expression_file(path)
        images = self._images_of(rows)
        named = any(row.split for row in rows)
        held_out = set() if named else _held_out({image.file_name for image in images})
        grouped: dict[str, dict[str, list[Row]]] = collections.defaultdict(dict)
        for row, image in zip(rows, images, strict=True):
            if named and not row.split:
                raise InputError(f"line {row.line} of {path} has no split, though others have one")
            split = row.split or ("val" if image.file_name in held_out else "train")
            grouped[split].setdefault(image.id, []).append(row)
        return grouped

    def _images_of(self, rows: list[Row]) -> list[CocoImage]:
        """Each row's image, named by its file or else by its id."""
        by_name = collections.defaultdict(list)
        for image in self._coco.images.values():
            by_name[image.file_name].append(image)
        for image in self._coco.images.values():
            by_name.setdefault(image.id, [image])
        index = NameIndex(image.file_name for image in self._coco.images.values())
        images = []
        for row in rows:
            name = with_forward_slashes(row.image)
            found = by_name.get(name) or [i for n in index.ending_alike(name) for i in by_name[n]]
            if len(found) != 1:
                how_often = "more than once" if found else "nowhere"
                raise InputError(
                    f"line {row.line} of {self._expressions_file} names the image {row.image!r}, "
                    f"which {self._boxes_file.name} lists {how_often}"
                )
            images += found
        return images

    @functools.cached_property
    def _coco(self) -> CocoFile:
        return CocoFile(self._boxes_file)

    @property
    def _boxes_file(self) -> Path:
        return self.source / "boxes.json"

    @property
    def _expressions_file(self) -> Path:
        names = [f"expressions{suffix}" for suffix in SUFFIXES]
        found = [self.source / name for name in names if (self.source / name).exists()]
        if len(found) != 1:
            raise InputError(
                f"{self.source} must have one of {', '.join(names)}, and has {len(found) or 'none'}"
            )
        return found[0]


def _held_out(file_names: set[str]) -> set[str]:
    """At least one image. Each is drawn by its name, so more data moves none into validation."""
    draws = {
        name: int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
        for name in file_names
    }
    lowest = min(draws.values())
    return {name for name, draw in draws.items() if draw < _VALIDATION_SHARE or draw == lowest}
