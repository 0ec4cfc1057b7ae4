"""The documented figures are those of the record, and the record is of today's recipes."""

import copy
import dataclasses
import re

import pytest

import refexp
from benchmarks.results import pages
from benchmarks.results.measure import measure
from benchmarks.results.recipes import CLEVR, RECIPES, RENDERS, ROOT, SEEN, Recipe
from benchmarks.results.record import RECORD, Job, Record, differences, trials
from benchmarks.results.tables import TABLES, Cell, Table

SGMN = CLEVR["SGMN"]


def add(record, job, accuracy, settings=None):
    run = {"seed": job.seed, "factor": job.factor, "commit": "abc1234", "device": "some CPU"}
    run["figures"] = {"score": accuracy, "val": accuracy}
    record.add(job.name, settings or RECIPES[job.name].settings(), run)


def test_no_recipe_has_changed_since_its_figures_were_recorded():
    record = Record(RECORD)
    assert record.runs
    assert record.outdated() == {}, "train these again: python -m benchmarks.results --keep ..."


@pytest.mark.parametrize("page", sorted({table.page for table in TABLES.values()}))
def test_a_page_has_the_figures_of_the_record(page):
    record, text = Record(RECORD), (ROOT / page).read_text()
    assert pages.updated(page, text, record) == text, "run python -m benchmarks.results"
    # A table whose runs were lost would stay on the page unchecked.
    for name, body in re.findall(r"(?s)<!-- table (\w+) -->(.*?)<!-- end -->", text):
        assert "<summary>Runs" not in body or pages.is_complete(TABLES[name], record), name


def test_a_changed_field_is_named_but_a_new_one_with_its_default_is_no_change():
    old = copy.deepcopy(SGMN.settings())
    del old["config"]["train"]["one_referent"]
    assert differences(old, SGMN.settings()) == []
    old["config"]["train"]["steps"], old["source"] = 7, "elsewhere"
    record = Record()
    add(record, Job(SGMN.name, 0, 1.0), 50.0, old)
    assert record.outdated() == {
        SGMN.name: [
            "train.steps was 7, and is 3000",
            "source was 'elsewhere', and is 'clevr_ref'",
        ]
    }


def test_merging_keeps_other_seeds_but_never_mixes_two_recipes(tmp_path):
    longer = dataclasses.replace(SGMN, fields={**SGMN.fields, "train.steps": "9000"}).settings()
    for seed, settings in enumerate([None, None, longer]):
        record = Record()
        add(record, Job(SGMN.name, seed, 1.0), 50.0, settings)
        record.save(tmp_path / str(seed))
    assert [job.seed for job in Record(tmp_path / "0", tmp_path / "1").runs] == [0, 1]
    assert [job.seed for job in Record(*sorted(tmp_path.iterdir())).runs] == [2]


def test_a_table_waits_for_its_trials_and_then_shows_the_seeds_of_the_best(monkeypatch):
    table = Table(["val"], {"SGMN": [Cell(RENDERS["SGMN"], "val")]})
    monkeypatch.setattr(pages, "TABLES", {"mine": table})
    text, record = "before\n<!-- table mine -->\nold\n<!-- end -->\nafter\n", Record()
    assert pages.needed(table, record) == trials(SGMN.name)
    for job in trials(SGMN.name):
        add(record, job, 60.0 if job.factor == 2 else 50.0)
    for job, accuracy in zip(pages.needed(table, record), (40.0, 42.0, 47.0), strict=True):
        assert pages.updated(table.page, text, record) == text
        add(record, job, accuracy)
    written = pages.updated(table.page, text, record)
    assert re.fullmatch(r"(?s)before\n.*\| SGMN \| 43.0 \| 3.6 \|.*\nafter\n", written)
    assert "`train.learning_rate=0.01` | 0, 1, 2 | abc1234 | some CPU |" in written
    assert "old" not in written
    with pytest.raises(refexp.InputError, match="lacks <!-- table mine -->"):
        pages.updated(table.page, "no marks", record)


@pytest.mark.slow
def test_a_run_has_its_seed_and_rate_and_the_figures_of_eval(tmp_path, monkeypatch):
    sizes = {"data.shapes.train_scenes": "8", "data.shapes.val_scenes": "8", "train.steps": "2"}
    recipe = Recipe("tiny", "cnn:shapes,small", sizes, splits=("val", SEEN))
    monkeypatch.setitem(RECIPES, recipe.name, recipe)
    job = Job(recipe.name, 1, 0.5)
    figures = measure(job, tmp_path, tmp_path)["figures"]
    config = refexp.load(tmp_path / job.folder).run.config
    assert (config.seed, config.train.learning_rate) == (1, recipe.load().train.learning_rate / 2)
    accuracy = refexp.evaluate(tmp_path / job.folder)["accuracy"]
    assert figures["val"] == figures["score"] == round(100 * accuracy, 3)
    assert figures[f"{SEEN} chance"] != figures["val chance"]
