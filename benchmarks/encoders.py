"""Times SigLIP 2 and OWL-ViT, and the whole bundled model, beside transformers.

    python -m benchmarks.encoders [--precision=float32] [--repeats=9]

It needs transformers and PyTorch, about 6 GB of memory, and an idle Linux machine. On a GPU, the
image encoders get a batch. Both sides start from the host's memory, and end there.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

import refexp
from benchmarks.workloads import SENTENCE, new_sentences
from data_pipelines.features.owlvit import OwlViT
from data_pipelines.features.siglip import SigLIP
from data_pipelines.features.transformer import PRECISIONS, on_cpu
from refexp.cli.process import reuse_freed_memory
from refexp.prediction.predictor import Predictor

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8))

Jobs = dict[str, Callable[[], Any]]


def our_jobs(predictor: Predictor, siglip: SigLIP, owlvit: OwlViT) -> Jobs:
    small, large = ([m.preprocess(PICTURE)] * m.images_at_once for m in (siglip, owlvit))
    sentences = new_sentences()
    return {
        "image_towers": lambda: (siglip.patches(small), owlvit.detect(large)),
        "photograph_and_sentence": lambda: predictor.predict(PICTURE, next(sentences)),
    }


def their_jobs(precision: str, images: int) -> Jobs:
    import torch
    import transformers

    def load(kind: Any, model: Any, **options: Any) -> Any:
        return kind.from_pretrained(model.name, revision=model.revision, **options)

    dtype, device = getattr(torch, precision), "cpu" if on_cpu() else "cuda"
    siglip = load(transformers.SiglipVisionModel, SigLIP, dtype=dtype).to(device)
    siglip.use_head = False  # ours leaves the pooling to `regions`
    owlvit = load(transformers.OwlViTForObjectDetection, OwlViT, dtype=dtype).to(device)
    processor = load(transformers.OwlViTProcessor, OwlViT)
    small, large = (
        torch.randn(images, 3, *[m.image_size] * 2, dtype=dtype) for m in (SigLIP, OwlViT)
    )

    @torch.inference_mode()
    def image_towers() -> Any:
        feature_map = owlvit.image_embedder(large.to(device))[0]
        features = feature_map.flatten(1, 2)
        boxes = owlvit.box_predictor(features, feature_map)
        _, embeddings = owlvit.class_predictor(features)
        patches = siglip(small.to(device), interpolate_pos_encoding=True).last_hidden_state
        return boxes.cpu(), embeddings.cpu(), patches.cpu()

    @torch.inference_mode()
    def owlvit_alone() -> Any:
        inputs = processor(text=[[SENTENCE]], images=PICTURE, return_tensors="pt")
        return owlvit(**inputs.to(device, dtype)).logits.cpu()

    return {f"{precision}_image_towers": image_towers, f"{precision}_owlvit_alone": owlvit_alone}


def median_seconds(jobs: Jobs, repeats: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + repeats):  # in turns, so that drift reaches all alike
        for name, job in jobs.items():
            time.sleep(0.3)  # the threads of the job before spin for a while
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--precision", choices=PRECISIONS, default="auto")
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    reuse_freed_memory()
    predictor = refexp.load()
    encoder: Any = predictor.run.encoder
    siglip, owlvit = SigLIP(arguments.precision), OwlViT(arguments.precision)
    encoder.siglip, encoder.owlvit = siglip, owlvit
    ours, images = our_jobs(predictor, siglip, owlvit), owlvit.images_at_once
    theirs = their_jobs("float32", images) | their_jobs("bfloat16", images)
    seconds = median_seconds(ours | theirs, arguments.repeats)
    rivals = {
        name: "image_towers" if "towers" in name else "photograph_and_sentence" for name in theirs
    }
    result = {
        "precision": siglip.precision,
        "images_at_once": images,
        "ours": {name: round(seconds[name], 4) for name in ours},
        "transformers": {name: round(seconds[name], 4) for name in theirs},
        "speedup": {name: round(seconds[name] / seconds[own], 2) for name, own in rivals.items()},
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
