"""Preparing a dataset with several processes gives what one process gives."""

import jax
import numpy as np
import pytest

import refexp
from data_pipelines import examples, workers
from data_pipelines.shapes import SplitSettings, dataset, write_split
from refexp.data import Data
from refexp_core.scene import Expression, Scene


@pytest.fixture
def pools(monkeypatch):
    """The sizes of the pools that were started, with even small jobs worth one."""
    monkeypatch.setattr(dataset, "_WORTH_WORKERS", 0)
    monkeypatch.setattr(examples, "_WORTH_WORKERS", 0)
    sizes, start = [], workers.ProcessPoolExecutor
    monkeypatch.setattr(workers, "ProcessPoolExecutor", lambda *a: sizes.append(a[0]) or start(*a))
    return sizes


def selected(texts):
    config = refexp.get_config("logic:shapes,small")
    config.data.features = "labels"
    said = tuple(Expression(f"e{i}", text, (0,)) for i, text in enumerate(texts))
    scene = Scene("a", 9, 9, np.ones((2, 4), np.float32), said, (("cube",), ("ball",)))
    return examples._as_arrays(Data(config).training([scene]).examples)


def test_the_drawn_files_are_the_same(pools, monkeypatch, tmp_path):
    def drawn(count):
        monkeypatch.setenv("REFEXP_WORKERS", count)
        write_split(tmp_path / count, "train", SplitSettings(70, 3, seed=0))
        return {x.name: x.read_bytes() for x in (tmp_path / count).rglob("*.*")}

    alone = drawn("1")
    assert drawn("2") == alone and len(alone) == 72
    assert pools == [2]


def test_the_parsed_examples_are_the_same(pools, monkeypatch):
    texts = [f"the cube {'not ' * (i % 2)}left of ball {i}" for i in range(1100)]
    alone = selected(texts)
    monkeypatch.setenv("REFEXP_WORKERS", "2")
    jax.tree.map(np.testing.assert_array_equal, selected(texts), alone)
    assert pools == [2]


def test_a_workers_error_names_the_expression(pools, monkeypatch):
    monkeypatch.setenv("REFEXP_WORKERS", "2")
    with pytest.raises(refexp.InputError, match=r"expression e600: .*too many nodes"):
        selected(["a cube"] * 600 + ["a cube" + " on a ball" * 70])
    assert pools == [2]


@pytest.mark.parametrize("asked", ["0", "many", "-1"])
def test_a_wrong_number_of_workers_is_named(monkeypatch, asked):
    monkeypatch.setenv("REFEXP_WORKERS", asked)
    with pytest.raises(refexp.InputError, match="REFEXP_WORKERS"):
        workers.preparing_workers()


def test_the_library_starts_no_process_unasked(monkeypatch):
    monkeypatch.delenv("REFEXP_WORKERS")
    assert workers.preparing_workers() == 1
