"""An export's README: how to run it, and how its features are made."""

import textwrap
from pathlib import Path

from data_pipelines.detector import DEFAULT_DETECTOR, THRESHOLD
from refexp import files
from refexp.config import without_paths
from refexp.export import signature
from refexp.export.bundle import PACKAGE
from refexp.export.front_end import FrontEnd, encoder_kind
from refexp_core import embeddings
from refexp_core.exported.runtimes import RUNTIMES
from refexp_core.vision.open_vocabulary.towers import OwlViTBase, SigLIPBase
from refexp_core.vision.patches import HUES

_README = """\
# {model} for {format}

This model finds the object in an image that a sentence refers to. It was exported by refexp. The
examples run within this folder, with Python 3.11 or later. To run them elsewhere, put the folder on
`PYTHONPATH` and give its path in place of `"."`.

{prediction}

## The features

{recipe}

## The model alone

This runs it on the example's encoded inputs:

```python
import json

import numpy as np
from {package}.inputs import InputMaker

with open("example.json") as file:
    inputs = InputMaker.open(".")(json.load(file))

{usage}

assert np.allclose(scores, np.load("example.npz")["scores"], atol=1e-4, rtol=1e-4)
```

- `example.json` has made-up images with their sentences. `example.npz` has the arrays that they
  become, and the outputs that JAX gives.
- `config.json` has the model's sizes, and under `data` the settings of the features.
- `{package}` is refexp's own code for the inputs, under the Apache License 2.0. `InputMaker`
  needs NumPy only.

### Inputs

{inputs}

### Outputs

{outputs}
"""
_PREDICTION = """\
## From a picture and a sentence to a box

```sh
pip install {packages}
```

```python
import {package}

predictor = {package}.load(".")
{call}
print(prediction.box)  # [x, y, w, h] in pixels, or None where nothing fits
```

{notes}"""
_BOXES = "[[10, 20, 200, 150], [220, 40, 90, 260]]"


def write_readme(front: FrontEnd, folder: Path, format: str, usage: str) -> None:
    run = front.run
    text = _README.format(
        model=type(run.model).__name__,
        format=format,
        package=PACKAGE,
        prediction=_prediction(front, format),
        recipe=_wrapped(_recipe(front)),
        usage=usage.strip(),
        inputs=_table(signature.input_specs(run)),
        outputs=_table(signature.OUTPUTS),
    )
    files.write_text(folder / "README.md", text)


def _prediction(front: FrontEnd, format: str) -> str:
    if format not in RUNTIMES or front.kind == "given":
        note = "**This export starts at encoded inputs.** It holds no encoder and finds no boxes."
        if format == "safetensors":
            note += " `refexp.load` opens it as a run, with the run's own encoder."
        elif format not in RUNTIMES and encoder_kind(front.run) != "given":
            note += " The formats `torch` and `onnx` go from a picture and a sentence to a box."
        return _wrapped(note)

    has_towers = front.kind == "siglip_owlvit"
    packages = ["numpy", "pillow", "onnxruntime" if format == "onnx" else "torch"]
    if format == "torch" and (has_towers or front.detector or front.kind == "resnet"):
        packages += ['"transformers>=5.27"']
    notes = (
        "A prediction also has `answer` and `ranking`, which are places in its `boxes`, their "
        "`probabilities`, the parse as `graph`, `unknown_words` and a `warning`. The image may be "
        "a path, bytes, a PIL image or an array, and a list of sentences gives a list of answers."
    )
    example = (
        '[{"bbox": [10, 20, 200, 150], "labels": ["cup"]}]' if front.kind == "labels" else _BOXES
    )
    proposes = front.start == "picture"
    if proposes:
        notes += f" To choose among your own candidates, add `boxes={example}`."
    if front.detector:
        notes += (
            f" Otherwise they are what `{DEFAULT_DETECTOR}` (Apache 2.0), which this folder holds, "
            f"scores above {THRESHOLD}. It knows COCO's classes."
        )
    if has_towers and format == "torch":
        notes += " The first prediction downloads the two encoders (2.1 GB) from Hugging Face."
    call = 'prediction = predictor.predict("photo.jpg", "the thing on the left"'
    return _PREDICTION.format(
        packages=" ".join(packages + ['"tokenizers<1"'] * has_towers),
        package=PACKAGE,
        call=f"{call})" if proposes else f"boxes = {example}\n{call}, boxes)",
        notes=_wrapped(notes),
    )


