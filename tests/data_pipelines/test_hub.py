import types

import huggingface_hub.constants
import pytest

from data_pipelines import hub
from refexp_core.errors import InputError


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty download cache in `tmp_path`, and no network."""

    def download(*_, **__):
        raise ConnectionError("no route\nto the host")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


@pytest.fixture
def snapshot(tmp_path):
    """Where owner/model was downloaded, but only its config."""
    model = tmp_path / "models--owner--model"
    for path, text in [("refs/main", "abc"), ("snapshots/abc/config.json", "{}")]:
        (model / path).parent.mkdir(parents=True)
        (model / path).write_text(text)
    return model / "snapshots/abc"


def test_an_earlier_download_needs_no_network(snapshot):
    assert hub.model_folder("owner/model", [hub.CONFIG]) == snapshot


def test_a_file_that_cannot_be_had_is_one_line(snapshot):
    with pytest.raises(InputError, match=r"^owner/model .*\(no route\).*model.safetensors$"):
        hub.model_folder("owner/model", [hub.CONFIG, hub.WEIGHTS])


def test_another_revision_is_downloaded_after_its_size_is_told(snapshot, monkeypatch, caplog):
    def download(name, file, revision, dry_run=False):
        if dry_run:
            return types.SimpleNamespace(file_size=7_000_000, will_download=True)
        assert "owner/model from Hugging Face, once: 7 MB" in caplog.text
        return str(snapshot.with_name(revision) / file)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert hub.model_folder("owner/model", [hub.CONFIG], "abc") == snapshot
    assert not caplog.text
    assert hub.model_folder("owner/model", [hub.CONFIG], "def") == snapshot.with_name("def")


@pytest.mark.parametrize("name", ["", "/no/such", "./absent", "../absent", "a/b/c", "resnet50"])
def test_a_missing_folder_is_not_taken_for_a_name(name):
    with pytest.raises(InputError, match="neither a folder nor a Hugging Face name"):
        hub.model_folder(name, [hub.WEIGHTS])
