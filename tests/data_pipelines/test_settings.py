import json
import subprocess
import sys

from data_pipelines.settings import DataSettings, ResNetSettings, ShapesSettings, cache_folder
from tests.data_pipelines.made_up import config_of, prepare, refused


def test_settings_survive_json():
    settings = DataSettings(
        "shapes", resnet=ResNetSettings(stages=(2, 3)), shapes=ShapesSettings(cogent=True)
    )
    assert config_of(json.loads(json.dumps(settings.to_dict()))).data == settings


def test_unknown_and_missing_fields_are_refused():
    with refused("data.shapes.sedd", "seed"):
        config_of({"dataset": "shapes", "shapes": {"sedd": 1}})
    with refused("dataset"):
        prepare({})


def test_the_cache_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder("shapes") == tmp_path / "refexp" / "shapes"


def test_heavy_libraries_are_imported_only_when_needed():
    program = """
import sys
import data_pipelines.settings
print(sorted({"h5py", "jax", "tensorflow"} & set(sys.modules)))
import data_pipelines.prepare
print(sorted({"jax", "tensorflow"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n[]\n"
