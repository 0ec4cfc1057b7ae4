"""From the towers' outputs for one picture to its candidates, their features and their evidence."""

import functools
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...box_geometry import crop_corners, pairwise_intersection, pairwise_iou
from ...embeddings import EVIDENCE
from ...pixel_boxes import clip_boxes
from .candidates import Proposer
from .towers import Detections

_LISTS = tomllib.loads(Path(__file__).with_name("names.toml").read_text())
CLASSES, OTHERS = ([name.strip() for name in text.split(",")] for text in _LISTS.values())
NAMES = CLASSES + OTHERS

# A multinomial regression on training photographs gave the weights of the two towers.
_OWLVIT_WEIGHT, _SIGLIP_WEIGHT, _NO_CLASS = 2.2, 38.0, -10.0


class TowerOutputs(NamedTuple):
    """SigLIP 2's patches, and the fields of OWL-ViT's `Detections`."""

    patches: np.ndarray
    boxes: np.ndarray
    embeddings: np.ndarray
    shift: np.ndarray
    scale: np.ndarray


class _Regions(NamedTuple):
    """How some boxes meet the towers' outputs."""

    masks: np.ndarray  # [boxes, patches], from 0 to 1
    embeddings: np.ndarray  # [boxes, size], SigLIP 2's
    overlap: np.ndarray  # [boxes, OWL-ViT's boxes], their IoU
    inside: np.ndarray  # the same shape: the share of OWL-ViT's box that lies in the box

    def like(self, share: float) -> np.ndarray:
        """OWL-ViT's boxes whose overlap is at least this share of the best one's."""
        return self.overlap >= share * self.overlap.max(1, keepdims=True)


