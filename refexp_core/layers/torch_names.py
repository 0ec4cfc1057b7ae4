"""The names and layouts that PyTorch's own layers give the variables of ours."""

import numpy as np

_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "embedding": "embedding.weight",
    "mean": "running_mean",
    "variance": "running_var",
}


def torch_name(path: tuple[str, ...]) -> str:
    """`path` is a variable's within its collection."""
    *layers, leaf = path
    leaf = leaf.removeprefix("hidden_")
    leaf = _LEAVES.get(leaf, leaf)
    match layers:
        case [*outer, "lstm", lstm] | [*outer, "lstm", lstm, "input"]:
            direction, number = lstm.split("_")
            side = "ih" if layers[-1] == "input" else "hh"
            suffix = "_reverse" if direction == "backward" else ""
            return ".".join([*outer, "lstm", f"{leaf}_{side}_l{int(number) - 1}{suffix}"])
        case [*outer, "gru", side]:
            return ".".join([*outer, "gru", f"{leaf}_{side[0]}h"])
    return ".".join([*layers, leaf])


def switch_layout(path: tuple[str, ...], array: np.ndarray) -> np.ndarray:
    """From Flax's layout to PyTorch's or back: a kernel is `[in, out]`, a weight `[out, in]`."""
    return np.array(array.T if path[-1].endswith("kernel") else array, np.float32, order="C")
