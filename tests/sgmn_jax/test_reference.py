"""The authors' own outputs, from raw sentences through the parser and the batcher."""

import functools
import json
import re

import jax
import numpy as np
import pytest
from flax import traverse_util
from safetensors.numpy import load_file

from refexp_core.batching.batcher import Batcher, Preprocessor
from refexp_core.layers import ImageGraph
from refexp_core.scene import Expression, Scene
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import PAD, UNKNOWN, Vocabulary
from sgmn_jax import SGMN
from sgmn_jax.modules import nearest_neighbours
from tests.scenes import examples_of

RENAMES = {
    "encoder.embedding": "seq_encoder.embedding.weight",
    r"encoder.lstm.forward_1.(.*)": r"seq_encoder.rnn.\1_l0",
    r"encoder.lstm.backward_1.(.*)": r"seq_encoder.rnn.\1_l0_reverse",
    r"input\.(kernel|bias)": r"\1_ih",
    r"hidden_(kernel|bias)": r"\1_hh",
    "module_weights": "weight_module_spo.0",
    r"look\.scale\.": "look.feat_normalizer.",
    r"loc\.scale\.|scale_loc\.": lambda match: "loc." * (match[0][0] == "l") + "lfeat_normalizer.",
    "scale_look": "vis_feat_normalizer",
    r"^look\.": "node_module.",
    r"^loc\.": "location_module.",
    r"^relation\.": "relation_module.",
    "project": "fc",
    "match.image": "matching.vis_emb_fc",
    "match.query": "matching.lang_emb_fc",
    "linear_1": "0",
    "norm_1": "1",
    "linear_2": "4",
    "norm_2": "5",
    "kernel|scale$": "weight",
    "mean": "running_mean",
    "variance": "running_var",
}


def from_release(state, like):
    converted = {}
    for path, shape in traverse_util.flatten_dict(like).items():
        name = ".".join(path[1:])
        if name == "logit_scale":  # not in the release's model, and no part of the scores
            converted[path] = np.float32(20)
            continue
        name = functools.reduce(lambda name, rule: re.sub(*rule, name), RENAMES.items(), name)
        heads = [f"{head}_input_encoder.fc" for head in ("node", "location", "relation")]
        names = dict.fromkeys(name.replace("attention.score", head) for head in heads)
        tensor = np.concatenate([state[name] for name in names])
        converted[path] = (tensor.T if path[-1].endswith("kernel") else tensor).reshape(shape.shape)
    return traverse_util.unflatten_dict(converted)


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "sgmn/expected.json").read_text())


@pytest.fixture(scope="module")
def batch(expected):
    scenes = [
        Scene(
            str(index),
            *case["image_size"],
            np.array(case["boxes_xywh"], np.float32),
            (Expression(str(index), case["expression"], (0,)),),
            features=np.array(case["features"], np.float32),
        )
        for index, case in enumerate(expected["cases"])
    ]
    words = Vocabulary([PAD, UNKNOWN, *expected["vocabulary"][2:]])
    known = Preprocessor(Phraser("triples"), words, None, expected["opt"]["dim_input_vis_feat"])
    batch = Batcher(examples_of(scenes, known.phraser), known, pairs=False).whole()
    assert batch.expression_mask.sum() == 8
    return batch


def test_the_parser_gives_the_references_phrases(expected):
    for case in expected["cases"]:
        phrases = Phraser("triples").read(case["expression"]).phrases
        assert sorted(map(" ".join, phrases)) == sorted(step["words"] for step in case["steps"])


def test_neighbours(expected, batch):
    images = ImageGraph(batch)
    objects, _, real = (np.asarray(images.nodes.unpack(x)) for x in nearest_neighbours(images, 5))
    for row, case in enumerate(expected["cases"]):
        image = batch.image_index[row]
        found = [j[mask].tolist() for j, mask in zip(objects[image], real[image], strict=True)]
        assert found[: len(case["neighbours"])] == case["neighbours"]


@pytest.mark.parametrize("location", [True, False])
def test_scores(reference, expected, batch, location):
    sizes = expected["opt"]
    model = SGMN(
        vocabulary_size=sizes["vocab_size"],
        embedding_size=sizes["word_embedding_size"],
        lstm_size=sizes["rnn_hidden_size"],
        width=sizes["jemb_dim"],
        location=location,
    )
    like, apply = jax.eval_shape(model.init, jax.random.key(0), batch), jax.jit(model.apply)
    for file, kind in [("weights", "largest_magnitude"), ("weights_saturated", "saturated")]:
        variables = from_release(load_file(reference / f"sgmn/{file}.safetensors"), like)
        scores = apply(variables, batch).scores
        for row, case in enumerate(expected["cases"]):
            wanted = case["scores"][kind]["with_location" if location else "without_location"]
            np.testing.assert_allclose(scores[row, : len(wanted)], wanted, atol=1e-5, rtol=0)
