"""Stand-ins for the two pretrained towers, which see colours and read the last word of a phrase."""

import pickle
import zlib
from collections import Counter

import numpy as np
from PIL import Image

from data_pipelines.features import open_vocabulary
from refexp_core.vision.open_vocabulary.towers import Detections
from tests.data_pipelines.made_up import ref, write_json

SIDE, GRID = 120, 6
# A picture is a grid of cells. COCO has the first three things, and no list has the last.
THINGS = ("cup", "dog", "zebra", "lamp", "zither")
CELLS = np.array([(x, y, 1, 1) for y in range(GRID) for x in range(GRID)]) * SIDE / GRID


def embedded(phrases, size):
    words = (phrase.split()[-1].removesuffix("s").encode() for phrase in phrases)
    rows = np.array([np.random.default_rng(zlib.crc32(w)).normal(size=size) for w in words])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class Tower:
    images_at_once, calls = 2, Counter()

    def __init__(self, cache_dir):
        pass

    def preprocess(self, picture):
        return np.asarray(picture.resize((GRID, GRID), Image.Resampling.NEAREST))[..., 0].ravel()

    def embed_phrases(self, phrases):
        self.calls.update((self.size, phrase) for phrase in phrases)
        return embedded(phrases, self.size)

    def _cells(self, pixels):
        self.calls[self.size] += len(pixels)
        return embedded(["wall", *THINGS], self.size)[np.array(pixels) // 40]


class SigLIP(Tower):
    size = 768

    def patches(self, pixels):
        return self._cells(pixels)

    def regions(self, patches, masks):
        return self.neighbourhoods(patches)[masks.argmax(1)]

    def neighbourhoods(self, patches):
        return 0.15 * patches


class OwlViT(Tower):
    size = 512

    def detect(self, pixels):
        ones = np.ones((len(pixels), len(CELLS)))
        return Detections(
            ones[..., None] * CELLS / SIDE, self._cells(pixels), -1.2 * ones, 6 * ones
        )


def install(patch):
    patch.setattr(open_vocabulary, "SigLIP", SigLIP)
    patch.setattr(open_vocabulary, "OwlViT", OwlViT)
    patch.setattr("refexp_core.vision.open_vocabulary.phrases.shipped_rows", dict)
    Tower.calls.clear()


def picture(things):
    """`things` gives the thing in each cell that has one."""
    cells = np.zeros(GRID * GRID, np.uint8)
    cells[list(things)] = [40 * (1 + THINGS.index(name)) for name in things.values()]
    grid = Image.fromarray(cells.reshape(GRID, GRID))
    return grid.resize((SIDE, SIDE), Image.Resampling.NEAREST).convert("RGB")


def write_refcoco_all(root, count=12):
    """Each picture has two of one class, one of another, and a lamp that is not annotated."""
    random, images, boxes, refs = np.random.default_rng(0), [], [], []
    (root / "images/train2014").mkdir(parents=True)
    for i in range(count):
        cells, (twice, once) = random.permutation(GRID**2).tolist(), random.permutation(3)[:2]
        kinds = [int(kind) for kind in (twice, twice, once, 3)]
        things = {cell: THINGS[kind] for cell, kind in zip(cells, kinds, strict=False)}
        picture(things).save(root / f"images/train2014/{i}.png")
        images.append({"id": i, "file_name": f"{i}.png", "width": SIDE, "height": SIDE})
        for n in range(3):
            box = CELLS[cells[n]].tolist()
            boxes.append({"id": 3 * i + n, "image_id": i, "category_id": kinds[n], "bbox": box})
        text = f"the {THINGS[once]} near a lamp" if i != 1 else f"the {THINGS[once]} with no lamp"
        refs.append(ref(i, 3 * i + 2, "train" if i % 4 else "val", (i, text)))
    categories = [{"id": kind, "name": name} for kind, name in enumerate(THINGS)]
    for name, scheme in (("refcoco", "unc"), ("refcoco+", "unc"), ("refcocog", "umd")):
        content = {"categories": categories, "images": images, "annotations": boxes}
        write_json(root / name / "instances.json", content)
        (root / name / f"refs({scheme}).p").write_bytes(pickle.dumps(refs))
    return root