class TowerView:
    """A `View` for which no tower runs again. `encoder` is a `TowerEncoder`."""

    def __init__(self, encoder: Any, outputs: TowerOutputs, size: tuple[int, int]) -> None:
        self._encoder, self._size = encoder, size
        self._patches, *found = (each.astype(np.float32) for each in outputs)
        self._found = Detections(*found)
        self.boxes = clip_boxes(self._found.boxes * np.tile(size, 2), *size)
        self._logits = self._found.logits(encoder.listed.owlvit)
        self._objectness = self._logits[: len(CLASSES)].max(0)
        self._proposer = Proposer(self.boxes, self._objectness, size)
        self._last: tuple[bytes, _Regions] | None = None

    def candidates(self, phrases: Sequence[str] = ()) -> np.ndarray:
        return self._proposer.choose(self.logits(phrases))

    def logits(self, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, boxes]`: OWL-ViT's own log-odds for each of `boxes`, which are all it has."""
        return self._found.logits(self._encoder.phrases.get(phrases).owlvit)

    def detected(self, random: np.random.RandomState) -> Iterator[tuple[str, np.ndarray]]:
        for place in len(CLASSES) + random.permutation(len(OTHERS)):
            yield NAMES[place], self._proposer.detections(self._logits[place], random)

    def features(self, boxes: np.ndarray) -> np.ndarray:
        regions, count = self._regions(boxes), len(CLASSES)
        # A box stands for a blend of OWL-ViT's boxes: those that match it and hold an object.
        keenness = np.where(regions.like(0.5), self._objectness + 10 * regions.overlap, -np.inf)
        shares = _softmax(keenness)
        logits = _OWLVIT_WEIGHT * shares @ self._logits[:count].T
        logits += _SIGLIP_WEIGHT * regions.embeddings @ self._encoder.listed.siglip[:count].T
        classes = _softmax(np.pad(logits, ((0, 0), (0, 1)), constant_values=_NO_CLASS))[:, :-1]
        own, near = (_best(self._objectness[None], regions.like(x))[0] for x in (0.85, 0.5))
        votes = np.log1p((regions.overlap > 0.7).sum(1))
        quality = [own / 2 + 1.5, near - own, votes - 1.5, 5 * (1 - regions.overlap.max(1))]
        detection = shares @ self._found.embeddings
        rows = [classes, regions.embeddings, detection, np.stack(quality, 1)]
        return np.hstack(rows, dtype=np.float32)

    def evidence(self, boxes: np.ndarray, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, boxes, kinds]`, each kind scaled to a spread of about 1."""
        regions, text = self._regions(boxes), self._encoder.phrases.get(phrases)
        kinds = [*self._siglip_says(regions, text.siglip), *self._owlvit_says(regions, text.owlvit)]
        assert len(kinds) == EVIDENCE
        return np.stack(kinds, -1, dtype=np.float32)

    def _siglip_says(self, regions: _Regions, text: np.ndarray) -> list[np.ndarray]:
        """Of the whole box, and of its best patches, which may show a hat or a number."""
        whole = text @ regions.embeddings.T
        rival = (self._encoder.listed.siglip @ regions.embeddings.T).max(0)
        patches, usual = self._patch_embeddings
        cosines, weights = text @ patches.T, regions.masks.T / regions.masks.sum(1)
        soft, distinct = (np.log(np.exp(60 * x) @ weights) / 60 for x in (cosines, cosines - usual))
        share = np.log(_softmax(120 * cosines) @ regions.masks.T + 1e-3)
        return [
            40 * whole - 2,
            40 * (whole - rival) + 1,
            40 * soft - 2,
            40 * distinct + 1.5,
            share / 2 + 2,
        ]

    def _owlvit_says(self, regions: _Regions, text: np.ndarray) -> list[np.ndarray]:
        """Of the box itself, of boxes like it, and of boxes inside it."""
        logits, same = self._found.logits(text), regions.like(0.85)
        own, near, within = (
            _best(logits, x) for x in (same, regions.like(0.5), same | (regions.inside > 0.8))
        )
        rival = _best(self._objectness[None], same)
        on, around = (
            np.log(_softmax(sharpness * logits) @ weights.T + 1e-3)
            for sharpness, weights in ((1.5, regions.overlap**2), (2, regions.inside**4))
        )
        scaled = [0.7 * x + 3.5 for x in (own, near, within)]
        return [*scaled, 0.7 * (own - rival) + 1.5, on / 2 + 2, around / 2 + 2]

    @functools.cached_property
    def _patch_embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's, and its soft best cosine with the listed names, for phrases to beat."""
        patches = self._encoder.siglip.neighbourhoods(self._patches)
        return patches, np.log(np.exp(100 * patches @ self._encoder.listed.siglip.T).sum(1)) / 100

    def _regions(self, boxes: np.ndarray) -> _Regions:
        last = self._last  # `features` and `evidence` ask for the same boxes in turn
        if last is None or last[0] != boxes.tobytes():
            inside = pairwise_intersection(boxes, self.boxes) / (self.boxes[:, 2:].prod(1) + 1e-6)
            masks = self._masks(boxes, inside)
            embeddings = self._encoder.siglip.regions(self._patches, masks)
            regions = _Regions(masks, embeddings, pairwise_iou(boxes, self.boxes), inside)
            last = self._last = boxes.tobytes(), regions
        return last[1]

    def _masks(self, boxes: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """A box's patches count most where OWL-ViT's box for that place lies within it."""
        grid, theirs = round(len(self._patches) ** 0.5), round(len(self.boxes) ** 0.5)
        corners = crop_corners(boxes, *self._size) * grid / np.tile(self._size, 2)
        before = np.clip(corners[:, :, None] - np.arange(grid), 0, 1)  # of each column or row
        columns, rows = before[:, 2] - before[:, 0], before[:, 3] - before[:, 1]
        left, right = corners[:, :1], corners[:, 2:3]
        aside = (2 * np.arange(grid) + 1 - left - right) / np.maximum(right - left, 1)
        columns *= np.exp(-0.7 * aside**2)  # neighbours reach in from the sides
        resize = _area_resize(theirs, grid)
        own = resize @ (inside > 0.85).reshape(-1, theirs, theirs) @ resize.T
        masks = rows[:, :, None] * columns[:, None, :] * (own + 0.05)
        return masks.reshape(len(boxes), grid**2).astype(np.float32)


def _area_resize(old: int, new: int) -> np.ndarray:
    """`[new, old]`, the matrix that averages an axis' old cells over each new one."""
    return np.kron(np.eye(new), np.ones(old)) @ np.kron(np.eye(old), np.ones(new)).T / old


def _best(logits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`[phrases, boxes]`: each phrase's best logit among OWL-ViT's boxes that each box chose."""
    return np.reshape([logits[:, x].max(1) for x in chosen], (len(chosen), len(logits))).T


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
