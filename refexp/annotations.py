"""Found boxes as the files that other tools read: JSON lines, CSV, COCO and YOLO.

Each format writes an image as soon as it has its answers, so memory stays flat.
"""

import csv
import io
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from refexp.result import Result


class Found(NamedTuple):
    """One image's answers, in the order of the sentences."""

    image: str  # its path, as given
    name: Path  # a relative path, to which a suffix is added, and which no other image has
    results: Sequence[Result]

    @property
    def size(self) -> tuple[int, int]:
        scene = self.results[0].image.scene
        return scene.width, scene.height


def scored_boxes(result: Result) -> list[tuple[list[float], float]]:
    """The answer's boxes, best first, with their probabilities."""
    return [
        ([round(x, 2) for x in result.boxes[i].tolist()], round(float(result.probabilities[i]), 4))
        for i in result.answer
    ]


def as_json_lines(images: Iterable[Found]) -> Iterator[str]:
    for found in images:
        for result in found.results:
            pairs = scored_boxes(result)
            record = {"image": found.image, "expression": result.expression}
            record |= {"warning": result.warning} if result.warning else {}
            boxes = {"boxes": [box for box, _ in pairs], "scores": [score for _, score in pairs]}
            yield json.dumps(record | boxes)


def as_csv(images: Iterable[Found]) -> Iterator[str]:
    """A row for each box, and one without numbers where nothing fits."""
    yield "image,expression,x,y,w,h,score"
    for found in images:
        for result in found.results:
            numbers: list[list] = [[*box, score] for box, score in scored_boxes(result)]
            for cells in numbers or [[""] * 5]:
                row = io.StringIO()
                csv.writer(row).writerow(
                    [_as_text(found.image), _as_text(result.expression), *cells]
                )
                yield row.getvalue().removesuffix("\r\n")


def as_coco(images: Iterable[Found], sentences: Sequence[str]) -> Iterator[str]:
    """A COCO dataset in which each sentence is a category."""
    categories = [{"id": number, "name": text} for number, text in enumerate(sentences, start=1)]
    yield '{"info": {"description": "found by refexp"},'
    yield ' "licenses": [],'
    yield f' "categories": {json.dumps(categories)},'
    yield ' "images": ['
    with tempfile.TemporaryFile("w+") as annotations:
        count = 0
        for image_id, found in enumerate(images, start=1):
            width, height = found.size
            image = {"id": image_id, "file_name": found.image, "width": width, "height": height}
            yield f"{', ' if image_id > 1 else '  '}{json.dumps(image)}"
            for category_id, result in enumerate(found.results, start=1):
                for box, score in scored_boxes(result):
                    count += 1
                    entry = {"id": count, "image_id": image_id, "category_id": category_id}
                    fields = {
                        "bbox": box,
                        "area": round(box[2] * box[3], 2),
                        "iscrowd": 0,
                        "score": score,
                    }
                    print(
                        ", " if count > 1 else "  ",
                        json.dumps(entry | fields),
                        sep="",
                        file=annotations,
                    )
        yield ' ], "annotations": ['
        annotations.seek(0)
        yield from (line.rstrip() for line in annotations)
    yield " ]}"


def write_yolo(images: Iterable[Found], sentences: Sequence[str], folder: Path) -> None:
    """`classes.txt`, and under `labels/` a file for each image, empty where nothing fits."""
    names = "".join(" ".join(text.split()) + "\n" for text in sentences)
    (folder / "classes.txt").write_text(names, encoding="utf-8", errors="surrogateescape")
    for found in images:
        (width, height), lines = found.size, []
        for number, result in enumerate(found.results):
            for (x, y, w, h), _ in scored_boxes(result):
                shares = ((x + w / 2) / width, (y + h / 2) / height, w / width, h / height)
                lines.append(f"{number} {' '.join(f'{share:.6f}' for share in shares)}\n")
        file = folder / "labels" / f"{found.name}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