def _recipe(front: FrontEnd) -> str:
    run, kind = front.run, encoder_kind(front.run)
    data, code = without_paths(run.config).data, f"`{PACKAGE}/vision/"
    if kind == "given":
        return (
            f"Each object has {run.preprocessor.feature_size} numbers, which refexp did not "
            "compute with an encoder of its own. Make them as they were made for training."
        )
    if kind == "labels":
        return (
            "An object's row has a 1 for each of its labels in `vocabulary.json`, and otherwise 0."
        )
    picture = "The picture is turned upright as its EXIF says, and read as RGB. "
    if kind == "resnet":
        return f"{picture}{_resnet_recipe(front)} The code for the crops is {code}resnet.py`."
    if kind == "siglip_owlvit":
        return f"{picture}{_tower_recipe(front)} The code is in {code}open_vocabulary/`."
    side = data.patch_size
    patch = f"Each box is resized to {side} x {side} pixels (bilinear, from its exact corners). "
    if kind == "patch":
        patch += "Its row is `pixel / 127.5 - 1`, row by row, with a pixel's R, G and B together."
    else:
        patch += (
            "Its row has the steps in log brightness from pixel to pixel, downwards and then "
            f"across, each as `tanh(8 * step)`, and a histogram of {HUES} hues in its middle."
        )
    return f"{picture}{patch} The code is {code}patches.py`."


def _resnet_recipe(front: FrontEnd) -> str:
    encoder = front.encoder
    settings, name = encoder.data.resnet, encoder.name
    name = Path(name).name if Path(name).is_absolute() else name
    if settings.pooling == "roi_align":
        text = (
            "It is stretched (bicubic) to the nearest of the aspects 1:2, 2:3, 1:1, 3:2 and 2:1, "
            f"with a shorter side of {settings.size}."
        )
        pooling = "each box's 7 x 7 RoIAlign bins"
    else:
        damage = ", loses its last row and column, passes through JPEG at quality 75,"
        text = (
            f"Each box is cut out at the nearest whole pixels{damage * settings.jpeg_crops} and is "
            f"resized (bicubic) to {settings.size} x {settings.size}."
        )
        pooling = "the cells"
    by = "the `mean` and `std` in the ResNet's `config.json`, or else by ImageNet's"
    if front.kind == "resnet" or settings.mganet_normalization:
        by = "the mean {} and the deviation {}".format(*encoder.normalization)
    layers = ", ".join(f"`layer{stage}`" for stage in settings.stages)
    text += (
        f" The pixels are divided by 255 and normalised by {by}. They go through the ResNet "
        f"`{name}`, and the row is the mean over {pooling} of the output of {layers}."
    )
    if len(settings.stages) > 1:
        text += " Each stage's part is scaled to a root mean square of 1, and the parts are joined."
    return text


def _tower_recipe(front: FrontEnd) -> str:
    siglip, owlvit = (
        f"{x.image_size} x {x.image_size} for `{x.name}` (Apache 2.0) at revision `{x.revision}`"
        for x in (SigLIPBase, OwlViTBase)
    )
    text = (
        f"It is squashed to {siglip}, and to {owlvit}. OWL-ViT proposes the candidates for each "
        f"sentence. An object's row has its probability of each of COCO's {embeddings.CLASSES} "
        f"classes, SigLIP 2's embedding of its patches ({embeddings.SIGLIP}), OWL-ViT's of the "
        f"boxes like it ({embeddings.OWLVIT}), and {embeddings.QUALITY} measures of its quality."
    )
    if front.run.preprocessor.phraser.visual:
        text += (
            " `phrase_embeddings` are SigLIP 2's, and `evidence` has both encoders' judgements of "
            "how well each phrase fits each box."
        )
    if front.kind == "siglip_owlvit":
        text += f" The encoders' products are in {front.precision}, as on the exporting machine."
    return text


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)


def _table(specs: dict[str, signature.Spec]) -> str:
    rows = [
        f"| `{name}` | {spec.dtype} | `[{spec.open_shape()}]` | {spec.meaning} |"
        for name, spec in specs.items()
    ]
    return "\n".join(["| name | type | shape | meaning |", "| --- | --- | --- | --- |", *rows])
