"""MGA-Net as its authors' code saves and loads it: best.pth and vocab.json."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mganet_jax import MODULES, MGANet, release
from refexp import files, get_config, weights
from refexp.config import complete, without_paths
from refexp.run import Run
from refexp_core.batching.batcher import Preprocessor
from refexp_core.errors import InputError
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import END, PAD, START, UNKNOWN, LabelVocabulary, Vocabulary

STATE, VOCABULARY = "model_state_dict", "vocab.json"
_OURS = "refexp"  # in a best.pth of ours: the settings that the authors' `opt` has no place for
_FEATURE_SIZE = 1024
_FEATURES = {
    "features": "timm/resnet101.tv_in1k",
    "resnet": {"jpeg_crops": True, "mganet_normalization": True},
}


def can_load(run: Run) -> bool:
    """Whether the authors' classes have this model's parts."""
    return isinstance(run.model, MGANet) and tuple(run.model.modules) == MODULES


def to_checkpoint(run: Run, variables: Any) -> dict[str, Any]:
    opt = {theirs: run.config.model[ours] for ours, theirs in release.OPTIONS.items()}
    opt |= {"vocab_size": len(run.preprocessor.words), "vis_dim": run.preprocessor.feature_size}
    config = without_paths(run.config).to_dict()
    return {
        STATE: release.to_release(variables) | release.batch_counters(variables),
        "opt": opt | release.FIXED_OPTIONS | {"word_drop_out": 0, "rnn_drop_out": 0},
        _OURS: {"config": config, "labels": run.names()["labels"]},
    }


def write_vocabulary(run: Run, file: Path) -> None:
    files.write_json(file, {word: index for index, word in enumerate(run.preprocessor.words.names)})


def refuse_sgmn(checkpoint: Mapping[str, Any], file: Path) -> None:
    """SGMN's authors use the same key for their weights, with `module.` before each name."""
    if any("seq_encoder." in name for name in checkpoint.get(STATE, checkpoint)):
        raise InputError(
            f"{file} is a checkpoint of the authors' SGMN, which is not imported: it was trained "
            "on their parses, with an attention over object phrases and a Norm that ours does "
            "not have, so its scores could change. Train one with --config=sgmn:DATASET"
        )


def from_checkpoint(
    checkpoint: Mapping[str, Any], file: Path, vocabulary: Path, folder: Path
) -> tuple[Run, dict[str, Any]]:
    """A run for `folder` with the authors' tokenisation and features, and its variables."""
    opt = _checked_options(checkpoint, file)
    ours = checkpoint.get(_OURS) or {"config": _release_config(opt["vis_dim"]), "labels": None}
    sizes = {field: opt[theirs] for field, theirs in release.OPTIONS.items()}
    config = without_paths(complete(ours["config"] | {"model": ours["config"]["model"] | sizes}))
    labels = ours["labels"] and LabelVocabulary(ours["labels"])
    phraser, words = Phraser(config.model.phrasing), _read_vocabulary(vocabulary)
    run = Run(folder, config, Preprocessor(phraser, words, labels, opt["vis_dim"]))
    like = weights.zeros(run.variable_shapes())
    counters = release.batch_counters(like)
    state = {name: array for name, array in checkpoint[STATE].items() if name not in counters}
    weights.check_tensors(state, release.to_release(like), file)
    return run, release.from_release(state, like)


def _checked_options(checkpoint: Mapping[str, Any], file: Path) -> Mapping[str, Any]:
    opt = checkpoint.get("opt")
    if not isinstance(opt, Mapping):
        raise InputError(f"{file} has no 'opt', the dict of the model's sizes")
    for name in (*release.OPTIONS.values(), *release.FIXED_OPTIONS, "vis_dim"):
        if name not in opt:
            raise InputError(f"the 'opt' of {file} has no {name!r}")
    for name, value in release.FIXED_OPTIONS.items():
        if opt[name] != value:
            raise InputError(f"{file} has {name}={opt[name]!r}; only {value!r} can be imported")
    return opt


def _release_config(feature_size: int) -> dict[str, Any]:
    config = get_config("mganet:clevr_ref").to_dict()
    # Features of another size are not the ResNet's: they can only come from the dataset's files.
    config["data"] |= _FEATURES if feature_size == _FEATURE_SIZE else {"features": "release"}
    return config


def _read_vocabulary(file: Path) -> Vocabulary:
    ids = files.read_json(file)
    if not isinstance(ids, dict) or any(type(index) is not int for index in ids.values()):
        raise InputError(f"{file} is not a vocabulary of the form {{word: id}}")
    unused = set(range(len(ids))) - set(ids.values())
    if unused:
        raise InputError(f"the vocabulary {file} has {len(ids)} words, but no id {min(unused)}")
    if ids.get(PAD) != 0 or not {START, END, UNKNOWN} <= ids.keys():
        raise InputError(f"the vocabulary {file} needs {PAD} as 0, {START}, {END} and {UNKNOWN}")
    return Vocabulary(sorted(ids, key=ids.__getitem__))
