"""The subcommands that move weights to and from other frameworks."""

from typing import Any

import refexp
from refexp.cli.command import Flag, UsageError


def export_run(**flags: Any) -> dict[str, Any]:
    """Write a run's model for another framework, or to share it.

    The result is run in that framework, and kept only if it gives JAX's scores.

    Example:
      refexp export --workdir=runs/first --format=torch --output=exports/first
    """
    return refexp.export_run(**flags)


def import_run(pool_length: str = "", **flags: Any) -> dict[str, Any]:
    """Make a run from PyTorch's weights.

    Example:
      refexp import --checkpoint=best.pth --vocabulary=vocab.json --workdir=runs/authors
    """
    if pool_length and not pool_length.isdecimal():
        raise UsageError(f"--pool_length must be a whole number above 0, not {pool_length!r}")
    return refexp.import_run(**flags, pool_length=int(pool_length) if pool_length else None)


EXPORT_FLAGS = [
    Flag("format", "NAME", "safetensors, torch, onnx, stablehlo or saved_model.", required=True),
    Flag("output", "DIR", "A new folder.", required=True),
]
IMPORT_FLAGS = [
    Flag(
        "checkpoint",
        "FILE",
        "The best.pth of MGA-Net's authors, or a state dict of an exported PyTorch module.",
        required=True,
    ),
    Flag(
        "vocabulary",
        "FILE",
        "The authors' vocab.json, or the vocabulary.json in the module's export. By default it "
        "is looked for beside the checkpoint.",
    ),
    Flag("pool_length", "N", "What MGA-Net divides its word vectors' sum by; 55 by default."),
    Flag("workdir", "RUN", "A new folder.", required=True),
]
