"""Briefly trained runs and their exports, each made once, and what JAX scores with them."""

import dataclasses
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

import refexp
from refexp.checkpoints import Progress
from refexp.devices import Devices
from refexp.training.start import initial_variables
from refexp.training.step import Clock, make_state, make_train_step
from refexp_core.inputs import InputMaker
from tests.scenes import (
    BY_CONSTRUCTION,
    RANKING,
    TEXTS,
    batcher_of,
    make_scene,
    make_scenes,
    new_run,
    tiny_config,
)

DOCS = Path(__file__).parents[3] / "docs/porting.md"
MODELS = ("mganet", "sgmn", "logic")
VARIANTS = {
    "mganet_no_steps": ("mganet", {"steps": 0, "lstm_layers": 2, "modules": ("loc", "rel_loc")}),
    "sgmn_no_transfer": ("sgmn", {"transfer": False, "location": False, "merge": "max"}),
    "sgmn_no_norm": ("sgmn", {"norm": False, "merge": "min"}),
    "logic_ranking": ("logic", RANKING),
    "logic_demo": ("logic", {"color_features": 3, "fine_geometry": True, "direct_geometry": True}),
    "logic_rules": ("logic", {"gates": True}),
}
# A None in sys.modules makes that import fail.
_WITHOUT_JAX = """
import sys
sys.modules.update(dict.fromkeys(["jax", "jaxlib", "flax", "jaxtyping", "refexp", "refexp_core"]))
"""


def as_image(scene):
    return {
        "size": [scene.width, scene.height],
        "boxes": scene.boxes.tolist(),
        "features": scene.features.tolist(),
        "expressions": [expression.text for expression in scene.expressions],
    }


def _awkward_scene():
    """An empty box, two equal ones, and more objects than SGMN has neighbours."""
    scene = make_scene("many", 11, [*TEXTS, "the fourth one of the zebras from right"])
    boxes = scene.boxes.copy()
    boxes[0, 2:], boxes[1] = 0, boxes[2]
    return dataclasses.replace(scene, boxes=boxes)


# Neither has the example's shape. In the second every size is 1, and nothing has a relation.
BATCHES = [
    [as_image(scene) for scene in (*make_scenes(3, seed=1), _awkward_scene())],
    [as_image(make_scene("alone", 1, ["cube"]))],
]


class Trained:
    def __init__(self, folder, name):
        self.folder, self.workdir = folder, folder / "run"
        self.workdir.mkdir(parents=True)
        model, fields = VARIANTS.get(name, (name, {}))
        config, self.scenes = tiny_config(model, **fields), make_scenes(4)
        if name == "logic_rules":  # an export's own check then covers every rule
            self.scenes.append(make_scene("rules", 6, BY_CONSTRUCTION.values()))
        config.train.update(schedule="constant", learning_rate=0.02)
        self.run = new_run(config, self.scenes, self.workdir)
        batch = batcher_of(self.run, self.scenes).whole()
        self.untrained = initial_variables(self.run.model, batch, seed=0)

        devices = Devices(jax.devices()[:1])
        step = make_train_step(self.run.model, config.train, devices)
        state = devices.replicate(make_state(config.train, self.untrained))
        self.losses = []
        for number in range(20):
            clock = Clock(number, 20, config.train.learning_rate, 0)
            state, loss, _ = step(state, devices.distribute([batch]), clock)
            self.losses.append(float(loss))
        assert self.losses[-1] < self.losses[0]
        state = jax.device_get(state)
        self.variables, optimizer = state.variables, state.stored_optimizer()
        self.run.save()
        self.run.checkpoints.save(Progress(step=20), self.variables, optimizer, keep=1)
        self.export = functools.cache(self._export)

    def _export(self, format):
        result = refexp.export_run(self.workdir, format, self.folder / format)
        assert result["largest_difference"] < 1e-4
        return self.folder / format

    @functools.cached_property
    def scores(self):
        """For each of `BATCHES`, from the model itself on a packed batch, as in evaluation."""
        maker = InputMaker(self.run.preprocessor)
        batch = maker.batch(BATCHES[0] + BATCHES[1], pairs=self.run.model.uses_pairs)
        scores = np.asarray(jax.jit(self.run.model.apply)(self.variables, batch).scores)
        return [scores[:-1], scores[-1:, :1]]


_trained = functools.cache(Trained)


def trained(tmp_path_factory, name):
    return _trained(tmp_path_factory.getbasetemp() / f"exports_of_{name}", name)


def without_jax(code, folder):
    """What the code prints as JSON, in a process that can import neither JAX nor refexp."""
    command = [sys.executable, "-B", "-c", _WITHOUT_JAX + code]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def documented(heading, language="python"):
    """The code in one section of the page on porting."""
    section = DOCS.read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    blocks = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    assert blocks
    return "".join(blocks)
