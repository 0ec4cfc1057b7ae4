"""DETR in ONNX, through `torch.export`. That is slow, so the file is kept in the cache."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from data_pipelines import cache
from data_pipelines.detector import Detector
from data_pipelines.settings import cache_folder
from refexp.export.to_onnx import OPSET
from refexp_core.pytorch import networks

logger = logging.getLogger(__name__)

_FILE = "detector.onnx"


def detector_file(detector: Detector, cache_dir: str) -> Path:
    def convert(folder: Path) -> None:
        logger.info("converting the detector to ONNX, once; --start=boxes leaves it out")
        module = networks.Detr(detector.model, detector.settings["normalization"]).eval()
        example = torch.zeros(1, 96, 160, 3, dtype=torch.uint8)
        sides = dict.fromkeys((1, 2), torch.export.Dim.DYNAMIC)
        with _quiet():
            program = torch.onnx.export(
                torch.export.export(module, (example,), dynamic_shapes=(sides,)),
                input_names=["pixels"],
                output_names=["probabilities", "boxes"],
                opset_version=OPSET,
                verbose=False,
            )
        assert program is not None
        ClearMetadataAndDocStringPass()(program.model)  # they hold the paths of source files
        program.save(folder / _FILE, external_data=False)

    ingredients = [cache.file_stamp(detector.weights_file), detector.settings, torch.__version__]
    ingredients += cache.source_hash(__file__, networks.__file__)
    folder = cache_folder("encoders", cache_dir) / cache.entry_name("detector", ingredients)
    cache.build_once(folder, convert)
    return folder / _FILE


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals. What matters shows in the export's check."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
