import numpy as np
import pytest

from refexp.config_files import load_config
from refexp.data import Data
from refexp_core.text.parser import parse, single_node
from refexp_core.text.phrasing import Phraser
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import config_of, refused, truncate

TABLE = "image,text,target,split\na.png,cup left of a dog,11,train\nsub/b.png,dog,22,train\n"


def test_text_is_parsed_once_and_again_when_it_would_read_differently(tmp_path, monkeypatch):
    parsed, read = [], Phraser.read
    monkeypatch.setattr(Phraser, "read", lambda self, text: parsed.append(text) or read(self, text))

    def load(table=TABLE, phrasing="parts", graphs=(), mirror=False):
        parsed.clear()
        config = config_of(made_up.custom(tmp_path, table), "logic")
        config.train.augment.mirror = mirror
        return Data(config, Phraser(phrasing, graphs)).training().examples.phrase_texts()[1:]

    text = "cup left of a dog"
    first = load()
    assert parsed == [text, "dog"]
    assert (load(), parsed) == (first, [])
    assert "mug" in load(TABLE.replace("cup", "mug"))
    assert load(phrasing="sentence") == [text, "dog"]
    assert load(graphs=[parse(text)]) == first
    assert load(graphs=[single_node(text)]) != first
    assert any("right" in phrase for phrase in load(mirror=True))
    assert (load(), parsed) == (first, [])


def test_added_examples_have_their_objects_stored_features(tmp_path):
    settings = made_up.custom(tmp_path, TABLE, features="patch", patch_size=4)
    config = config_of(settings, train={"augment": {"mirror": True}})
    examples = Data(config).training().examples
    red, blue = [1, -1, -1], [-1, -1, 1]
    first_pixels = examples.features(examples.rows)[:, :3]
    np.testing.assert_array_equal(first_pixels, [red, blue, blue, red] * 2)


def test_a_model_of_sets_can_train_on_just_what_the_others_get():
    def selections(model, **fields):
        sizes = {"data.shapes.train_scenes": "8", "data.shapes.val_scenes": "8"}
        data = Data(load_config(f"{model}:shapes,small", sizes | fields))
        return data.training().facts, data.evaluation().facts

    (every, validation), (single, _) = selections("logic"), selections("sgmn")
    assert single["expressions"] < every["expressions"]
    assert selections("logic", **{"train.one_referent": "true"}) == (single, validation)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"cup")] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("entry", ["index", "examples"])
def test_a_damaged_entry_is_named(tmp_path, entry):
    config = config_of(made_up.custom(tmp_path, TABLE))
    Data(config).training()
    [path] = (tmp_path / "cache/custom" / entry).glob("*/arrays.npz")
    whole = path.read_bytes()
    for damage in (flip_a_bit, truncate, lambda p: p.write_bytes(b""), lambda p: p.unlink()):
        path.write_bytes(whole)
        damage(path)
        with refused(path.parent, "damaged; delete that folder"):
            assert Data(config).training().scenes
    path.parent.rmdir()
    assert len(Data(config).training().examples) == 2
