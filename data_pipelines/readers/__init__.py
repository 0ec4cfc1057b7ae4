"""One reader for each dataset. To add a dataset, subclass `Reader` and list it here."""

from collections.abc import Callable

from data_pipelines.readers.base import Reader
from data_pipelines.readers.clevr import ClevrReader, CogentReader
from data_pipelines.readers.custom import CustomReader
from data_pipelines.readers.gqa import GqaReader
from data_pipelines.readers.mganet_release import MganetReleaseReader, is_mganet_release
from data_pipelines.readers.ref_reasoning import RefReasoningReader
from data_pipelines.readers.refcoco import RefCocoGReader, RefCocoPlusReader, RefCocoReader
from data_pipelines.readers.shapes import ShapesReader
from data_pipelines.settings import DataSettings
from refexp_core.errors import InputError


def _clevr_ref(settings: DataSettings) -> Reader:
    return (MganetReleaseReader if is_mganet_release(settings.source) else ClevrReader)(settings)


READERS: dict[str, Callable[[DataSettings], Reader]] = {
    "shapes": ShapesReader,
    "clevr_ref": _clevr_ref,
    "clevr_cogent": CogentReader,
    "gqa": GqaReader,
    "refcoco": RefCocoReader,
    "refcoco+": RefCocoPlusReader,
    "refcocog": RefCocoGReader,
    "ref_reasoning": RefReasoningReader,
    "custom": CustomReader,
}


def open_reader(settings: DataSettings) -> Reader:
    """The reader of `settings.dataset`."""
    if settings.dataset not in READERS:
        raise InputError(f"unknown dataset {settings.dataset!r}; there are {', '.join(READERS)}")
    reader = READERS[settings.dataset](settings)
    if settings.split_by and settings.split_by not in reader.split_schemes:
        raise InputError(
            f"{settings.dataset} has no split scheme {settings.split_by!r}; "
            f"it has {', '.join(reader.split_schemes) or 'only one: leave data.split_by empty'}"
        )
    return reader
