"""How well the parser agrees with CLEVR-Ref+'s programs, FACTUAL's graphs and COCO's classes.

    python -m benchmarks.parser_quality DATA_FOLDER [--misses]

The folder holds `clevr_ref`, `clevr_ref_official`, `factual`, `refcoco` and `refcocog`.
"""

import argparse
import csv
import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.parser import parse, parse_or_none

# A node as (words, ordinal, "and" or "or", its edges as sorted (relation, node) pairs).
Tree = tuple[tuple[str, ...], tuple[int, str], str, tuple[Any, ...]]

_NO_ORDINAL = (0, "")
_RANKS = (
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "nineth",
    "tenth",
)
_CLEVR_SYNONYMS = {
    "big": "large", "tiny": "small", "shiny": "metal", "metallic": "metal", "matte": "rubber",
    "block": "cube", "ball": "sphere", "object": "thing",
}  # fmt: skip
_CLEVR_RELATIONS = {
    "behind": "behind",
    "in front of": "front",
    **{
        wording.format(side): side
        for side in ("left", "right")
        for wording in ("{} of", "to the {} of", "on the {} side of")
    },
    **{f"same {kind} as": f"same_{kind}" for kind in ("color", "size", "shape", "material")},
}


def program_tree(program: list[dict[str, Any]], step: int = -1) -> Tree:
    """What a CLEVR-Ref+ program says of the objects at `step`."""
    kind, inputs, values = (program[step][key] for key in ("type", "inputs", "value_inputs"))
    if kind == "scene":
        return (), _NO_ORDINAL, "and", ()
    trees = [program_tree(program, i) for i in inputs]
    words, ordinal, combine, edges = trees[0]
    if kind == "unique":
        return trees[0]
    if kind == "filter_ordinal":
        return words, (_RANKS.index(values[0].split()[1]) + 1, values[1]), combine, edges
    if kind.startswith("filter_"):
        return tuple(sorted([*words, *values[0].split()])), ordinal, combine, edges
    if kind == "union":
        return (), _NO_ORDINAL, "or", tuple(sorted(("identity", tree) for tree in trees))
    if kind == "intersect":
        return (), _NO_ORDINAL, "and", tuple(sorted(edges + trees[1][3]))
    return (), _NO_ORDINAL, "and", ((values[0] if kind == "relate" else kind, trees[0]),)


def graph_tree(graph: LanguageGraph, index: int) -> Tree:
    """The same of a parsed graph's node, in the programs' words."""
    node = graph.nodes[index]
    singulars = [re.sub(r"(\(s\)|s)$", "", word) for word in node.text.split()]
    words = sorted(_CLEVR_SYNONYMS.get(word, word) for word in singulars)
    edges = sorted(
        (
            "identity" if edge.identity else _CLEVR_RELATIONS.get(edge.relation, edge.relation),
            graph_tree(graph, edge.object),
        )
        for edge in graph.edges
        if edge.subject == index
    )
    ordinal = (node.ordinal.rank, node.ordinal.direction) if node.ordinal else _NO_ORDINAL
    return tuple(word for word in words if word != "thing"), ordinal, node.combine, tuple(edges)


def agrees_with_program(expression: dict[str, Any]) -> bool:
    graph = parse(expression["refexp"])
    return graph_tree(graph, graph.referent) == program_tree(expression["program"])


def clevr_expressions(folder: Path) -> list[dict[str, Any]]:
    files = sorted(folder.rglob("*_refexps.json"))
    return [item for file in files for item in json.loads(file.read_bytes())["refexps"]]


def _stem(phrase: str) -> str:
    """The last word, cut so that "horse" meets "horses" and "bus" is left alone."""
    word = phrase.lower().rpartition(" ")[2]
    endings = [end for end in ("es", "s", "e") if word.endswith(end) and len(word) > len(end) + 1]
    return word.removesuffix(endings[0]) if endings else word


