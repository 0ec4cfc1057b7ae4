"""One reader for each dataset. To add a dataset, subclass `Reader` and list it here."""

from ml_collections import ConfigDict

from data_pipelines.readers.base import Reader
from data_pipelines.readers.clevr import ClevrReader, CogentReader
from data_pipelines.readers.custom import CustomReader
from data_pipelines.readers.gqa import GqaReader
from data_pipelines.readers.grefcoco import GRefCocoReader
from data_pipelines.readers.mganet_release import MganetReleaseReader, is_mganet_release
from data_pipelines.readers.ref_reasoning import RefReasoningReader
from data_pipelines.readers.refcoco_all import RefCocoAllReader
from data_pipelines.readers.refcoco_layouts import FAMILY, refcoco_reader
from data_pipelines.readers.shapes import ShapesReader
from refexp_core.errors import InputError

READERS: dict[str, type[Reader]] = {
    "shapes": ShapesReader,
    "clevr_ref": ClevrReader,
    "clevr_cogent": CogentReader,
    "gqa": GqaReader,
    **FAMILY,
    "refcoco_all": RefCocoAllReader,
    "grefcoco": GRefCocoReader,
    "ref_reasoning": RefReasoningReader,
    "custom": CustomReader,
}


def reader_class(dataset: str) -> type[Reader]:
    if dataset not in READERS:
        raise InputError(
            f"unknown dataset {dataset!r}; the datasets are {', '.join(READERS)}. "
            "One of your own needs --code"
        )
    return READERS[dataset]


def open_reader(settings: ConfigDict) -> Reader:
    """The reader of a config's `data` section."""
    if settings.dataset in FAMILY:
        reader: Reader = refcoco_reader(settings)
    elif settings.dataset == "clevr_ref" and is_mganet_release(settings.source):
        reader = MganetReleaseReader(settings)
    else:
        reader = reader_class(settings.dataset)(settings)
    if settings.split_by and settings.split_by not in reader.split_schemes:
        raise InputError(
            f"{settings.dataset} has no split scheme {settings.split_by!r}; "
            f"it has {', '.join(reader.split_schemes) or 'only one: leave data.split_by empty'}"
        )
    return reader
