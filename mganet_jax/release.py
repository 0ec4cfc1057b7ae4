"""The parameter names and layouts of the authors' PyTorch release."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from flax import traverse_util

from refexp_core.layers.torch_names import switch_layout, torch_name

# The entries of the release's `opt` for our fields, and those that we have one choice for.
OPTIONS = {
    "steps": "rounds",
    "embedding_size": "word_embedding_size",
    "word_size": "word_vec_size",
    "lstm_size": "rnn_hidden_size",
    "lstm_layers": "rnn_num_layers",
    "width": "jemb_dim",
    "dropout": "jemb_drop_out",
}
FIXED_OPTIONS = {"rnn_type": "lstm", "bidirectional": 1, "variable_lengths": 1, "loc_dim": 5}

_GRAPH = "sent_graph_matching"
_LANGUAGE = {
    "embedding": "rnn_encoder.embedding",
    "word": "rnn_encoder.mlp.0",
    "lstm": "rnn_encoder.rnn",
    "module_weights": "weight_fc",
}
_MLPS = {
    "f_u": "vis_o_emb",
    "f_l": "loc_o_emb",
    "f_rel_vis": "vis_same_emb",
    "f_rel_loc": "loc_rel_emb",
}
_MLP_LAYERS = {"linear_1": 0, "norm_1": 1, "linear_2": 4, "norm_2": 5, "norm_3": 7}
_MODULES = {"att": "vis", "loc": "ord", "rel_vis": "same", "rel_loc": "loc"}
_WORD_ATTENTION = ("sub_attention", "ord_attention", "same_attention", "loc_attention")


def release_names(path: tuple[str, ...]) -> list[str]:
    """The release's tensors that make up one of ours, given its path within its collection."""
    *layer, leaf = torch_name(path).split(".")
    match layer:
        case ("language", "attention", "score"):
            return [f"{head}.fc.{leaf}" for head in _WORD_ATTENTION]
        case ("language", part):
            return [f"{_LANGUAGE[part]}.{leaf}"]
        case (module, "gru"):
            return [f"{_GRAPH}.{_MODULES[module]}_GRU.{leaf}"]
        case (mlp, part):
            return [f"{_GRAPH}.{_MLPS[mlp]}.{_MLP_LAYERS[part]}.{leaf}"]
        case (module, part, side):
            name, item = _MODULES[module], "edge" if module.startswith("rel_") else "node"
            layers = {
                ("attention", "language"): f"lang_{name}_dim",
                ("attention", "item"): f"{item}_{name}_dim",
                ("attention", "score"): f"attn_{name}",
                ("match", "language"): f"match_lang_{name}",
                ("match", "item"): f"match_{name}",
            }
            return [f"{_GRAPH}.{layers[part, side]}.{leaf}"]
    raise KeyError(path)


def from_release(state: Mapping[str, np.ndarray], like: Mapping[str, Any]) -> dict[str, Any]:
    """A state dict of the release as variables with the structure of `like`."""
    converted = {}
    for path in traverse_util.flatten_dict(like):
        tensor = np.concatenate([state[name] for name in release_names(path[1:])])
        converted[path] = switch_layout(path, tensor)
    return traverse_util.unflatten_dict(converted)


def to_release(variables: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The release's state dict, but for its `batch_counters`."""
    state: dict[str, np.ndarray] = {}
    for path, array in traverse_util.flatten_dict(variables).items():
        names = release_names(path[1:])
        state.update(zip(names, np.split(switch_layout(path, array), len(names)), strict=True))
    return state


def batch_counters(variables: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """What PyTorch's BatchNorm also saves. No score depends on it."""
    paths = traverse_util.flatten_dict(variables["batch_stats"])
    norms = (release_names(path)[0].rpartition(".")[0] for path in paths)
    return {f"{norm}.num_batches_tracked": np.zeros((), np.int64) for norm in norms}
