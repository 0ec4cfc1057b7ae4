import json

import numpy as np
import pytest
from PIL import Image

import refexp
from data_pipelines import prepare
from data_pipelines.boxes import pairwise_iou
from refexp.cli.main import main
from tests.data_pipelines.test_detector import variant
from tests.refexp.prediction.runs import picture_of, shapes_run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "pooling"),
    [
        ("mganet", "crop"),
        ("sgmn", "roi_align"),
        ("logic", "crop"),
        ("cnn", "roi_align"),
        ("cnn_lstm", "crop"),
    ],
)
def test_trained_on_a_resnets_features_it_gives_the_scores_of_eval(
    model, pooling, excerpts, tmp_path
):
    config = refexp.get_config(f"{model}:clevr_ref,small")
    config.data.update(source=str(excerpts / "clevr_ref_renders"), features="timm/resnet18.a1_in1k")
    config.data.resnet.update(pooling=pooling, stages=(1, 2), size=64 if pooling == "crop" else 160)
    config.train.update(steps=4, warmup_steps=0, images_per_batch=4)
    refexp.train(config, tmp_path / "run")
    refexp.evaluate(tmp_path / "run", predictions=tmp_path / "answers.json")
    answers = json.loads((tmp_path / "answers.json").read_text())

    predictor = refexp.load(tmp_path / "run")
    data, compared = predictor.run.config.data, 0
    for scene in prepare.load_split(data, "val")[:4]:
        image = predictor.encode(picture_of(predictor.run, scene), scene.boxes)
        np.testing.assert_allclose(image.scene.features, scene.features, rtol=1e-4, atol=1e-5)
        for expression in (e for e in scene.expressions if e.id in answers):
            scores = predictor.predict(image, expression.text).scores
            expected = answers[expression.id]["scores"]
            np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-5)
            compared += 1
    assert compared >= 40


def test_without_boxes_it_ranks_what_it_detects_in_a_photograph(
    excerpts, tmp_path_factory, tmp_path, capsys
):
    run, _ = shapes_run(tmp_path_factory)
    main(
        [
            *("predict", f"--workdir={run.folder}", f"--detector={variant(tmp_path)}"),
            f"--image={excerpts}/coco_images/COCO_train2014_000000581249.jpg",
            *("--expression=the cat on the suitcase", f"--figure={tmp_path}/why.png"),
        ]
    )
    result = json.loads(capsys.readouterr().out)
    (record,) = result["predictions"]
    cats = np.array([entry["box"] for entry in record["ranking"] if entry["labels"] == ["cat"]])
    on_the_suitcase, on_the_floor = [229, 62, 251, 151], [15, 318, 192, 304]
    assert (pairwise_iou(np.array([on_the_suitcase, on_the_floor]), cats).max(1) > 0.8).all()
    assert result["boxes"] == "detected"
    assert {"cat", "suitcase"} <= set(record["unknown_words"])
    assert Image.open(record["figure"]).format == "PNG"
