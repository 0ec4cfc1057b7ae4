"""The pre-norm transformer that SigLIP 2 and OWL-ViT share, and the loading of their weights.

A tower's weights are a flat dict under transformers' names, with its layers as a list under
`"layers"`. The type of a matrix, bfloat16 or float32, is the type that its product rounds both
factors to. The results of products, and all other arithmetic, are float32.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import safetensors
from jaxtyping import Array, Float, Int

from data_pipelines import cache, hub
from data_pipelines.files import first_line, opening, parsing
from data_pipelines.settings import cache_folder
from refexp_core.errors import InputError

LAYERS, HEAD_SIZE = 12, 64  # in all four towers
PRECISIONS = ("auto", "bfloat16", "float32")

_FEW_ROWS, _MANY_PHRASES = 64, 32
_FORMAT = 1  # of the converted weights

Weights = dict[str, Any]
Network = tuple[Callable[..., Any], Any]  # a function of some weights and its inputs; the weights
States = Float[Array, "batch tokens width"]

# XLA uses only half of an AVX-512 register unless it is told otherwise.
jit = functools.partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})


def product(subscripts: str, x: Array, y: Array, dtype: Any) -> Array:
    """An einsum of factors rounded to `dtype`, with a float32 result."""
    precision = "highest" if dtype == jnp.float32 else "default"
    factors = x.astype(dtype), y.astype(dtype)
    return jnp.einsum(subscripts, *factors, precision=precision, preferred_element_type=jnp.float32)


def dense(weights: Weights, name: str, x: Array) -> Array:
    matrix, rows = weights[f"{name}.weight"], x.reshape(-1, x.shape[-1])
    if on_cpu() and len(rows) <= _FEW_ROWS:
        # XLA repacks the right factor at every call, which for few rows outlasts the product.
        # The barrier keeps it from swapping the factors back.
        y = jax.lax.optimization_barrier(product("oi,ri->or", matrix, rows, matrix.dtype)).T
    else:
        y = product("ri,oi->ro", rows, matrix, matrix.dtype)
    return y.reshape(*x.shape[:-1], -1) + weights.get(f"{name}.bias", 0)


def layer_norm(weights: Weights, name: str, x: Array, epsilon: float) -> Array:
    x -= x.mean(-1, keepdims=True)
    x *= jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + epsilon)
    return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def unit(x: Array) -> Array:
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


def embed_patches(weights: Weights, images: Float[Array, "batch side side 3"], size: int) -> States:
    """Embeds each square of `size` pixels, row by row."""
    grid = images.shape[1] // size
    patches = images.reshape(-1, grid, size, grid, size * 3).swapaxes(2, 3)
    return dense(weights, "embeddings.patch_embedding", patches.reshape(len(images), grid**2, -1))


class Style(NamedTuple):
    """How towers differ, apart from their weights."""

    activation: Callable[[Array], Array]
    epsilon: float
    causal: bool = False


def encoder(weights: Weights, x: States, style: Style, start: int = 0) -> States:
    """The last states of the tokens from `start` on."""
    # The layers are unrolled, since a scan would copy each one's weights.
    for layer in weights["layers"][:-1]:
        x = _layer(layer, x, style, 0)
    return _layer(weights["layers"][-1], x, style, start)


@jax.jit(static_argnums=(2, 3))  # so that a tower traces one layer and not twelve
def _layer(layer: Weights, x: States, style: Style, start: int) -> States:
    qkv = dense(layer, "qkv", layer_norm(layer, "layer_norm1", x, style.epsilon))
    mixed = _attention(qkv, layer["qkv.weight"].dtype, style.causal)
    x = x[:, start:] + dense(layer, "self_attn.out_proj", mixed[:, start:])
    hidden = dense(layer, "mlp.fc1", layer_norm(layer, "layer_norm2", x, style.epsilon))
    return x + dense(layer, "mlp.fc2", style.activation(hidden))


def _attention(qkv: Float[Array, "batch tokens 3*width"], dtype: Any, causal: bool) -> States:
    batch, tokens, _ = qkv.shape

    def attend(head: Sequence[Float[Array, "tokens size"]]) -> Float[Array, "tokens size"]:
        queries, keys, values = head
        scores = product("qd,kd->qk", queries * HEAD_SIZE**-0.5, keys, dtype)
        if causal:
            scores = jnp.where(np.tri(tokens, dtype=bool), scores, -jnp.inf)
        return product("qk,kd->qd", jax.nn.softmax(scores), values, dtype)

    heads = qkv.reshape(batch, tokens, 3, -1, HEAD_SIZE).transpose(2, 0, 3, 1, 4)
    heads = heads.reshape(3, -1, tokens, HEAD_SIZE)
    # An image's scores fit into a CPU's cache only for one head at a time.
    in_turns = on_cpu() and tokens > 64
    mixed = jax.lax.map(attend, tuple(heads)) if in_turns else jax.vmap(attend)(tuple(heads))
    return mixed.reshape(batch, -1, tokens, HEAD_SIZE).swapaxes(1, 2).reshape(batch, tokens, -1)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def has_bfloat16() -> bool:
    """Whether the device multiplies bfloat16 in hardware. Only Linux says so of its CPU."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        info = Path("/proc/cpuinfo")
        return info.exists() and bool(re.search(r"\b(avx512_|amx_)?bf16\b", info.read_text()))
    capability = str(getattr(device, "compute_capability", ""))  # NVIDIA's are like "8.6"
    return not re.fullmatch(r"[1-7]\.\d", capability)


