"""The parameter names and layouts of the authors' PyTorch release."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from flax import traverse_util

_GRAPH = "sent_graph_matching"
_MLPS = {
    "f_u": "vis_o_emb",
    "f_l": "loc_o_emb",
    "f_rel_vis": "vis_same_emb",
    "f_rel_loc": "loc_rel_emb",
}
_MLP_LAYERS = {"linear_1": 0, "norm_1": 1, "linear_2": 4, "norm_2": 5, "norm_3": 7}
_MODULES = {"att": "vis", "loc": "ord", "rel_vis": "same", "rel_loc": "loc"}
_WORD_ATTENTION = ("sub_attention", "ord_attention", "same_attention", "loc_attention")
_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "variance": "running_var",
}


def release_names(path: tuple[str, ...]) -> list[str]:
    """The release's tensors that make up one of ours, given its path within its collection."""
    leaf = _LEAVES.get(path[-1])
    match path[:-1]:
        case ("language",):
            return ["rnn_encoder.embedding.weight"]
        case ("language", "word"):
            return [f"rnn_encoder.mlp.0.{leaf}"]
        case ("language", "module_weights"):
            return [f"weight_fc.{leaf}"]
        case ("language", "attention", "score"):
            return [f"{head}.fc.{leaf}" for head in _WORD_ATTENTION]
        case ("language", "lstm", lstm, *inner):
            direction, layer = lstm.split("_")
            kind = f"{leaf}_ih" if inner else f"{_LEAVES[path[-1].removeprefix('hidden_')]}_hh"
            suffix = "_reverse" if direction == "backward" else ""
            return [f"rnn_encoder.rnn.{kind}_l{int(layer) - 1}{suffix}"]
        case (mlp, layer):
            return [f"{_GRAPH}.{_MLPS[mlp]}.{_MLP_LAYERS[layer]}.{leaf}"]
        case (module, "gru", side):
            return [f"{_GRAPH}.{_MODULES[module]}_GRU.{leaf}_{side[0]}h"]
        case (module, part, layer):
            name, item = _MODULES[module], "edge" if module.startswith("rel_") else "node"
            layers = {
                ("attention", "language"): f"lang_{name}_dim",
                ("attention", "item"): f"{item}_{name}_dim",
                ("attention", "score"): f"attn_{name}",
                ("match", "language"): f"match_lang_{name}",
                ("match", "item"): f"match_{name}",
            }
            return [f"{_GRAPH}.{layers[part, layer]}.{leaf}"]
    raise KeyError(path)


def from_release(state: Mapping[str, np.ndarray], like: Mapping[str, Any]) -> dict[str, Any]:
    """A state dict of the release as variables with the structure of `like`."""
    converted = {}
    for path in traverse_util.flatten_dict(like):
        tensor = np.concatenate([state[name] for name in release_names(path[1:])])
        converted[path] = tensor.T if path[-1].endswith("kernel") else tensor
    return traverse_util.unflatten_dict(converted)
