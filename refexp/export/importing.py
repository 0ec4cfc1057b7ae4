"""`refexp import` and `refexp.import_run`."""

import dataclasses
from pathlib import Path
from typing import Any, cast

from ml_collections import ConfigDict

from refexp import files, weights
from refexp.checkpoints import Progress
from refexp.config import complete
from refexp.export import authors, formats
from refexp.run import Run
from refexp.training.step import make_state
from refexp_core.errors import InputError, local_path


def import_run(
    checkpoint: str | Path,
    workdir: str | Path,
    *,
    vocabulary: str | Path = "",
    pool_length: int | None = None,
) -> dict[str, Any]:
    """Makes a new run from PyTorch's weights, and returns what `refexp import` prints.

    Args:
        checkpoint: The best.pth of MGA-Net's authors, or a state dict of an exported module.
        workdir: The folder to make.
        vocabulary: The authors' vocab.json, or the vocabulary.json in the module's export. By
            default it is looked for beside the checkpoint.
        pool_length: MGA-Net's `model.pool_length`, if not 55 or the export's.
    """
    file = local_path(checkpoint)
    if not file.is_file():
        raise InputError(f"{file} is not a file; name a best.pth or a model.pt")
    words = local_path(vocabulary) if vocabulary else None

    with files.new_folder(workdir) as folder:
        content = _read(file)
        authors.refuse_sgmn(content, file)
        if authors.STATE in content:
            words = words or file.with_name(authors.VOCABULARY)
            run, variables = authors.from_checkpoint(content, file, words, folder)
        else:
            run = _run_like_export(words, file, folder)
            variables = weights.from_tensors(content, run.variable_shapes(), file)
        if weights.is_export(file.parent):
            weights.check_files(file.parent, file.name)
        if pool_length is not None:
            run.config = _with_pool_length(run.config, pool_length)
        run.save()
        optimizer = make_state(run.config.train, variables).stored_optimizer()
        run.checkpoints.save(Progress(), variables, optimizer, keep=1)

    return {
        "workdir": str(local_path(workdir).absolute()),
        "model": run.config.model.to_dict(),
        "words": len(run.preprocessor.words),
        "features": run.config.data.features,
    }


def _read(file: Path) -> dict[str, Any]:
    if file.suffix == ".safetensors":
        return weights.read_safetensors(file)
    return cast(Any, formats.load("torch")).read(file)


def _run_like_export(vocabulary: Path | None, file: Path, folder: Path) -> Run:
    export = (vocabulary or file).parent
    if not weights.is_export(export) or (vocabulary and vocabulary.name != "vocabulary.json"):
        raise InputError(
            f"{file} holds weights alone, without the 'opt' and {authors.STATE!r} of a best.pth; "
            "put it into the export that it came from, or give --vocabulary=EXPORT/vocabulary.json"
        )
    return dataclasses.replace(Run.open(export.absolute()), folder=folder)


def _with_pool_length(config: ConfigDict, pool_length: int) -> ConfigDict:
    if "pool_length" not in config.model:
        raise InputError(f"pool_length is MGA-Net's, but the model is {config.model.name}")
    return complete(config.to_dict() | {"model.pool_length": pool_length})
