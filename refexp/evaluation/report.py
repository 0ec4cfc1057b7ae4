"""An evaluation as one HTML page, which runs no script and fetches nothing."""

import base64
import html
import itertools
import logging
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from PIL import Image

from data_pipelines.examples import describe
from data_pipelines.images import read_image
from refexp import files
from refexp.evaluation.metrics import CHANCE, Answer
from refexp.explain import figures
from refexp.prediction.predictor import Predictor
from refexp.result import EncodedImage
from refexp_core.errors import InputError
from refexp_core.scene import Scene

logger = logging.getLogger(__name__)

GALLERY_SIZE = 10  # of the right answers, and of the wrong ones
_DPI, _CSS_DPI = 140, 88
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MEASURES = {  # each accuracy's name in a summary, its count's, and its title
    "accuracy": ("count", "accuracy, one referent"),
    "set_accuracy": ("set_count", "accuracy, exact set"),
    "none_accuracy": ("none_count", "accuracy, no referent"),
}


class _Markup(str):
    """Text that is HTML already. All other text gets escaped."""


def write_report(
    path: Path,
    summary: Mapping[str, Any],
    answers: Sequence[Answer],
    truth: Mapping[str, Any],
    predictor: Predictor,
    image_folder: Path,
) -> None:
    """`summary` is what `evaluate` returns for the answers."""
    title = f"{summary['model']} on {summary['dataset']} {summary['split']}".strip()
    galleries = {name: [a for a in answers if _verdict(a) == name] for name in ("wrong", "right")}
    style = resources.files(__package__).joinpath("report.css").read_text()
    head = _tag(
        "head",
        _void("meta", charset="utf-8"),
        _void("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _void("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _tag("title", title),
        _tag("style", _Markup(style)),
    )
    links = (_tag("a", f"{name.title()} answers", href=f"#{name}") for name in galleries)
    body = _tag(
        "body",
        _tag("h1", title),
        *_facts(summary),
        _tag("nav", *links),
        *_by_category(summary),
        *(_gallery(name, group, predictor, image_folder) for name, group in galleries.items()),
    )
    files.write_text(path, f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n")


def _facts(summary: Mapping[str, Any]) -> list[_Markup]:
    accuracies = [
        (title, *_accuracy(summary, name))
        for name, (_, title) in _MEASURES.items()
        if name in summary
    ]
    if "recall" in summary:
        accuracies.append(("candidates' recall", _percent(summary["recall"]), _Markup()))
    names = ("model", "step", "dataset", "split", "boxes", "features")
    facts = {name: summary.get(name) for name in (*names, "unknown_words", "unknown_labels")}
    facts["left_out"] = describe(summary["left_out"])
    setting = [(name.replace("_", " "), v) for name, v in facts.items() if v not in (None, "")]
    parts = [_definitions(accuracies, id="accuracy"), _definitions(setting, id="setting")]
    if summary["features"] == "labels":
        parts.append(_note("The model saw each object's labels, not its pixels."))
    return parts


def _by_category(summary: Mapping[str, Any]) -> list[_Markup]:
    if not summary["by_category"]:
        return []
    measures = [name for name in ("accuracy", "set_accuracy") if name in summary]
    rows = [_tag("tr", _tag("th", "category"), *(_tag("th", _MEASURES[m][1]) for m in measures))]
    for category, results in summary["by_category"].items():
        cells = (_accuracy_cell(results, name) for name in measures)
        rows.append(_tag("tr", _tag("td", category), *cells))
    return [_tag("h2", "Accuracy by category"), _tag("table", *rows)]


def _accuracy_cell(results: Mapping[str, Any], name: str) -> _Markup:
    bar = _tag("span", style=f"--share: {results[name] or 0:.1%}", **{"class": "bar"})
    return _tag("td", bar, *_accuracy(results, name))


def _accuracy(results: Mapping[str, Any], name: str) -> tuple[str, _Markup]:
    count, chance = results[_MEASURES[name][0]], _percent(results[CHANCE[name]])
    return _percent(results[name]), _tag("small", f" of {count:,}, chance {chance}")


def _gallery(name: str, answers: Sequence[Answer], predictor: Predictor, folder: Path) -> _Markup:
    shown = _sample(answers)
    note = (
        f"{len(shown)} of {len(answers):,}, drawn at random from each category in turn. "
        "The model's answer is orange; the annotated referents have a dashed green outline."
    )
    return _tag(
        "section",
        _tag("h2", f"{name.title()} answers"),
        _note(note if shown else "There are none."),
        *(_example(answer, predictor, folder) for answer in shown),
        id=name,
    )


def _sample(answers: Sequence[Answer]) -> list[Answer]:
    shuffled = sorted(answers, key=lambda answer: answer.expression.id)
    random.Random(0).shuffle(shuffled)
    by_category = defaultdict(list)
    for answer in shuffled:
        by_category[answer.expression.category].append(answer)
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*by_category.values()))
    return list(itertools.islice(filter(None, in_turn), GALLERY_SIZE))


