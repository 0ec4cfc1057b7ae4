"""SigLIP 2 and OWL-ViT apart from their networks: which weights they have, and their inputs."""

import abc
import functools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers
from PIL import Image
from tokenizers import pre_tokenizers

from ...values import opening, parsing, read_json

_CLITIC = re.compile(r" ?['\u2019](?=(?:s|t|re|m|ll|ve|d)\b)")
_LONGEST_PIECE = 16  # characters
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]  # they spell the characters that have no piece
_WORD = r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"  # CLIP's rule for text that has no apostrophes


def plain_phrase(phrase: str) -> str:
    """What the text towers read: lower-case words without punctuation, one space apart."""
    text = _CLITIC.sub("", unicodedata.normalize("NFKC", phrase).lower())
    return " ".join("".join(" " if unicodedata.category(c)[0] in "PC" else c for c in text).split())


class SigLIPBase(abc.ABC):
    name = "google/siglip2-base-patch16-224"
    revision = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    grid, image_size, tokens = 16, 256, 64
    _END = 1  # the id of the token that ends a phrase; padding is 0

    def preprocess(self, picture: Image.Image) -> np.ndarray:
        """An RGB picture squashed to a square. Threads may call this."""
        return np.asarray(picture.resize((self.image_size,) * 2, Image.Resampling.BILINEAR))

    def tokenize(self, phrases: Sequence[str]) -> np.ndarray:
        """Pads to all 64 tokens: the tower is not causal, and was trained with its padding."""
        ids = np.zeros((len(phrases), self.tokens), np.int32)
        for row, phrase in zip(ids, phrases, strict=True):
            text = plain_phrase(phrase).replace(" ", "\u2581")[: self.tokens * _LONGEST_PIECE]
            tokens = [*_byte_pairs(text, self._vocabulary)[: self.tokens - 1], self._END]
            row[: len(tokens)] = tokens
        return ids

    def neighbourhood_masks(self) -> np.ndarray:
        """`[patches, patches]`: each patch, blurred a little with the eight around it."""
        side = self.grid
        blur = np.eye(side, dtype=np.float32) + sum(np.eye(side, k=k) for k in (-1, 1)) * 0.6
        return np.kron(blur, blur).astype(np.float32)

    @abc.abstractmethod
    def pieces_file(self) -> Path:
        """The tokeniser's pieces in the order of their ids, in UTF-8 with a NUL between them."""

    @functools.cached_property
    def _vocabulary(self) -> dict[str, int]:
        path = self.pieces_file()
        with opening(path):
            return {piece: i for i, piece in enumerate(path.read_bytes().decode().split("\0"))}


def _byte_pairs(text: str, vocabulary: dict[str, int]) -> list[int]:
    """The ids of `text`, from a tokenizer that has only the pieces that occur in it.

    The whole tokenizer takes two seconds and 300 MB to load. Its merges are all the ways to split
    a piece into two others, ordered by the piece's id and then by the longer left part.
    """
    spans = {text[i : i + n + 1] for i in range(len(text)) for n in range(_LONGEST_PIECE)}
    ids = {piece: vocabulary[piece] for piece in (*spans, *_BYTES) if piece in vocabulary}
    merges = [
        (piece[:cut], piece[cut:])
        for piece in sorted(spans & ids.keys(), key=ids.__getitem__)
        for cut in range(len(piece) - 1, 0, -1)
        if piece[:cut] in ids and piece[cut:] in ids
    ]
    model = tokenizers.models.BPE(ids, merges, byte_fallback=True)
    return [token.id for token in model.tokenize(text)]


class Detections(NamedTuple):
    """The 576 boxes of an image, or of each image of a batch."""

    boxes: np.ndarray  # [*images, 576, 4]; (x, y, w, h) in shares of the image, not clipped
    embeddings: np.ndarray  # [*images, 576, 512]; of unit length
    shift: np.ndarray  # [*images, 576]
    scale: np.ndarray  # [*images, 576]

    def of_image(self, index: int) -> "Detections":
        return Detections(*(field[index] for field in self))

    def logits(self, phrases: np.ndarray) -> np.ndarray:
        """`[*images, phrases, boxes]`: the log-odds that each embedded phrase names each box."""
        cosines = np.matmul(phrases, self.embeddings.swapaxes(-1, -2), dtype=np.float32)
        return (cosines + self.shift[..., None, :]) * self.scale[..., None, :]


class OwlViTBase(abc.ABC):
    name = "google/owlvit-base-patch32"
    revision = "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
    tokenizer_files: tuple[str, ...] = ("vocab.json", "merges.txt")
    grid, image_size, tokens = 24, 768, 16
    mean = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
    deviation = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)
    _START, _END = 49406, 49407  # the two highest ids; padding is 0

    @property
    @abc.abstractmethod
    def folder(self) -> Path:
        """That of `tokenizer_files`."""

    def preprocess(self, picture: Image.Image) -> np.ndarray:
        """An RGB picture squashed to a square. Threads may call this."""
        return np.asarray(picture.resize((self.image_size,) * 2, Image.Resampling.BICUBIC))

    def tokenize(self, phrases: Sequence[str]) -> np.ndarray:
        """Each phrase's first 14 tokens between a start and an end token, and then padding.

        The tower is causal, so the padding only gives every batch the same shape.
        """
        ids = np.zeros((len(phrases), self.tokens), np.int32)
        for row, phrase in zip(ids, phrases, strict=True):
            words = self._tokenizer.encode(plain_phrase(phrase)).ids[: self.tokens - 2]
            row[: len(words) + 2] = [self._START, *words, self._END]
        return ids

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
