"""A model's answer to one expression with its reasoning, and the image that it is about."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..scene import Scene
from ..text.graph import LanguageGraph
from ..text.phrasing import Reading


@dataclasses.dataclass(frozen=True, eq=False)
class EncodedImage:
    """An image that is ready for any number of expressions.

    Attributes:
        scene: Its size, and its objects' boxes, labels and features.
        picture: For figures. None draws the boxes on a plain ground.
        recipe: How the features were computed; None if they were not computed here.
        file: The picture's, if it had one, which a figure must not replace.
        view: The encoder's, where it has more to say for each sentence.
        proposed: Whether the view proposes the objects, which it then does for each sentence.
    """

    scene: Scene
    picture: Image.Image | None = None
    recipe: Any = None
    file: Path | None = None
    view: Any = None
    proposed: bool = False


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """An answer with its reasoning. Objects are counted in the order of the image's boxes.

    Attributes:
        model: The `model` section of the run's config.
        features: What the model saw of the objects: `labels`, `patch`, a ResNet or a file.
        reading: The phrases that the model read, and the graph's steps if it follows one.
        scores: `[objects]`, as the model's paper defines them and as `eval` writes them.
        logits: `[objects]`, which order the objects. In a set, those above 0 fit.
        is_set: Whether the model answers with a set, and not with a ranking.
        maps: The attention maps that the model's `map_axes` lists; none if there is no object.
    """

    expression: str
    unknown_words: list[str]
    unknown_labels: list[str]
    image: EncodedImage = dataclasses.field(repr=False)
    model: Mapping[str, Any] = dataclasses.field(repr=False)
    features: str
    reading: Reading = dataclasses.field(repr=False)
    scores: np.ndarray
    logits: np.ndarray = dataclasses.field(repr=False)
    is_set: bool
    maps: dict[str, np.ndarray] = dataclasses.field(repr=False)

    @property
    def warning(self) -> str:
        """Why the answer should not be trusted; empty if nothing speaks against it."""
        stray, lack = self.reading.stray_negation, self.reading.lack
        doubts = (
            self._unknown(),
            lack and f"{lack}, so its answer may be wrong",
            stray and f'{stray!r} is a mere word in this graph, which denies by "negated"',
            *self.reading.doubts,
            self._wrong_number(),
        )
        return "; ".join(filter(None, doubts))

    def _unknown(self) -> str:
        unknown = {"words": self.unknown_words, "labels": self.unknown_labels}
        lists = [f"the {kind} {', '.join(map(repr, x))}" for kind, x in unknown.items() if x]
        if not lists:
            return ""
        doubt = "answer may be wrong" if self.answer else "empty answer does not mean nothing fits"
        return f"the run does not know {' or '.join(lists)}, so its {doubt}"

    def _wrong_number(self) -> str:
        wanted, count = (
            1 if self._number == "singular" else self._number,
            int((self.logits > 0).sum()),
        )
        if not (self.is_set and count and isinstance(wanted, int)) or count == wanted:
            return ""
        kept = ": the answer has the likeliest" if len(self.answer) < count else ""
        return f"the sentence asks for {wanted}, but {count} fit{'s' * (count == 1)}{kept}"

    @property
    def _number(self) -> str | int | None:
        return self.graph.nodes[self.graph.referent].number if self.graph else None

    @property
    def boxes(self) -> np.ndarray:
        """`[objects, 4]`, every candidate as `(x, y, w, h)`."""
        return self.image.scene.boxes

    @property
    def probabilities(self) -> np.ndarray:
        """`[objects]`. In a set each object has its own; in a ranking they sum to 1."""
        return self.scores if self.is_set else softmax(self.logits)

    @property
    def ranking(self) -> list[int]:
        """Every object, the likeliest first."""
        return np.argsort(-self.logits, kind="stable").tolist()

    @property
    def answer(self) -> list[int]:
        """The set, likeliest first, or the top of the ranking. It may be empty.

        A numeral limits the set: "two balls" are the likeliest two.
        """
        if not self.is_set:
            return self.ranking[:1]
        limit = self._number if isinstance(self._number, int) else None
        return [i for i in self.ranking if self.logits[i] > 0][:limit]

    @property
    def box(self) -> list[float] | None:
        """That of the answer's likeliest object."""
        return self.boxes[self.answer[0]].tolist() if self.answer else None

    @property
    def graph(self) -> LanguageGraph | None:
        """The parse, for the models that follow one."""
        return self.reading.graph

    @property
    def node_maps(self) -> np.ndarray | None:
        """`[nodes, objects]`: SGMN's attention at each node, or SGMN-Logic's probabilities."""
        if self.graph is None:
            return None
        if not len(self.boxes):
            return np.zeros((len(self.graph.nodes), 0), np.float32)
        if "step_maps" not in self.maps:
            return None
        last_step = {step.node: index for index, step in enumerate(self.reading.steps)}
        return self.maps["step_maps"][[last_step[node] for node in sorted(last_step)]]

    @property
    def node_sets(self) -> list[list[int]] | None:
        """The objects that each node stands for, where the model answers with sets."""
        if not self.is_set or self.node_maps is None:
            return None
        return [np.flatnonzero(row > 0.5).tolist() for row in self.node_maps]

    def to_json(self, *, maps: bool = False) -> dict[str, Any]:
        """What `refexp predict` prints; with `maps`, also the phrases and every attention map."""
        record: dict[str, Any] = {
            "expression": self.expression,
            **({"warning": self.warning} if self.warning else {}),
            "unknown_words": self.unknown_words,
            "unknown_labels": self.unknown_labels,
            "box": self.box,
        }
        if self.is_set:
            record["set"] = sorted(self.answer)
        record |= {"ranking": self._ranked_objects(), "parse": self.graph and self.graph.to_json()}
        if self.node_maps is not None:
            record["node_maps"] = self.node_maps.tolist()
        if self.node_sets is not None:
            record["node_sets"] = self.node_sets
        if maps:
            record["phrases"] = self.reading.phrases
            record["maps"] = {name: values.tolist() for name, values in self.maps.items()}
        return record

    def _ranked_objects(self) -> list[dict[str, Any]]:
        probabilities, labels = self.probabilities, self.image.scene.labels
        return [
            {
                "object": index,
                "box": self.boxes[index].tolist(),
                "probability": float(probabilities[index]),
                "score": float(self.scores[index]),
                **({"labels": list(labels[index])} if labels else {}),
            }
            for index in self.ranking
        ]


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits))
