"""What is trained and measured for the tables."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from refexp.config import without_paths
from refexp.config_files import load_config
from refexp.tables import TABLES, Row
from refexp_core.vision.patches import HUES

ROOT = Path(__file__).parents[2]
SEEDS = (0, 1, 2)
FACTORS = (1.0, 0.5, 2.0)  # of a config's learning rate; among equals the earlier one is chosen
SEEN = "seen"  # as a split: the first training scenes of `shapes`
_FILES = {"demo": ROOT / "refexp/demo.py"}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A config on some data, which is trained once with each seed.

    Attributes:
        config: What `--config` takes, or `demo`.
        fields: Its overrides, as text.
        source: The dataset's folder among the excerpts.
        generate: The flags by which `refexp generate` first makes a dataset of that folder.
        splits: Those that are measured, as SPLIT, or as DATASET:SPLIT for another excerpt.
        rate_from: The name of the recipe whose trials choose the learning rate, if any do.
    """

    name: str
    config: str
    fields: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)
    source: str = ""
    generate: tuple[str, ...] = ()
    splits: tuple[str, ...] = ("val",)
    rate_from: str = ""
    seeds: tuple[int, ...] = SEEDS

    def load(self, more: Mapping[str, str] = {}) -> Any:
        return load_config(str(_FILES.get(self.config, self.config)), {**self.fields, **more})

    def settings(self) -> dict[str, Any]:
        """All that decides the figures besides the code and the data, as JSON gives it back."""
        config = without_paths(self.load()).to_dict()
        data = {"source": self.source, "generate": self.generate, "splits": self.splits}
        return json.loads(json.dumps({"config": config, **data}))


Group = dict[str, Recipe]  # by the label of its row


def _group(
    name: str,
    dataset: str,
    rows: Iterable[Row],
    fields: Mapping[str, str],
    rate_from: str = "",
    **options: Any,
) -> Group:
    return {
        row.label: Recipe(
            f"{name}/{row.folder}",
            f"{row.model}:{dataset},small",
            {**fields, **{f"model.{field}": value for field, value in row.fields.items()}},
            rate_from=rate_from and f"{rate_from}/{row.folder}",
            **options,
        )
        for row in rows
    }


def _variant(recipe: Recipe, name: str, fields: Mapping[str, str]) -> Recipe:
    return dataclasses.replace(
        recipe,
        name=f"{recipe.name}-{name}",
        fields={**recipe.fields, **fields},
        rate_from=recipe.rate_from and f"{recipe.rate_from}-{name}",
    )


LOGIC, MORE = "SGMN-Logic", "SGMN-Logic, more expressions"
THREE = ("MGA-Net", "SGMN", LOGIC)


def _compared(group: Group, same: Mapping[str, str]) -> Group:
    """SGMN-Logic gets the others' expressions through the fields `same`, and its own in `MORE`."""
    equal = _variant(group[LOGIC], "same", same)
    # One search for each model's rate.
    return group | {
        LOGIC: equal,
        MORE: dataclasses.replace(group[LOGIC], rate_from=equal.rate_from),
    }


def _three(group: Group) -> Group:
    return {label: group[label] for label in THREE}


_MODELS, _LABELS = TABLES["models"].rows, {"data.features": "labels"}
_ONE_REFERENT = {"train.one_referent": "true"}
_NOT_AUGMENTED = {
    **{f"train.augment.{name}": "0" for name in ("mirror", "hide_lookalikes", "class_names")},
    "text.min_count": "2",  # the config's own makes up for the mirror
}

CLEVR = _compared(
    _group("clevr", "clevr_ref", _MODELS, _LABELS, "clevr", source="clevr_ref"), _ONE_REFERENT
)
_FROM_PIXELS = _group("renders", "clevr_ref", _MODELS, {}, "clevr", source="clevr_ref_renders")
RENDERS = _three(_compared(_FROM_PIXELS, _ONE_REFERENT))
_SPLITS = ("val", "testA", "refcocog:val")
REFCOCO = _compared(
    _group("refcoco", "refcoco", _MODELS, _LABELS, "refcoco", source="refcoco", splits=_SPLITS),
    _NOT_AUGMENTED,
)
del REFCOCO[MORE]  # its augmentation serves bare names, which these splits do not ask for
REFCOCO[LOGIC] = dataclasses.replace(REFCOCO[LOGIC], seeds=(0, 1))

_ONE_BUDGET = _LABELS | {
    "train.steps": "1500",
    "train.validate_every": "1500",
    "train.images_per_batch": "64",
    "train.expressions_per_image": "4",
}
REFCOCO_FULL = _three(
    _compared(
        _group(
            "full",
            "refcoco_all",
            _MODELS,
            _ONE_BUDGET,
            "refcoco",
            source="refcoco_full",
            seeds=(0,),
        ),
        _NOT_AUGMENTED,
    )
)

_WHOLE = REFCOCO[LOGIC]
LOGIC_PARTS = {
    label: dataclasses.replace(_variant(_WHOLE, name, fields), rate_from=_WHOLE.name)
    for label, name, fields in (
        ("without gates", "ungated", {"model.gates": "false"}),
        ("without the sentence's term", "parts", {"model.phrasing": "parts"}),
    )
}

EVERYDAY = Recipe("everyday", "demo")

_HOPS = {"max_hops": "2", "val_min_hops": "4", "val_max_hops": "5"}
LONG_CHAINS = Recipe(
    "chains", "logic:shapes,small", {f"data.shapes.{name}": x for name, x in _HOPS.items()}
)

_COGENT = {
    "data.shapes.cogent": "true",
    "data.shapes.train_scenes": "10000",
    "data.shapes.val_scenes": "500",
    "train.steps": "3000",
    "train.validate_every": "1000",
}
_CONDITIONS = ("valA", "valB")
COGENT = _compared(
    _group("cogent", "shapes", _MODELS[2:], _COGENT, splits=_CONDITIONS), _ONE_REFERENT
)
COGENT[f"{MORE}, colour apart from form"] = _variant(
    COGENT[MORE], "color", {"data.features": "form_and_color", "model.color_features": str(HUES)}
)
MODULES = _group("cogent", "shapes", TABLES["mganet_2"].rows, _COGENT, splits=_CONDITIONS)

_LONG_RUN = {
    "data.shapes.train_scenes": "50000",
    "data.shapes.val_scenes": "2000",
    "train.steps": "12000",
    "train.images_per_batch": "32",
    "train.validate_every": "3000",
    "train.checkpoint_every": "3000",
}
PROPAGATION = _group(
    "propagation",
    "shapes",
    (row for row in TABLES["mganet_5"].rows if row.label in ("T = 0", "T = 3")),
    _LONG_RUN,
    splits=("val", SEEN),
    seeds=(0, 1),
)

GENERATED = _group(
    "generated",
    "ref_reasoning",
    (*TABLES["sgmn_1"].rows[:-1], *TABLES["sgmn_3"].rows),
    _LABELS | {"train.steps": "3000", "train.validate_every": "1000"},
    source="vrd",
    generate=("--per_image=20", "--val_share=0.1", "--test_share=0.1"),
    splits=("test",),
)

_GROUPS = (
    CLEVR,
    REFCOCO,
    REFCOCO_FULL,
    RENDERS,
    LOGIC_PARTS,
    COGENT,
    MODULES,
    PROPAGATION,
    GENERATED,
)
RECIPES = {
    recipe.name: recipe
    for recipe in (*(x for group in _GROUPS for x in group.values()), EVERYDAY, LONG_CHAINS)
}
