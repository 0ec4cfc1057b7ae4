"""Sweeps over the papers' tables."""

import json

import pytest

import refexp
from refexp import sweep, tables
from refexp.cli.main import main
from refexp.config_files import load_config
from refexp.registry import make_model
from refexp.training import loop
from tests.data_pipelines import made_up

TINY = {
    "data.shapes.train_scenes": "8",
    "data.shapes.val_scenes": "4",
    "data.shapes.cogent": "true",
    "data.features": "labels",
    "train.steps": "2",
}


@pytest.mark.parametrize("name", tables.TABLES)
def test_a_tables_rows_are_different_models(name):
    table = tables.TABLES[name]
    configs = [
        sweep._config(row, table.dataset, 0, {"text.require_glove": "false"}) for row in table.rows
    ]
    models = {repr(make_model(config.model, 10)) for config in configs}
    assert len(models) == len({row.folder for row in table.rows}) == len(table.rows)


def test_a_sweep_trains_each_seed_once_and_refuses_a_changed_config(tmp_path, capsys, monkeypatch):
    table = tables.Table("shapes,small", (tables.Row("narrow", "cnn", {"width": "8"}),))
    monkeypatch.setitem(tables.TABLES, "tiny", table)
    flags = [f"--config.{field}={value}" for field, value in TINY.items()]
    main(["sweep", "--table=tiny", "--seeds=3,4", f"--workdir={tmp_path}", *flags])
    printed = capsys.readouterr()
    result = json.loads(printed.out)

    runs = [tmp_path / "shapes,small" / "cnn-width=8" / f"seed{seed}" for seed in (3, 4)]
    accuracies = [100 * refexp.evaluate(run, split="valB")["accuracy"] for run in runs]
    assert result["rows"]["narrow"]["valB"]["values"] == accuracies
    assert result["features"] == "labels"
    assert (tmp_path / "shapes,small" / "tiny.md").read_text() in printed.err

    with pytest.raises(refexp.InputError, match=r"another config: train\.beta1"):
        refexp.run_sweep("tiny", tmp_path, seeds=[3], overrides=TINY | {"train.beta1": "0.5"})
    monkeypatch.setattr(loop.Trainer, "train", None)
    assert refexp.run_sweep("tiny", tmp_path, seeds=[3, 4], overrides=TINY) == result


def test_a_sweep_scores_the_data_as_it_is_now(tmp_path, monkeypatch):
    table = tables.Table("custom,small", (tables.Row("narrow", "cnn", {"width": "8"}),))
    monkeypatch.setitem(tables.TABLES, "tiny", table)
    source = tmp_path / "data"
    fields = {"data.source": str(source), "data.features": "labels", "train.steps": "2"}

    def figures(test_boxes):
        """Each box is meant once, and the CNN reads no words, so it does as well as chance."""
        splits = {"train": 2, "val": 2, "test": test_boxes}
        boxes = [(i, split, 40 * j) for i, split in enumerate(splits) for j in range(splits[split])]
        coco = {
            "images": [
                {"id": i, "file_name": f"{i}.png", "width": 99, "height": 99} for i in range(3)
            ],
            "categories": [{"id": 1, "name": "cup"}],
            "annotations": [
                {"id": number, "image_id": i, "category_id": 1, "bbox": [x, 9, 20, 20]}
                for number, (i, _, x) in enumerate(boxes)
            ],
        }
        made_up.write_json(source / "boxes.json", coco)
        rows = (f"{i}.png,cup {x},{x},9,20,20,{split}" for i, split, x in boxes)
        (source / "expressions.csv").write_text(
            "\n".join(["image,expression,x,y,w,h,split", *rows])
        )
        return refexp.run_sweep("tiny", tmp_path, seeds=[0], overrides=fields)["rows"]["narrow"]

    before, after = figures(2)["test"], figures(1)["test"]
    assert before["mean"] < after["mean"] == after["chance"] == 100


def test_a_sweep_replaces_no_notes(tmp_path):
    notes = tmp_path / "shapes,small/models.md"
    notes.parent.mkdir()
    notes.write_text("| my | table |\n| --- | --- |\n")
    with pytest.raises(refexp.InputError, match=r"models\.md is not a sweep's table"):
        refexp.run_sweep("models", tmp_path, seeds=[0], overrides=TINY)
    assert list(notes.parent.iterdir()) == [notes]


def test_the_table_has_means_and_sample_deviations():
    def splits(accuracy, **more):
        parts = {"a|b": {"accuracy": 1.0, "chance": 0.5}}
        return {"val": {"accuracy": accuracy, "chance": 0.2, "by_category": parts, **more}}

    rows = {
        "three": sweep.over_seeds([splits(0.5), splits(0.6), splits(0.7)]),
        "one": sweep.over_seeds([splits(0.25, set_accuracy=0.125, set_chance=0.1)]),
    }
    assert sweep.as_markdown(rows).splitlines() == [
        r"|        | val         | val a\|b    | val set |",
        r"| ------ | ----------- | ----------- | ------- |",
        r"| three  | 60.0 ± 10.0 | 100.0 ± 0.0 |         |",
        r"| one    | 25.0        | 100.0       | 12.5    |",
        r"| chance | 20.0        | 50.0        | 10.0    |",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"table": "mganet_9"}, "the tables are mganet_1"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"overrides": {"model.steps": "2"}}, "set model.steps themselves"),
        ({"data": "shapes,small", "workdir": "gs://bucket/x"}, "is a URL"),
        ({"data": "shapes,tiny"}, "unknown config"),
    ],
)
def test_mistakes_are_refused_before_any_training(tmp_path, arguments, cause):
    with pytest.raises(refexp.InputError, match=cause):
        refexp.run_sweep(**{"table": "mganet_5", "workdir": tmp_path} | arguments)
    assert not list(tmp_path.iterdir())


def test_the_full_models_row_is_the_bundled_config():
    row = tables.TABLES["mganet_5"].rows[2]
    assert sweep._config(row, "clevr_ref", 0, {}) == load_config("mganet:clevr_ref", {})
    assert load_config("mganet:clevr_ref", {}).model.steps == int(row.label[-1])


def test_a_field_reaches_the_rows_that_have_it():
    cnn, *_, logic = rows = tables.TABLES["sgmn_1"].rows
    overrides = {"text.glove": "glove.txt", "model.embedding_size": "300", "model.typo": "1"}
    assert sweep._meant_for(logic, rows, overrides) == overrides
    assert sweep._meant_for(cnn, rows, overrides) == {"model.typo": "1"}