def in_batches(function: Callable[[np.ndarray], Any], rows: np.ndarray, size: int) -> Any:
    """Applies `function` to `size` rows at a time, and joins the results in NumPy.

    Every call has the same shape. So `function` compiles once, and a row's result is the same to
    the last bit whatever the other rows are.
    """
    padded = np.zeros((max(len(rows) + -len(rows) % size, size), *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    results = [
        jax.device_get(function(batch)) for batch in padded.reshape(-1, size, *rows.shape[1:])
    ]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(rows)], *results)


class Pretrained:
    """A model on Hugging Face, which is downloaded and loaded only as far as it is used.

    Args:
        precision: One of `PRECISIONS`; "auto" is bfloat16 where the device has it.
        folder: A folder with the model's files, to use in place of a download.
        cache_dir: Where converted weights are kept, as in `data.cache_dir`.
    """

    name: str
    revision: str
    tokenizer_files: tuple[str, ...]
    weight_bytes: int
    image_size: int

    def __init__(self, precision: str = "auto", folder: str = "", cache_dir: str = "") -> None:
        if precision not in PRECISIONS:
            raise InputError(f"unknown precision {precision!r}; give {', '.join(PRECISIONS)}")
        if precision == "auto":
            precision = "bfloat16" if has_bfloat16() else "float32"
        self.precision = precision
        self.images_at_once = 1 if on_cpu() else 8
        self._source = folder or self.name
        self._cache = cache_folder("encoders", cache_dir)

    @functools.cached_property
    def folder(self) -> Path:
        """The folder of the model's own files."""
        folder = hub.model_folder(self._source, [hub.WEIGHTS, *self.tokenizer_files], self.revision)
        with opening(folder / hub.WEIGHTS):
            if (folder / hub.WEIGHTS).stat().st_size != self.weight_bytes:
                raise InputError(f"{folder / hub.WEIGHTS} is cut short, or is not {self.name}'s")
        return folder

    def _encode_phrases(self, tower: Callable, ids: np.ndarray) -> np.ndarray:
        """A CPU takes a sentence's few phrases without padding, and a dataset's in batches."""
        rows = 8 * _FEW_ROWS if len(ids) >= _MANY_PHRASES else _FEW_ROWS
        return in_batches(tower, ids, rows // ids.shape[1] if on_cpu() else 64)

    def _encode_images(self, tower: Callable, weights: Weights, pixels: Any) -> Any:
        pixels, shape = np.asarray(pixels), (self.image_size, self.image_size, 3)
        if pixels.shape[1:] != shape or pixels.dtype != np.uint8:
            raise InputError(
                f"{self.name} takes a batch of uint8 images of shape {shape} from its "
                f"preprocess, not {pixels.dtype} of shape {pixels.shape}"
            )
        return in_batches(functools.partial(tower, weights), pixels, self.images_at_once)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        path = self.folder / hub.WEIGHTS
        try:
            with opening(path), safetensors.safe_open(path, "numpy") as file:
                yield file
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is not {self.name}'s: {first_line(error)}") from error

    def _token_rows(self, prefix: str, ids: Int[np.ndarray, "batch tokens"]) -> np.ndarray:
        """Reads these rows of a token table from the mapped file. The rest stays on disk."""
        distinct, places = np.unique(ids, return_inverse=True)
        with self._open() as file:
            table = file.get_slice(f"{prefix}embeddings.token_embedding.weight")
            return np.concatenate([table[i : i + 1] for i in distinct.tolist()])[places]

    def _token_table(self, prefix: str) -> np.ndarray:
        with self._open() as file:
            return file.get_tensor(f"{prefix}embeddings.token_embedding.weight")

    def _converted(self, file: str, part: list[Any], convert: Callable[[Path], None]) -> Path:
        """The cache's folder for a part of one of the model's files. `convert` fills it once."""
        ingredients = [cache.file_stamp(self.folder / file), part, _FORMAT]
        folder = self._cache / cache.entry_name(self.name, ingredients)
        cache.build_once(folder, convert)
        return folder

    def _load_tower(self, prefix: str, heads: tuple[str, ...] = ()) -> Weights:
        """The tensors under `prefix`, and those of `heads`. A CPU maps them without a copy."""

        def convert(folder: Path) -> None:
            with self._open() as file:
                for name, tensor in _tower_tensors(file, prefix, heads):
                    is_matrix = name.endswith("weight") and not re.search("norm|position", name)
                    if is_matrix and self.precision == "bfloat16":  # a type that .npy lacks
                        tensor = tensor.astype(jnp.bfloat16).view(np.uint16)
                    np.save(folder / f"{name}.npy", tensor)

        weights: Weights = {"layers": [{} for _ in range(LAYERS)]}
        for path in self._converted(hub.WEIGHTS, [prefix, self.precision], convert).iterdir():
            with opening(path), parsing(path):
                tensor = np.asarray(np.load(path, mmap_mode="r"))
            tensor = tensor.view(jnp.bfloat16) if tensor.dtype == np.uint16 else tensor
            if path.stem.startswith("layers."):
                for layer, own in zip(weights["layers"], tensor, strict=True):
                    layer[path.stem.removeprefix("layers.")] = own
            else:
                weights[path.stem] = tensor
        return jax.device_put(weights, may_alias=True)


def _tower_tensors(file: Any, prefix: str, heads: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Each of a tower's tensors, stacked over the layers, with queries, keys and values fused."""
    for key in file.keys():  # noqa: SIM118 (it is no dict)
        name = key.removeprefix(prefix)
        if not key.startswith((prefix, *heads)) or re.search("token_emb|_ids|[kv]_proj", name):
            continue
        if name.startswith("encoder.layers.0."):
            parts = (
                [key.replace("q_proj", f"{x}_proj") for x in "qkv"] if "q_proj" in key else [key]
            )
            layers = [
                np.concatenate([file.get_tensor(p.replace(".0.", f".{i}.")) for p in parts])
                for i in range(LAYERS)
            ]
            name = name.replace("encoder.layers.0", "layers").replace("self_attn.q_proj", "qkv")
            yield name, np.stack(layers)
        elif name == "embeddings.patch_embedding.weight":  # a convolution, channels first
            kernel = file.get_tensor(key)
            yield name, kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)
        elif not name.startswith("encoder."):
            yield name, file.get_tensor(key)
