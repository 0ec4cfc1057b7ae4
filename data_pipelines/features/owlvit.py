"""OWL-ViT (Minderer et al., 2022): a box for each patch of an image, scored against any phrase."""

import functools
import inspect
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt8

from data_pipelines.features import transformer
from data_pipelines.features.transformer import Weights, dense, layer_norm, unit
from refexp_core.vision.open_vocabulary.towers import Detections, OwlViTBase

GRID, PATCH = OwlViTBase.grid, 32

_EPSILON = 1e-5
_TEXT = "owlvit.text_model."


class OwlViT(transformer.Pretrained, OwlViTBase):
    """Finds an image's boxes once, whatever is asked about them later."""

    weight_bytes = 612_983_940

    def detect(self, pixels: ArrayLike | Sequence) -> Detections:
        """The boxes of a batch of preprocessed images."""
        return Detections(*self._encode_images(_image_tower, self._image_weights, pixels))

    def embed_phrases(self, phrases: Sequence[str]) -> Float[np.ndarray, "phrases 512"]:
        """The unit embedding of each `plain_phrase`. What follows its 14th token is left out."""

        def embed(ids: np.ndarray) -> Array:
            return _text_tower(self._text_weights, self._token_rows(_TEXT, ids), ids.argmax(1))

        return self._encode_phrases(embed, self.tokenize(phrases))

    def networks(self) -> dict[str, transformer.Network]:
        """For an export. They lack `jit`, whose options only an outermost function may have."""

        def embed(held: tuple[Weights, Array], ids: Array) -> Array:
            return inspect.unwrap(_text_tower)(held[0], held[1][ids], ids.argmax(1))

        return {
            "owlvit_image": (inspect.unwrap(_image_tower), self._image_weights),
            "owlvit_text": (embed, (self._text_weights, self._token_table(_TEXT))),
        }

    @functools.cached_property
    def _image_weights(self) -> Weights:
        return self._load_tower("owlvit.vision_model.", ("layer_norm.", "box_head.", "class_head."))

    @functools.cached_property
    def _text_weights(self) -> Weights:
        return self._load_tower(_TEXT, ("owlvit.text_projection.",))


def _quick_gelu(x: Array) -> Array:
    """CLIP's `x * sigmoid(1.702 * x)`, written with the cheaper tanh."""
    return x * (0.5 + 0.5 * jnp.tanh(0.851 * x))


def _box_bias() -> Float[np.ndarray, "576 4"]:
    """The logits of each patch's default box: a patch in size, around its lower right corner."""
    rows, columns = np.divmod(np.arange(GRID**2), GRID)
    boxes = np.stack([columns + 1, rows + 1, np.ones(GRID**2), np.ones(GRID**2)], 1) / GRID
    return np.log((boxes + 1e-4) / (1 - boxes + 1e-4)).astype(np.float32)


@transformer.jit
def _image_tower(weights: Weights, pixels: UInt8[Array, "images 768 768 3"]) -> tuple[Array, ...]:
    x = transformer.embed_patches(weights, (pixels / 255 - OwlViT.mean) / OwlViT.deviation, PATCH)
    class_token = jnp.broadcast_to(weights["embeddings.class_embedding"], x[:, :1].shape)
    x = jnp.concatenate([class_token, x], 1) + weights["embeddings.position_embedding.weight"]
    x = layer_norm(weights, "pre_layernorm", x, _EPSILON)
    x = transformer.encoder(weights, x, transformer.Style(_quick_gelu, _EPSILON))
    x = layer_norm(weights, "post_layernorm", x, _EPSILON)
    x = layer_norm(weights, "layer_norm", x[:, 1:] * x[:, :1], _EPSILON)

    hidden = jax.nn.gelu(dense(weights, "box_head.dense0", x), approximate=False)
    hidden = jax.nn.gelu(dense(weights, "box_head.dense1", hidden), approximate=False)
    boxes = jax.nn.sigmoid(dense(weights, "box_head.dense2", hidden) + _box_bias())
    centres, sizes = boxes[..., :2], boxes[..., 2:]
    return (
        jnp.concatenate([centres - sizes / 2, sizes], -1),
        unit(dense(weights, "class_head.dense0", x)),
        dense(weights, "class_head.logit_shift", x)[..., 0],
        jax.nn.elu(dense(weights, "class_head.logit_scale", x))[..., 0] + 1,
    )


@transformer.jit
def _text_tower(weights: Weights, tokens: Float[Array, "phrases 16 512"], ends: Array) -> Array:
    x = tokens + weights["embeddings.position_embedding.weight"]
    x = transformer.encoder(weights, x, transformer.Style(_quick_gelu, _EPSILON, causal=True))
    x = layer_norm(weights, "final_layer_norm", x[np.arange(len(x)), ends], _EPSILON)
    return unit(dense(weights, "owlvit.text_projection", x))
