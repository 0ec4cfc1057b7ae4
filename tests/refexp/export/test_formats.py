"""Each format against JAX, through the examples in the docs and in the exports' READMEs."""

import json
import re
import shlex
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import huggingface_hub.constants
import jax
import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch

import refexp
import refexp_core
from refexp.cli.main import main
from refexp.export import bundle, formats
from refexp.run import Run
from refexp.weights import to_tensors
from refexp_core.errors import InputError
from refexp_core.inputs import InputMaker
from refexp_core.pytorch import load_model
from tests.refexp.export.trained import (
    BATCHES,
    DOCS,
    MODELS,
    VARIANTS,
    as_image,
    documented,
    trained,
    without_jax,
)

OTHERS = sorted({*VARIANTS, "cnn", "cnn_lstm"} - set(MODELS))
ALL = [*MODELS, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]


@pytest.fixture(params=ALL)
def model(request, tmp_path_factory):
    return trained(tmp_path_factory, request.param)


@pytest.fixture
def logic(tmp_path_factory):
    return trained(tmp_path_factory, "logic")


def readme_code(folder):
    return re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[-1]


def assert_scores(scores, model):
    for found, wanted in zip(scores, model.scores, strict=True):
        assert np.shape(found) == wanted.shape
        np.testing.assert_allclose(found, wanted, atol=1e-4, rtol=0)


def assert_same_weights(variables, model):
    assert jax.tree.structure(variables) == jax.tree.structure(model.variables)
    jax.tree.map(np.testing.assert_array_equal, variables, model.variables)


def test_torch_and_onnx_without_jax(model):
    folders = {format: model.export(format) for format in ("torch", "onnx")}
    examples = [(str(path), readme_code(path), documented(name)) for name, path in folders.items()]
    code = f"""
import json, os
found = []
for folder, readme, documented in {examples!r}:
    os.chdir(folder)
    names = {{}}
    exec(readme, names)
    exec({documented("Inputs")!r} + documented, names)
    for images in {BATCHES!r}:
        names["inputs"] = names["InputMaker"].open(".")(images)
        exec(documented, names)
        found.append(names["scores"].tolist())
print(json.dumps(found))
"""
    scores = without_jax(code, folders["torch"])
    assert_scores(scores[:2], model)
    assert_scores(scores[2:], model)


def test_the_onnx_model_keeps_to_the_standard(model):
    onnx.checker.check_model(model.export("onnx") / "model.onnx", full_check=True)


def test_inputs_and_onnx_need_no_pytorch(logic):
    code = f"sys.modules['torch'] = None\n{readme_code(logic.export('onnx'))}print(len(scores))"
    assert without_jax(code, logic.export("onnx")) == 3


