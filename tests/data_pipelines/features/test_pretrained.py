"""Agreement of SigLIP 2 and OWL-ViT with transformers, on the pinned weights."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from matplotlib import cbook

from data_pipelines import hub
from data_pipelines.features import siglip, transformer
from data_pipelines.features.owlvit import OwlViT
from data_pipelines.features.siglip import SigLIP
from data_pipelines.images import read_image
from refexp_core.errors import InputError
from refexp_core.vision.open_vocabulary.phrases import PhraseCache, phrase_key, shipped_rows
from refexp_core.vision.open_vocabulary.towers import plain_phrase
from refexp_core.vision.open_vocabulary.view import NAMES

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

PICTURE = read_image(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))  # 512 x 600
PHRASES = ["hat", "the woman in a uniform", "a flag", "glasses", "the tie left of the medals " * 4]
ODD_PHRASES = ["", "Man's T-shirt, no. 23!", "größer 猫 🦓 \U00020001", "a" * 99, "so long " * 900]
# An error's norm over the result's. In bfloat16, transformers' own boxes are off by 3% too.
TOLERANCE = {"float32": 1e-4, "bfloat16": 6e-2}


@pytest.fixture(params=TOLERANCE)
def precision(request):
    return request.param


@functools.cache
def ours(model, precision="bfloat16"):
    return model(precision)


def theirs(kind, model, **options):
    return kind.from_pretrained(model.name, revision=model.revision, **options)


@functools.cache
def their_tokenizer(model):
    return theirs(transformers.AutoTokenizer, model)


def their_ids(model, phrases):
    length = {SigLIP: 64, OwlViT: 16}[model]
    plain = [plain_phrase(phrase) for phrase in phrases]
    options = {"padding": "max_length", "truncation": True, "max_length": length}
    return their_tokenizer(model)(plain, return_tensors="pt", **options).input_ids


def their_pixels(model):
    kind = {SigLIP: "SiglipImageProcessorPil", OwlViT: "OwlViTImageProcessorPil"}[model]
    size = {"height": model.image_size, "width": model.image_size}
    processor = theirs(getattr(transformers, kind), model, size=size)
    return processor(PICTURE, return_tensors="pt").pixel_values


def unit(x):
    return torch.nn.functional.normalize(x, dim=-1)


def assert_close(found, expected, precision):
    expected = np.asarray(expected)
    assert found.shape == expected.shape
    assert found.dtype == np.float32
    assert np.linalg.norm(found - expected) / np.linalg.norm(expected) < TOLERANCE[precision]


# The whole picture, a patch and a half, and the first patch with its neighbours.
COVERED = [dict.fromkeys(range(256), 1), {18: 1, 19: 0.5}, {0: 1, 1: 0.6, 16: 0.6, 17: 0.36}]
MASKS = np.array([[mask.get(patch, 0) for patch in range(256)] for mask in COVERED], np.float32)


@pytest.fixture(scope="module")
def siglip_outputs():
    model = theirs(transformers.SiglipModel, SigLIP)
    head = model.vision_model.head
    shares = torch.tensor(MASKS)
    with torch.no_grad():
        patches = model.vision_model(their_pixels(SigLIP), interpolate_pos_encoding=True)[0]
        # A probe whose query is zero attends by the mask alone.
        head.attention.in_proj_bias[:768] = 0
        probes = torch.zeros(1, len(MASKS), 768)
        pooled = head.attention(probes, patches, patches, attn_mask=shares.log())[0][0]
        return {
            "patches": patches,
            "regions": unit(pooled + head.mlp(head.layernorm(pooled))),
            "phrases": unit(model.text_model(their_ids(SigLIP, PHRASES)).pooler_output),
        }


@pytest.fixture(scope="module")
def owlvit_outputs():
    model = theirs(transformers.OwlViTForObjectDetection, OwlViT)
    ids = their_ids(OwlViT, PHRASES)
    with torch.no_grad():
        return model(input_ids=ids, pixel_values=their_pixels(OwlViT), attention_mask=ids > 0)


def test_siglip_patches_and_regions(siglip_outputs, precision):
    model = ours(SigLIP, precision)
    patches = model.patches([model.preprocess(PICTURE)])
    assert_close(patches, siglip_outputs["patches"], precision)
    assert_close(model.regions(patches[0], MASKS), siglip_outputs["regions"], precision)
    assert_close(model.neighbourhoods(patches[0])[0], siglip_outputs["regions"][2], precision)


def test_siglip_phrases(siglip_outputs, precision):
    found = ours(SigLIP, precision).embed_phrases(PHRASES)
    assert_close(found, siglip_outputs["phrases"], precision)


def test_the_shipped_embeddings_are_the_towers_own_of_the_listed_names():
    assert shipped_rows().keys() == set(map(phrase_key, NAMES))
    names = NAMES[::60]
    shipped = PhraseCache(embed=None).get(names)
    for model, found in zip((SigLIP, OwlViT), shipped, strict=True):
        np.testing.assert_allclose(found, ours(model, "float32").embed_phrases(names), atol=5e-4)


def test_what_is_shipped_is_read_back_without_the_towers(monkeypatch, tmp_path):
    module = PhraseCache.__module__
    monkeypatch.setattr(f"{module}._SHIPPED", tmp_path / "names.npz")
    monkeypatch.setattr(f"{module}.shipped_rows", shipped_rows.__wrapped__)  # past its cache
    PhraseCache(lambda keys: np.outer(list(map(len, keys)), np.ones(1280))).ship(["a zebra", "ox"])
    assert PhraseCache(embed=None).get(["ox", "zebra"]).owlvit[:, -1].tolist() == [2, 5]


def test_owlvit_boxes_phrases_and_logits(owlvit_outputs, precision):
    model = ours(OwlViT, precision)
    found = model.detect([model.preprocess(PICTURE)])
    phrases = model.embed_phrases(PHRASES)
    centres, sizes = owlvit_outputs.pred_boxes.split(2, -1)
    assert_close(found.boxes, torch.cat([centres - sizes / 2, sizes], -1), precision)
    assert_close(found.embeddings, unit(owlvit_outputs.class_embeds), precision)
    assert_close(phrases, unit(owlvit_outputs.text_embeds[0]), precision)
    assert_close(found.logits(phrases), owlvit_outputs.logits.transpose(1, 2), precision)
    assert_close(found.of_image(0).logits(phrases), owlvit_outputs.logits[0].T, precision)


@pytest.mark.parametrize("model", [SigLIP, OwlViT])
def test_tokens(model):
    phrases = PHRASES + ODD_PHRASES
    np.testing.assert_array_equal(ours(model).tokenize(phrases), their_ids(model, phrases))


def test_a_plain_phrase_is_the_same_for_a_sentence_and_for_its_tokens():
    assert plain_phrase(" The man\u2019s\tT-shirt.") == "the mans t shirt"
    assert plain_phrase("the man 's t-shirt .") == "the mans t shirt"


@pytest.mark.parametrize("model", [SigLIP, OwlViT])
def test_a_phrase_has_the_same_bits_in_any_batch(model):
    together = ours(model).embed_phrases(PHRASES)
    alone = [ours(model).embed_phrases([phrase])[0] for phrase in PHRASES]
    np.testing.assert_array_equal(together, alone)
    in_bulk = ours(model).embed_phrases(PHRASES * 7)  # the products are ordered differently
    np.testing.assert_allclose(in_bulk[: len(PHRASES)], alone, atol=1e-4)
    assert ours(model).embed_phrases([]).shape == (0, together.shape[1])


def test_any_number_of_boxes_shares_one_compilation():
    rng = np.random.default_rng(0)
    patches, masks = rng.normal(size=(256, 768)), rng.random((70, 256))
    regions = functools.partial(ours(SigLIP).regions, patches)
    every = regions(masks)
    assert np.isfinite(every).all()
    compilations = siglip._pool._cache_size()
    for count in (0, 1, 33):
        np.testing.assert_array_equal(regions(masks[:count]), every[:count])
    assert siglip._pool._cache_size() == compilations


def test_an_accelerators_batches_give_each_image_its_own_result(monkeypatch):
    model = SigLIP("float32")
    pixels = [model.preprocess(PICTURE.rotate(angle)) for angle in (0, 90, 180)]
    alone = model.patches(pixels)
    monkeypatch.setattr(transformer, "on_cpu", lambda: False)
    model.images_at_once = 2
    assert_close(model.patches(pixels), alone, "float32")


def test_loaded_models_need_neither_the_network_nor_pytorch():
    ours(OwlViT).embed_phrases(["hat"])
    program = """
import os, sys
os.environ["HF_HUB_OFFLINE"] = "1"
from data_pipelines.features import owlvit, siglip
owlvit.OwlViT("bfloat16").embed_phrases(["hat"])
assert not {"torch", "transformers", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_bad_input_is_named(tmp_path):
    with pytest.raises(InputError, match="unknown precision 'half'"):
        SigLIP("half")
    with pytest.raises(InputError, match=r"\(256, 256, 3\).* not uint8 of shape \(1, 768, 768, 3"):
        ours(SigLIP).patches([ours(OwlViT).preprocess(PICTURE)])
    (tmp_path / hub.WEIGHTS).write_bytes(b"other")
    with pytest.raises(InputError, match="cut short, or is not google/owlvit-base-patch32's"):
        OwlViT(folder=str(tmp_path)).embed_phrases(["hat"])
