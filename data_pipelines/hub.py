"""Finding a pretrained model's files, in a folder or on Hugging Face."""

import functools
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub

from data_pipelines.files import first_line
from refexp_core.errors import InputError, local_path

WEIGHTS, CONFIG = "model.safetensors", "config.json"

logger = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def model_folder(name: str, files: Sequence[str], revision: str | None = None) -> Path:
    """The folder `name`, or else the one that holds these files of the model called `name`.

    A model that was downloaded before is used as it is, with no word to the network: prediction
    then works offline, and with the weights that training had. `revision` is a commit of the
    model's repository; without one, it is the main branch.
    """
    folder = local_path(name)
    if name and folder.is_dir():
        return folder
    if not _HUB_NAME.fullmatch(name):
        raise InputError(f"{name!r} is neither a folder nor a Hugging Face name like owner/model")
    try:
        paths = [huggingface_hub.try_to_load_from_cache(name, f, revision=revision) for f in files]
        if not all(isinstance(path, str) for path in paths):
            paths = _download(name, files, revision)
    except Exception as error:  # those of its HTTP client, which differs by version, come through
        cause = first_line(error.__cause__ or error)  # the outer one always blames the network
        raise InputError(
            f"{name} is no folder here, and downloading it from Hugging Face failed "
            f"({cause}); give a folder that holds its {', '.join(files)}"
        ) from error
    return Path(str(paths[0])).parent


def _download(name: str, files: Sequence[str], revision: str | None) -> list[Any]:
    """Says how much is to come. Hugging Face's client then draws a progress bar for each file."""
    download = functools.partial(huggingface_hub.hf_hub_download, name, revision=revision)
    planned: list[Any] = [download(file, dry_run=True) for file in files]
    size = sum(file.file_size or 0 for file in planned if file.will_download)
    # A warning is shown even where logging is not set up, as in a notebook.
    logger.warning("downloading %s from Hugging Face, once: %.0f MB", name, size / 1e6)
    return [download(file) for file in files]
