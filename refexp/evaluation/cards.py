"""The report's cards: a small one for every error, and the reasoning for a sample of answers."""

import io
import itertools
import logging
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from data_pipelines.boxes import pairwise_iou
from data_pipelines.files import progress_bar
from data_pipelines.images import read_image
from refexp.evaluation.kinds import kinds_of
from refexp.evaluation.markup import Markup, jpeg_address, tag, void
from refexp.evaluation.metrics import Answer
from refexp.explain import figures
from refexp.prediction.predictor import Predictor
from refexp.result import EncodedImage
from refexp_core.errors import InputError
from refexp_core.scene import Scene

logger = logging.getLogger(__name__)

MOST_PICTURES = 2_000  # about 25 MB. The errors of further images show their boxes alone
_THUMBNAIL = (360, 270)
_NARROW = 6.5  # inches. Two such figures share a row
_FIGURE_PIXELS, _LEAST_DPI = 1_600, 140  # across a whole row
_LEGIBLE_DPI = 72  # a figure that would be shown smaller scrolls sideways


class Cards:
    """`truth` has each expression's boxes by its id, and `folder` the scenes' pictures."""

    def __init__(self, truth: Mapping[str, np.ndarray], predictor: Predictor, folder: Path) -> None:
        self._truth, self._predictor, self._folder = truth, predictor, folder
        self._classes: dict[str, str] = {}  # each embedded picture's, by its path

    def embed_pictures(self, answers: Sequence[Answer]) -> Markup:
        """A style sheet that holds each picture once, however many cards show it."""
        scenes = {a.scene.image: a.scene for a in in_turn(answers) if self._has_picture(a.scene)}
        shown = list(scenes.values())[:MOST_PICTURES]
        rules: list[str] = []
        for scene in progress_bar("embedding pictures", len(shown), "image", iterable=shown):
            if picture := self._picture(scene):
                picture.thumbnail(_THUMBNAIL)
                picture.save(file := io.BytesIO(), "JPEG", quality=60, optimize=True)
                self._classes[scene.image] = name = f"p{len(rules)}"
                rules.append(f".{name}{{background-image:url({jpeg_address(file.getvalue())})}}")
        return tag("style", Markup("\n".join(rules)))

    def small(self, answer: Answer) -> Markup:
        """The picture with the answer's boxes and the true ones."""
        scene, picture = answer.scene, self._classes.get(answer.scene.image, "")
        layers = {
            "candidate": scene.boxes[:0] if picture else scene.boxes,
            "likeliest": scene.boxes[
                [] if len(answer.boxes) or answer.best is None else [answer.best]
            ],
            "halo": np.vstack([answer.boxes, self._truth[answer.expression.id]]),
            "answer": answer.boxes,
            "truth": self._truth[answer.expression.id],
        }
        paths = (tag("path", d=_outline(x), class_=name) for name, x in layers.items() if len(x))
        frame = f"0 0 {scene.width} {scene.height}"
        return tag(
            "figure",
            tag("svg", *paths, viewBox=frame, class_=picture),
            self._caption(answer),
            class_=" ".join(["all", *kinds_of(answer.expression.text)]),
        )

    def explained(self, answer: Answer) -> Markup:
        """The model's figure of its reasoning."""
        scene, expression, predictor = answer.scene, answer.expression, self._predictor
        image, known = EncodedImage(scene, self._picture(scene)), predictor.run.preprocessor
        # Proposals come without features.
        undescribed = scene.features is None and not known.labels
        if image.picture and (known.phraser.visual or undescribed):
            image = predictor.encode(image.picture, scene.boxes)
        prediction = predictor.predict(image, expression.text)
        figure = figures.draw(prediction, truth=self._truth[expression.id])
        is_narrow = figure.get_figwidth() < _NARROW
        dpi = max(_LEAST_DPI, _FIGURE_PIXELS / (1 + is_narrow) / figure.get_figwidth())
        # JPEG holds any height that a figure can have, and WebP does not.
        jpeg = figures.render(figure, ".jpg", dpi, pil_kwargs={"quality": 85, "subsampling": 0})
        description = f"The reasoning for: {expression.text}"
        least = _LEGIBLE_DPI * figure.get_figwidth()
        return tag(
            "figure",
            self._caption(answer, prediction.warning),
            void("img", src=jpeg_address(jpeg), alt=description, style=f"min-width: {least:.0f}px"),
            class_="narrow" if is_narrow else "wide",
        )

    def _caption(self, answer: Answer, warning: str = "") -> Markup:
        expression = answer.expression
        facts = [self._outcome(answer), expression.category, f"id {expression.id}"]
        facts += [f"image {answer.scene.id}", warning]
        return tag("figcaption", tag("q", expression.text), " · ".join(filter(None, facts)))

    def _outcome(self, answer: Answer) -> str:
        truth, count = self._truth[answer.expression.id], len(answer.boxes)
        if answer.expression.missed:
            return f"no candidate covers {'the' if answer.has_one_referent else 'one'} target"
        if (count, len(truth)) == (1, 1):
            return f"IoU {pairwise_iou(answer.boxes, truth).item():.2f}"
        best = ", the likeliest right" if answer.has_one_referent and answer.best_is_right else ""
        return f"{count} answered, {len(truth)} annotated{best}"

    def _has_picture(self, scene: Scene) -> bool:
        return (self._folder / scene.image).is_file()

    def _picture(self, scene: Scene) -> Image.Image | None:
        """Runs on labels or ready features need no pictures, so a lacking one stops nothing."""
        if not self._has_picture(scene):
            return None
        try:
            return read_image(self._folder / scene.image, (scene.width, scene.height))
        except InputError as error:
            logger.warning("the report shows boxes alone, because %s", error)
            return None


def by_category(answers: Sequence[Answer]) -> dict[str, list[Answer]]:
    groups = defaultdict(list)
    for answer in answers:
        groups[answer.expression.category].append(answer)
    return dict(sorted(groups.items()))


def in_turn(answers: Sequence[Answer]) -> list[Answer]:
    """Drawn at random from each category in turn, and always in the same order."""
    groups = by_category(random.Random(0).sample(answers, len(answers))).values()
    return list(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*groups))))


def _outline(boxes: np.ndarray) -> str:
    """As the data of an SVG path."""
    return "".join(f"M{x:.0f} {y:.0f}h{w:.0f}v{h:.0f}h{-w:.0f}z" for x, y, w, h in boxes.tolist())
