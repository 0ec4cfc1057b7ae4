"""SigLIP 2 (Tschannen et al., 2025): embeddings of an image's regions and of phrases."""

import functools
import inspect
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt8

from data_pipelines.features import transformer
from data_pipelines.features.transformer import Weights, dense, layer_norm, unit
from data_pipelines.files import parsing, read_json
from refexp_core.vision.open_vocabulary.towers import SigLIPBase

GRID, PATCH, WIDTH, TOKENS = SigLIPBase.grid, 16, 768, SigLIPBase.tokens

_TRAINED_GRID = 14
_EPSILON = 1e-6
_STYLE = transformer.Style(jax.nn.gelu, _EPSILON)
_TEXT, _TOKENIZER = "text_model.", "tokenizer.json"
_REGIONS_AT_ONCE = 16


class SigLIP(transformer.Pretrained, SigLIPBase):
    """Encodes an image once, and then any number of its boxes."""

    tokenizer_files = (_TOKENIZER,)
    weight_bytes = 1_500_800_904

    def patches(self, pixels: ArrayLike | Sequence) -> Float[np.ndarray, "images 256 768"]:
        """The last state of each patch, row by row, for a batch of preprocessed images."""
        return self._encode_images(_image_tower, self._image_weights, pixels)

    def regions(
        self, patches: Float[np.ndarray, "256 768"], masks: Float[np.ndarray, "regions 256"]
    ) -> Float[np.ndarray, "regions 768"]:
        """Unit embeddings from the pooling head, with each mask in place of its attention."""
        pool = functools.partial(_pool, self._head, jnp.asarray(patches, np.float32))
        return transformer.in_batches(pool, np.asarray(masks, np.float32), _REGIONS_AT_ONCE)

    def neighbourhoods(self, patches: Float[np.ndarray, "256 768"]) -> np.ndarray:
        """`regions` for each patch, blurred a little with the eight around it."""
        return np.asarray(_pool(self._head, patches, self.neighbourhood_masks()))

    def embed_phrases(self, phrases: Sequence[str]) -> Float[np.ndarray, "phrases 768"]:
        """The unit embedding of each `plain_phrase`, of which the first 63 tokens count."""

        def embed(ids: np.ndarray) -> Array:
            return _text_tower(self._text_weights, self._token_rows(_TEXT, ids))

        return self._encode_phrases(embed, self.tokenize(phrases))

    def networks(self) -> dict[str, transformer.Network]:
        """For an export. They lack `jit`, whose options only an outermost function may have."""
        image, pool, text = map(inspect.unwrap, (_image_tower, _pool, _text_tower))
        held = self._text_weights, self._token_table(_TEXT)
        return {
            "siglip_image": (image, self._image_weights),
            "siglip_regions": (pool, self._head),
            "siglip_text": (lambda held, ids: text(held[0], held[1][ids]), held),
        }

    @functools.cached_property
    def _image_weights(self) -> Weights:
        return self._load_tower("vision_model.")

    @functools.cached_property
    def _head(self) -> Weights:
        return {name: each for name, each in self._image_weights.items() if "head." in name}

    @functools.cached_property
    def _text_weights(self) -> Weights:
        return self._load_tower(_TEXT)

    def pieces_file(self) -> Path:
        def convert(folder: Path) -> None:
            with parsing(self.folder / _TOKENIZER):
                ids = read_json(self.folder / _TOKENIZER)["model"]["vocab"]
            (folder / "pieces").write_bytes("\0".join(sorted(ids, key=ids.get)).encode())

        return self._converted(_TOKENIZER, [], convert) / "pieces"


def _bicubic(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """The matrix that resizes an axis as PyTorch does. `jax.image` has another cubic kernel."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.arange(-2, old + 2)
    d = np.abs(centres[:, None] - taps)
    kernel = np.where(d < 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2 * (d < 2))
    return (kernel @ np.eye(old)[taps.clip(0, old - 1)]).astype(np.float32)


@transformer.jit
def _image_tower(weights: Weights, pixels: UInt8[Array, "images 256 256 3"]) -> Array:
    resize = _bicubic(_TRAINED_GRID, GRID)
    positions = weights["embeddings.position_embedding.weight"]
    x = transformer.embed_patches(weights, pixels / 127.5 - 1, PATCH)
    x += jnp.matmul(jnp.kron(resize, resize), positions, precision="highest")
    x = transformer.encoder(weights, x, _STYLE)
    return layer_norm(weights, "post_layernorm", x, _EPSILON)


@transformer.jit
def _pool(head: Weights, patches: Array, shares: Float[Array, "regions 256"]) -> Array:
    # The shares sum to 1, so the mean of the patches' values is the value of their mean.
    mean = jnp.matmul(shares / shares.sum(1, keepdims=True), patches, precision="highest")
    values = {f"v.{x}": head[f"head.attention.in_proj_{x}"][-WIDTH:] for x in ("weight", "bias")}
    x = dense(head, "head.attention.out_proj", dense(values, "v", mean))
    hidden = dense(head, "head.mlp.fc1", layer_norm(head, "head.layernorm", x, _EPSILON))
    return unit(x + dense(head, "head.mlp.fc2", jax.nn.gelu(hidden)))


@transformer.jit
def _text_tower(weights: Weights, tokens: Float[Array, "phrases 64 768"]) -> Array:
    x = tokens + weights["embeddings.position_embedding.weight"]
    last = transformer.encoder(weights, x, _STYLE, start=TOKENS - 1)[:, 0]
    return unit(dense(weights, "head", layer_norm(weights, "final_layer_norm", last, _EPSILON)))