def _example(answer: Answer, predictor: Predictor, folder: Path) -> _Markup:
    scene, expression = answer.scene, answer.expression
    image = EncodedImage(scene, _picture(scene, folder))
    known = predictor.run.preprocessor
    # Proposals come without features.
    if image.picture and (known.phraser.visual or (scene.features is None and not known.labels)):
        image = predictor.encode(image.picture, scene.boxes)
    prediction = predictor.predict(image, expression.text)
    figure = figures.draw(prediction, truth=expression.referents)
    # JPEG holds any height that a figure can have, and WebP does not.
    jpeg = figures.render(figure, ".jpg", _DPI, pil_kwargs={"quality": 88, "subsampling": 0})
    annotated = _objects(expression.referents)
    if expression.missed:
        annotated += f" and {expression.missed} that no candidate covers"
    facts = [
        expression.category,
        f"image {scene.id}",
        f"expression {expression.id}",
        f"answered {_objects(prediction.answer)}",
        f"annotated {annotated}",
    ]
    return _tag(
        "figure",
        _tag("figcaption", _tag("q", expression.text), " · ".join(filter(None, facts))),
        _void(
            "img",
            src="data:image/jpeg;base64," + base64.b64encode(jpeg).decode(),
            alt=f"The reasoning for: {expression.text}",
            width=round(figure.get_figwidth() * _CSS_DPI),
        ),
    )


def _picture(scene: Scene, folder: Path) -> Image.Image | None:
    """Runs on labels or ready features need no pictures, so one that is lacking stops nothing."""
    if not (folder / scene.image).is_file():
        return None
    try:
        return read_image(folder / scene.image, (scene.width, scene.height))
    except InputError as error:
        logger.warning("the report shows boxes alone, because %s", error)
        return None


def _verdict(answer: Answer) -> str:
    return "right" if (answer.set_is_right if answer.is_set else answer.best_is_right) else "wrong"


def _objects(indices: Sequence[int]) -> str:
    numbers = ", ".join(map(str, sorted(indices)))
    return f"object{'s' * (len(indices) > 1)} {numbers}" if indices else "no object"


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def _note(text: str) -> _Markup:
    return _tag("p", text, **{"class": "note"})


def _definitions(entries: Sequence[Sequence[Any]], **attributes: Any) -> _Markup:
    pairs = (_tag("div", _tag("dt", term), _tag("dd", *values)) for term, *values in entries)
    return _tag("dl", *pairs, **attributes)


def _tag(tag: str, /, *children: Any, **attributes: Any) -> _Markup:
    inner = "".join(c if isinstance(c, _Markup) else html.escape(str(c)) for c in children)
    return _Markup(f"{_void(tag, **attributes)}{inner}</{tag}>")


def _void(tag: str, /, **attributes: Any) -> _Markup:
    written = (f' {name}="{html.escape(str(value))}"' for name, value in attributes.items())
    return _Markup(f"<{tag}{''.join(written)}>")
