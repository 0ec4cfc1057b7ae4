"""An evaluation as one HTML page, which runs no script and fetches nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from data_pipelines.examples import describe
from refexp import files
from refexp.evaluation.cards import Cards, by_category, in_turn
from refexp.evaluation.kinds import KINDS, kinds_of
from refexp.evaluation.markup import Markup, note, tag, void
from refexp.evaluation.metrics import Answer

GALLERY_SIZE = 10  # of the right answers, and of the wrong ones
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MEASURES = {"": "one referent", "set_": "exact set", "none_": "no referent"}  # by the keys' prefix
_BOX_MEASURES = {"precision_at_f1": "Pr@(F1=1)", "n_acc": "N-acc", "t_acc": "T-acc"}
_OPEN_UP_TO = 60  # errors. With more, the categories start folded
_COLOURS = "The model's answer is orange, and the true box has a dashed green outline."


def write_report(
    path: Path, summary: Mapping[str, Any], answers: Sequence[Answer], cards: Cards
) -> None:
    """`summary` is what `evaluate` returns for the answers."""
    title = f"{summary['model']} on {summary['dataset']} {summary['split']}".strip()
    verdicts = {name: [a for a in answers if _verdict(a) == name] for name in ("wrong", "right")}
    errors = by_category(verdicts["wrong"])
    style = resources.files(__package__).joinpath("report.css").read_text()
    head = tag(
        "head",
        void("meta", charset="utf-8"),
        void("meta", name="viewport", content="width=device-width, initial-scale=1"),
        void("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        tag("title", title),
        tag("style", Markup(style + "".join(map(_filter_rule, ("all", *KINDS))))),
        cards.embed_pictures(verdicts["wrong"]),
    )
    links = {"errors": "Every error"} | {v: f"{v.title()} answers, explained" for v in verdicts}
    body = tag(
        "body",
        tag("h1", title),
        *_facts(summary),
        tag("nav", *(tag("a", text, href=f"#{name}") for name, text in links.items())),
        *_table(summary["by_category"], "category", errors),
        *_table(summary["by_kind"], "kind of sentence"),
        note(
            "A sentence can be of several kinds. The parser decides them, and is sometimes wrong."
        ),
        *_table(summary.get("by_difficulty", {}), "difficulty"),
        tag("section", tag("h2", links["errors"]), *_errors(errors, cards), id="errors"),
        *(_gallery(name, links[name], group, cards) for name, group in verdicts.items()),
    )
    files.write_text(path, f"<!doctype html>\n{tag('html', head, body, lang='en')}\n")


def _facts(summary: Mapping[str, Any]) -> Iterator[Markup]:
    figures = [
        (f"accuracy, {title}", _percent(summary[f"{prefix}accuracy"]), _details(summary, prefix))
        for prefix, title in _MEASURES.items()
        if f"{prefix}accuracy" in summary
    ]
    figures += [
        (title, _percent(summary[name]), tag("small", _range(summary[f"{name}_interval"])))
        for name, title in _BOX_MEASURES.items()
        if name in summary
    ]
    if "recall" in summary:
        figures.append(("candidates' recall", _percent(summary["recall"]), Markup()))
    yield _definitions(figures, id="accuracy")
    yield note("A range in brackets is the 95% interval, resampled by image.")
    names = ("model", "step", "dataset", "split", "boxes", "features")
    facts = {name: summary.get(name) for name in (*names, "unknown_words", "unknown_labels")}
    facts["left_out"] = describe(summary["left_out"])
    setting = [(name.replace("_", " "), v) for name, v in facts.items() if v not in (None, "")]
    yield _definitions(setting, id="setting")
    if summary["features"] == "labels":
        yield note("The model saw each object's labels, not its pixels.")


def _table(
    groups: Mapping[str, Any], title: str, errors: Mapping[str, Sequence[Answer]] = {}
) -> Iterator[Markup]:
    """With `errors`, each group links to its own."""
    if not groups:
        return
    prefixes = [p for p in ("", "set_") if f"{p}accuracy" in next(iter(groups.values()))]
    titles = [title, *(_MEASURES[prefix] for prefix in prefixes), *["errors"] * bool(errors)]
    rows = [tag("tr", *(tag("th", text) for text in titles))]
    links = {
        name: tag("a", f"{len(group):,}", href=f"#errors-{place}")
        for place, (name, group) in enumerate(errors.items())
    }
    for name, results in groups.items():
        cells = [_accuracy_cell(results, prefix) for prefix in prefixes]
        cells += [tag("td", links.get(name, 0))] if errors else []
        rows.append(tag("tr", tag("td", name), *cells))
    yield tag("h2", f"Accuracy by {title}")
    yield tag("table", *rows, id=f"by-{title.split()[0]}")


def _accuracy_cell(results: Mapping[str, Any], prefix: str) -> Markup:
    share = results[f"{prefix}accuracy"]
    bar = tag("span", style=f"--share: {share or 0:.1%}", class_="bar")
    return tag("td", bar, _percent(share), " ", _details(results, prefix))


def _details(results: Mapping[str, Any], prefix: str) -> Markup:
    interval, count, chance = (results[prefix + key] for key in ("interval", "count", "chance"))
    return tag("small", f"{_range(interval)} of {count:,}, chance {_percent(chance)}")


def _errors(errors: Mapping[str, Sequence[Answer]], cards: Cards) -> Iterator[Markup]:
    if not errors:
        yield note("There are none.")
        return
    every = [answer for group in errors.values() for answer in group]
    sets = " An answer is wrong unless its whole set is right. If it is empty, a dotted outline "
    sets += "marks the likeliest box."
    yield note(_COLOURS + sets * every[0].is_set)
    totals, choices = _count_kinds(every), []
    for kind in filter(totals.get, ("all", *KINDS)):
        chosen = {"checked": ""} if kind == "all" else {}
        button = void("input", type="radio", name="kind", id=f"kind-{kind}", **chosen)
        choices.append(tag("label", button, f"{kind} ", tag("small", f"{totals[kind]:,}")))
    yield tag("fieldset", *choices)
    unfolded = {"open": ""} if len(every) <= _OPEN_UP_TO else {}
    for place, (category, group) in enumerate(errors.items()):
        counts = _count_kinds(group)
        numbers = (tag("small", f"{counts[kind]:,}", class_=f"count {kind}") for kind in totals)
        yield tag(
            "details",
            tag("summary", category or "no category", " ", *numbers),
            tag("div", *map(cards.small, group), class_="cards", id=f"errors-{place}"),
            **unfolded,
        )


def _count_kinds(answers: Sequence[Answer]) -> Counter[str]:
    return Counter(kind for a in answers for kind in ("all", *kinds_of(a.expression.text)))


def _filter_rule(kind: str) -> str:
    """Hides the other kinds' errors and counts while this kind's button is chosen."""
    return f"#errors:has(#kind-{kind}:checked) :is(figure, .count):not(.{kind}) {{display: none}}\n"


def _gallery(name: str, title: str, answers: Sequence[Answer], cards: Cards) -> Markup:
    shown = in_turn(answers)[:GALLERY_SIZE]
    text = f"{len(shown)} of {len(answers):,}, drawn at random from each category in turn. "
    return tag(
        "section",
        tag("h2", title),
        note(text + _COLOURS if shown else "There are none."),
        tag("div", *map(cards.explained, shown), class_="gallery"),
        id=name,
    )


def _verdict(answer: Answer) -> str:
    return "right" if (answer.set_is_right if answer.is_set else answer.best_is_right) else "wrong"


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def _range(interval: Sequence[float] | None) -> str:
    return f"[{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]" if interval else ""


def _definitions(entries: Sequence[Sequence[Any]], **attributes: Any) -> Markup:
    pairs = (tag("div", tag("dt", term), tag("dd", *values)) for term, *values in entries)
    return tag("dl", *pairs, **attributes)