@pytest.mark.parametrize("batch", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("format", ["stablehlo", "saved_model"])
def test_compiled_formats_take_other_shapes(model, format, batch, monkeypatch):
    monkeypatch.chdir(model.export(format))
    names = {"inputs": InputMaker.open(".")(BATCHES[batch])}
    exec(documented(format), names)
    np.testing.assert_allclose(names["scores"], model.scores[batch], atol=1e-4, rtol=0)


def test_safetensors_opens_as_a_run(model):
    run = Run.open(model.export("safetensors"))
    assert run.model == model.run.model
    assert run.names() == model.run.names()
    assert_same_weights(run.variables(), model)


def test_safetensors_predicts_from_a_folder_or_a_hugging_face_name(logic, monkeypatch, tmp_path):
    folder, [image] = logic.export("safetensors"), BATCHES[1]
    monkeypatch.chdir(folder)
    names = {"image": image}
    exec(documented("safetensors"), names)
    np.testing.assert_allclose(names["scores"], logic.scores[1][0], atol=1e-4, rtol=0)

    download = tmp_path / "models--owner--model"
    (download / "refs").mkdir(parents=True)
    (download / "refs/main").write_text("abc")
    (download / "snapshots").mkdir()
    (download / "snapshots/abc").symlink_to(folder)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert_same_weights(refexp.load("owner/model").run.variables(), logic)


def test_the_documented_names_are_those_in_the_file(model):
    table = DOCS.read_text().split("## Names and layouts")[1].split("\n## ")[0]
    [row] = (r for r in table.splitlines() if r.startswith(f"| `{model.run.config.model.name}`"))
    layers = re.findall(r"`(.+?)`", row)[1:]
    for name in safetensors.numpy.load_file(model.export("safetensors") / "model.safetensors"):
        assert any(fnmatchcase(f"{name}.", f"{layer}.*") for layer in layers), name


def test_there_and_back_gives_the_same_weights(model, tmp_path):
    refexp.import_run(model.export("torch") / "model.pt", tmp_path / "back")
    back = Run.open(tmp_path / "back")
    assert back.model == model.run.model
    assert_same_weights(back.variables(), model)


def test_pytorch_trains_as_jax_does(model):
    """From the same start, with the same Adam, the losses stay together."""
    folder, recipe = model.export("torch"), model.run.config.train
    module = load_model(folder).train()
    module.load_state_dict({n: torch.tensor(x) for n, x in to_tensors(model.untrained).items()})
    inputs = InputMaker.open(folder)([as_image(scene) for scene in model.scenes])
    targets = torch.tensor([e.referents for scene in model.scenes for e in scene.expressions])
    referents = targets == torch.arange(inputs["boxes"].shape[1])
    adam = torch.optim.Adam(module.parameters(), 0.02, (recipe.beta1, recipe.beta2))
    for wanted in model.losses[:3]:
        loss = module.loss(module(inputs), referents).mean()
        assert loss.item() == pytest.approx(wanted, rel=2e-3)
        adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_value_(module.parameters(), recipe.clip_value)
        adam.step()


def test_weights_changed_in_pytorch_come_back(logic, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/first").symlink_to(logic.workdir)
    main(shlex.split(documented("Porting weights", "sh"))[1:])
    assert json.loads(capsys.readouterr().out)["largest_difference"] < 1e-4

    code = documented("Inputs") + documented("torch") + documented("Training in PyTorch")
    code += "print(model.eval()(inputs).scores.tolist())"
    changed = without_jax(code, tmp_path / "exports/first")
    main(shlex.split(documented("Training in PyTorch", "sh"))[1:])

    run, folder = Run.open("runs/tuned"), logic.export("safetensors")
    assert not np.array_equal(*(jax.tree.leaves(x)[0] for x in (run.variables(), logic.variables)))
    image = json.loads((folder / "example.json").read_text())[0]
    prediction = refexp.load("runs/tuned").predict(
        tuple(image["size"]), image["expressions"][0], image["boxes"], image["features"]
    )
    np.testing.assert_allclose(prediction.scores, changed[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("format", formats.NAMES)
def test_an_export_names_no_path_of_its_maker(logic, format):
    for file in logic.export(format).rglob("*"):
        if file.is_file():
            for path in (logic.folder, Path(refexp.__file__).parent):
                assert bytes(path) not in file.read_bytes(), file


def test_wrong_scores_fail_and_leave_nothing(logic, monkeypatch, tmp_path):
    target = formats.load("torch")
    as_torch = target.as_torch
    monkeypatch.setattr(target, "as_torch", lambda x: {n: t * 1.1 for n, t in as_torch(x).items()})
    with pytest.raises(InputError, match="differ from JAX's by"):
        refexp.export_run(logic.workdir, "torch", tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_an_interrupted_export_leaves_nothing(logic, monkeypatch, tmp_path, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(bundle, "copy_code", fail)
    with pytest.raises(type(error)):
        refexp.export_run(logic.workdir, "torch", tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", [".", "mine"])
def test_an_export_replaces_nothing(logic, tmp_path, output):
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(InputError, match="exists already"):
        refexp.export_run(logic.workdir, "torch", tmp_path / output)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(("format", "package"), [("torch", "torch"), ("onnx", "onnxruntime")])
def test_a_missing_extra_says_what_to_install(logic, monkeypatch, tmp_path, format, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"refexp.export.formats.{format}", raising=False)
    with pytest.raises(InputError, match=rf"needs {package}: pip install 'refexp-jax\[{format}\]'"):
        refexp.export_run(logic.workdir, format, tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_an_export_carries_the_products_own_code(logic):
    """Byte for byte, so none of it may name `refexp_core` in an import."""
    copy, source = logic.export("torch") / bundle.PACKAGE, Path(refexp_core.__path__[0])
    files = [file.relative_to(copy) for file in copy.rglob("*.py")]
    assert Path("text/parser/__init__.py") in files
    for file in files:
        assert (copy / file).read_bytes() == (source / file).read_bytes()
        absolute = r"(?m)^\s*(from|import) (refexp|data_pipelines)"
        assert not re.search(absolute, (copy / file).read_text()), f"{file} must import relatively"


def test_an_export_without_an_encoder_predicts_from_features(logic):
    image, predictor = BATCHES[0][0], refexp_core.load(logic.export("onnx"))
    size, text, boxes = tuple(image["size"]), image["expressions"][0], image["boxes"]
    scores = predictor.predict(size, text, boxes, image["features"]).scores
    np.testing.assert_allclose(scores, logic.scores[0][0, : len(boxes)], atol=1e-4)
    with pytest.raises(InputError, match="holds no encoder"):
        predictor.predict(size, text, boxes)


def test_the_other_formats_say_that_they_start_at_encoded_inputs(logic):
    folder = logic.export("safetensors")
    assert "starts at encoded inputs" in (folder / "README.md").read_text()
    with pytest.raises(InputError, match="safetensors, which starts at encoded inputs"):
        refexp_core.load(folder)


def test_an_unknown_format_lists_the_known(logic, tmp_path):
    with pytest.raises(InputError, match=r"'tflite'.*safetensors, torch, onnx"):
        refexp.export_run(logic.workdir, "tflite", tmp_path / "new")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "model.safetensors is damaged"),
        (lambda file: safetensors.numpy.save_file({}, file), "lacks attend_node.bias.bias"),
        (lambda file: _edit(file.with_name("export.json"), format_version=99), "version 99"),
        (lambda file: _edit(file.with_name("vocabulary.json"), words=["", "<UNK>"]), "has 2 words"),
    ],
)
def test_a_broken_safetensors_export_is_refused(logic, tmp_path, change, message):
    for file in logic.export("safetensors").glob("*.*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    change(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        refexp.load(tmp_path)


def _edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expressions": "the cube"}, "must be lists"),
        ({"expressions": []}, "no image has an expression"),
        ({"features": [[0.0]]}, r"shape \(1, 1\), not \(1, 6\)"),
        ({"boxes": [[0, 0, 1]]}, "not four finite numbers"),
    ],
)
def test_bad_inputs_are_refused(logic, change, message):
    with pytest.raises(InputError, match=message):
        InputMaker.open(logic.export("torch"))([BATCHES[1][0] | change])