def _pairs(related: Iterable[tuple[str, str]]) -> set[frozenset[str]]:
    return {frozenset(map(_stem, pair)) for pair in related}


def factual_pairs(row: dict[str, str]) -> tuple[set[frozenset[str]], set[frozenset[str]]]:
    """A caption's unordered pairs of related nouns: the gold ones and the parser's."""
    facts = [
        [part.strip() for part in fact.partition(")")[0].split(",")]
        for fact in row["scene_graph"].split("(")[1:]
    ]
    relations = [fact for fact in facts if len(fact) == 3 and "" not in fact and fact[1] != "is"]
    graph = parse(row["caption"])
    return (
        _pairs((subject, target) for subject, _, target in relations),
        _pairs(
            (subject, target)
            for edge in graph.edges
            if not edge.identity
            for subject in _heads(graph, edge.subject)
            for index in edge.objects
            for target in _heads(graph, index)
        ),
    )


def _heads(graph: LanguageGraph, index: int) -> list[str]:
    """A node's head, or the heads of its members where it is a union without a noun."""
    node = graph.nodes[index]
    members = [e.object for e in graph.edges if e.subject == index and e.identity and not e.negated]
    if node.head in node.text.split() or not members:
        return [node.head]
    return [head for member in members for head in _heads(graph, member)]


def factual_scores(file: Path) -> dict[str, float]:
    with file.open(newline="", encoding="utf-8") as rows:
        pairs = [factual_pairs(row) for row in csv.DictReader(rows)]
    right = sum(len(gold & found) for gold, found in pairs)
    precision = right / sum(len(found) for _, found in pairs)
    recall = right / sum(len(gold) for gold, _ in pairs)
    return {"precision": precision, "recall": recall, "f1": 2 / (1 / precision + 1 / recall)}


def sentences_with_classes(data: Path, dataset: str, split: str) -> list[tuple[str, str]]:
    reader = open_reader(DataSettings(dataset=dataset, source=str(data / dataset)))
    return [
        (expression.text, scene.labels[expression.referents[0]][0])
        for scene in reader.scenes(split)
        for expression in scene.expressions
    ]


def head_scores(examples: list[tuple[str, str]], show_misses: bool = False) -> dict[str, float]:
    """How often the referent's head names the target's class, by its own or another word."""
    synonyms = tomllib.loads(Path(__file__).with_name("parser_classes.toml").read_text("utf-8"))
    exact = named = nameable = 0
    for text, name in examples:
        graph = parse(text)
        head = _stem(graph.nodes[graph.referent].head)
        names = {_stem(word) for word in [name, *synonyms.get(name, "").split()]}
        exact += head == _stem(name)
        named += head in names
        is_nameable = not names.isdisjoint(map(_stem, graph.tokens))
        nameable += is_nameable
        if show_misses and head not in names:
            kind = "elsewhere" if is_nameable else "unnamed"
            print(kind, name, graph.nodes[graph.referent].head, text, sep="\t")
    return {
        "sentences": len(examples),
        "head_is_class": exact / len(examples),
        "head_names_class": named / len(examples),
        "any_word_names_class": nameable / len(examples),
        "unstructured": sum(parse_or_none(text) is None for text, _ in examples) / len(examples),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("data", type=Path)
    flags.add_argument("--misses", action="store_true", help="list RefCOCOg's wrong heads")
    args = flags.parse_args()
    results: dict[str, dict[str, float]] = {}
    for name in ("clevr_ref", "clevr_ref_official"):
        expressions = clevr_expressions(args.data / name)
        agreeing = sum(map(agrees_with_program, expressions))
        results[name] = {"expressions": len(expressions), "agree": agreeing}
    results["factual_dev"] = factual_scores(args.data / "factual" / "dev.csv")
    for name in ("refcoco", "refcocog"):
        examples = sentences_with_classes(args.data, name, "val")
        results[f"{name}_val"] = head_scores(examples, args.misses and name == "refcocog")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
