"""The examples of docs/code.md: a loop, a model, a dataset and an encoder of the user's own."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

PAGE = (Path(__file__).parents[2] / "docs/code.md").read_text()
LOOP, MINE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
[COMMANDS] = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
TRAIN, EVALUATE, PREDICT = (
    shlex.split(line)[1:] for line in COMMANDS.replace("\\\n", "").splitlines()
)
COLOURS = ("red", "lime", "blue")
BOXES = [[2 + 20 * place, 4, 16, 20] for place in range(3)]

# A model with no vocabulary, on an encoder that also embeds phrases and proposes boxes.
WITHOUT_WORDS = f"""
from PIL import ImageColor

@refexp.register("palette")
class Palette(MeanColour):
    def embed_phrases(self, phrases):
        return np.array([ImageColor.getrgb(phrase.split()[1]) for phrase in phrases]) / 255

    def propose(self, picture):
        return np.array({BOXES})

@refexp.register("nearest")
class Nearest(Model):
    reads_embeddings = True

    @nn.compact
    def __call__(self, batch, *, train=False, explain=False):
        query = (batch.phrase_embeddings * batch.phrase_mask[..., None]).sum(1, keepdims=True)
        distance = ((batch.features[batch.image_index] - query) ** 2).sum(-1)
        scores = mask_scores(-distance * self.param("scale", nn.initializers.ones, ()), batch)
        return Output(scores, scores, {{}})
"""


def refexp(folder, *arguments):
    command = [sys.executable, "-m", "refexp", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def output(folder, *arguments):
    result = refexp(folder, *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Pictures of three patches, of which the first picture's red one is the leftmost."""
    folder, random = tmp_path_factory.mktemp("mine"), np.random.default_rng(0)
    (folder / "DIR").mkdir()
    for split, numbers in {"train": range(40), "val": range(40, 52)}.items():
        rows = []
        for number in numbers:
            colours = random.permutation(COLOURS).tolist() if number else COLOURS
            picture = Image.new("RGB", (64, 28), "white")
            for colour, (x, y, w, h) in zip(colours, BOXES, strict=True):
                picture.paste(colour, (x, y, x + w, y + h))
            picture.save(folder / f"DIR/{number}.png")
            row = {"image": f"{number}.png", "size": picture.size, "boxes": BOXES}
            rows.append(row | {"text": f"the {colours[number % 3]} one", "target": number % 3})
        (folder / f"DIR/{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "boxes.json").write_text(json.dumps(BOXES))
    (folder / "mine.py").write_text(MINE + WITHOUT_WORDS + "open('was run', 'w').close()\n")
    output(folder, *TRAIN)
    return folder


def test_a_loop_of_ones_own_learns():
    names = {}
    exec(LOOP, names)
    assert np.mean(names["losses"][-10:]) < 0.8 * np.mean(names["losses"][:3])
    scenes = names["refexp"].builder(names["config"], "val").as_dataset(split="val")
    referents = np.concatenate([scene["referent_counts"] for scene in scenes.as_numpy_iterator()])
    assert names["total"] == (referents == 1).sum()


def test_they_train_evaluate_and_predict(folder):
    summary = output(folder, *EVALUATE)
    assert [summary[key] for key in ("model", "dataset", "features")] == ["bag", "lines", "colour"]
    assert (summary["accuracy"], summary["count"]) == (1, 12)
    [prediction] = output(folder, *PREDICT, "--figure=why.png")["predictions"]
    assert prediction["box"] == BOXES[0]
    assert (folder / "why.png").exists()


def test_a_run_names_its_code_and_never_runs_it(folder):
    (folder / "was run").unlink()
    result = refexp(folder, "eval", "--workdir=runs/bag")
    assert result.returncode == 1
    assert re.fullmatch(r"refexp: .*'bag'.*'mine.py'.*--code.*\n", result.stderr)
    assert not (folder / "was run").exists()


def test_a_model_without_pytorch_modules_is_refused_by_that_export(folder):
    flags = ["--code=mine.py", "--workdir=runs/bag", "--format=torch", "--output=torch"]
    assert "the model bag has no PyTorch modules" in refexp(folder, "export", *flags).stderr
    assert not (folder / "torch").exists()


def test_a_model_of_ones_own_goes_to_onnx(folder):
    flags = ["--code=mine.py", "--workdir=runs/bag", "--format=onnx", "--output=onnx"]
    result = output(folder, "export", *flags)
    assert result["start"] == "features" and result["largest_difference"] < 1e-4


def test_a_model_on_embeddings_answers_to_words_that_it_never_saw(folder):
    flags = ["--code=mine.py", "--workdir=runs/nearest"]
    fields = ["data.source=DIR", "data.features=palette", "train.steps=2"]
    config = ["--config=nearest:lines", *(f"--config.{field}" for field in fields)]
    assert output(folder, "train", *flags, *config)["best_validation_score"] == 1
    output(folder, "export", *flags, "--format=safetensors", "--output=shared")
    question = ["--image=DIR/0.png", "--expression=a navy thing"]
    result = output(folder, "predict", "--code=mine.py", "--workdir=shared", *question)
    [prediction] = result["predictions"]
    assert (prediction["box"], prediction["unknown_words"]) == (BOXES[2], [])
