"""OWL-ViT (Minderer et al., 2022): a box for each patch of an image, scored against any phrase."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import tokenizers
from jaxtyping import Array, ArrayLike, Float, Int, UInt8
from PIL import Image
from tokenizers import pre_tokenizers

from data_pipelines.features import transformer
from data_pipelines.features.transformer import Weights, dense, layer_norm, unit
from data_pipelines.files import opening, parsing, read_json

GRID, PATCH, TOKENS = 24, 32, 16

_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
_DEVIATION = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)
_EPSILON = 1e-5
_TEXT = "owlvit.text_model."
_START, _END = 49406, 49407  # the two highest ids; padding is 0
_WORD = r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"  # CLIP's rule for text that has no apostrophes


class Detections(NamedTuple):
    """The 576 boxes of an image, or of each image of a batch."""

    boxes: Float[np.ndarray, "*images 576 4"]  # (x, y, w, h) in shares of the image, not clipped
    embeddings: Float[np.ndarray, "*images 576 512"]  # of unit length
    shift: Float[np.ndarray, "*images 576"]
    scale: Float[np.ndarray, "*images 576"]

    def of_image(self, index: int) -> "Detections":
        return Detections(*(field[index] for field in self))

    def logits(self, phrases: Float[np.ndarray, "phrases 512"]) -> np.ndarray:
        """`[*images, phrases, boxes]`: the log-odds that each embedded phrase names each box."""
        cosines = np.matmul(phrases, self.embeddings.swapaxes(-1, -2), dtype=np.float32)
        return (cosines + self.shift[..., None, :]) * self.scale[..., None, :]


class OwlViT(transformer.Pretrained):
    """Finds an image's boxes once, whatever is asked about them later."""

    name = "google/owlvit-base-patch32"
    revision = "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
    tokenizer_files = ("vocab.json", "merges.txt")
    weight_bytes = 612_983_940
    image_size = GRID * PATCH

    def preprocess(self, picture: Image.Image) -> UInt8[np.ndarray, "768 768 3"]:
        """An RGB picture squashed to a square. Threads may call this."""
        return np.asarray(picture.resize((self.image_size,) * 2, Image.Resampling.BICUBIC))

    def detect(self, pixels: ArrayLike | Sequence) -> Detections:
        """The boxes of a batch of preprocessed images."""
        return Detections(*self._encode_images(_image_tower, self._image_weights, pixels))

    def embed_phrases(self, phrases: Sequence[str]) -> Float[np.ndarray, "phrases 512"]:
        """The unit embedding of each `plain_phrase`. What follows its 14th token is left out."""

        def embed(ids: np.ndarray) -> Array:
            return _text_tower(self._text_weights, self._token_rows(_TEXT, ids), ids.argmax(1))

        return self._encode_phrases(embed, self.tokenize(phrases))

    def tokenize(self, phrases: Sequence[str]) -> Int[np.ndarray, "phrases 16"]:
        """Each phrase's first 14 tokens between a start and an end token, and then padding.

        The tower is causal, so the padding only gives every batch the same shape.
        """
        ids = np.zeros((len(phrases), TOKENS), np.int32)
        for row, phrase in zip(ids, phrases, strict=True):
            words = self._tokenizer.encode(transformer.plain_phrase(phrase)).ids[: TOKENS - 2]
            row[: len(words) + 2] = [_START, *words, _END]
        return ids

    @functools.cached_property
    def _image_weights(self) -> Weights:
        return self._load_tower("owlvit.vision_model.", ("layer_norm.", "box_head.", "class_head."))

    @functools.cached_property
    def _text_weights(self) -> Weights:
        return self._load_tower(_TEXT, ("owlvit.text_projection.",))

    @functools.cached_property
    def _tokenizer(self) -> tokenizers.Tokenizer:
        vocabulary, merges = (self.folder / file for file in self.tokenizer_files)
        with opening(merges), parsing(merges):
            lines = merges.read_text("utf-8").splitlines()[1:]  # the first states a version
            pairs = [(left, right) for left, right in map(str.split, lines)]
        model = tokenizers.models.BPE(read_json(vocabulary), pairs, end_of_word_suffix="</w>")
        tokenizer = tokenizers.Tokenizer(model)
        words = pre_tokenizers.Split(tokenizers.Regex(_WORD), "removed", invert=True)
        to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, to_bytes])
        return tokenizer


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
    x = transformer.embed_patches(weights, (pixels / 255 - _MEAN) / _DEVIATION, PATCH)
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
