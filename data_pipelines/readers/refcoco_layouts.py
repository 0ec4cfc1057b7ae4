"""Which of its layouts a folder holds RefCOCO, RefCOCO+ or RefCOCOg in."""

from ml_collections import ConfigDict

from data_pipelines.readers.refcoco import RefCocoGReader, RefCocoPlusReader, RefCocoReader
from data_pipelines.readers.refcoco_mdetr import MdetrReader
from data_pipelines.readers.refcoco_parquet import JxuReader, LmmsReader
from refexp_core.errors import local_path

FAMILY = {"refcoco": RefCocoReader, "refcoco+": RefCocoPlusReader, "refcocog": RefCocoGReader}


def refcoco_reader(settings: ConfigDict) -> RefCocoReader:
    """That of the official layout, unless the source has only a repackaged copy."""
    official = FAMILY[settings.dataset](settings)
    if not (settings.source and local_path(settings.source).is_dir()):
        return official  # which says so when it is asked for anything
    readers = (official, *(kind(settings) for kind in (MdetrReader, JxuReader, LmmsReader)))
    return next((reader for reader in readers if reader.is_present()), official)
