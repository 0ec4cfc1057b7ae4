import pytest

from benchmarks import parser_quality


@pytest.mark.parametrize("dataset", ["clevr_ref", "clevr_ref_official"])
def test_graphs_agree_with_clevr_programs(excerpts, dataset):
    expressions = parser_quality.clevr_expressions(excerpts / dataset)
    wrong = [item["refexp"] for item in expressions if not parser_quality.agrees_with_program(item)]
    assert len(wrong) / len(expressions) <= 0.001, wrong[:5]


@pytest.mark.parametrize(
    ("text", "agrees"),
    [
        ("The second one of the big ball(s) from left that are behind the thing", True),
        ("The third one of the big ball(s) from left that are behind the thing", False),
        ("The second one of the big ball(s) from right that are behind the thing", False),
        ("The second one of the ball(s) from left that are behind the thing", False),
        ("The second one of the big ball(s) from left that are left of the thing", False),
    ],
)
def test_the_comparison_notices_each_difference(text, agrees):
    steps = [
        ("scene", []),
        ("relate", ["behind"]),
        ("filter_size", ["large"]),
        ("filter_shape", ["sphere"]),
        ("filter_ordinal", ["the second one of the", "from left"]),
    ]
    program = [
        {"type": kind, "inputs": [i - 1] if i else [], "value_inputs": values}
        for i, (kind, values) in enumerate(steps)
    ]
    assert parser_quality.agrees_with_program({"refexp": text, "program": program}) is agrees


def test_related_nouns_agree_with_factual(excerpts):
    f1 = parser_quality.factual_scores(excerpts / "factual" / "dev.csv")["f1"]
    assert f1 == pytest.approx(0.891, abs=0.01)  # the figure of docs/parser.md


def test_heads_name_refcocog_targets(excerpts):
    examples = parser_quality.sentences_with_classes(excerpts, "refcocog", "val")
    scores = parser_quality.head_scores(examples)
    assert scores["head_names_class"] >= 0.78
    assert scores["unstructured"] <= 0.01
