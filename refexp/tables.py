"""The papers' tables, as far as they are about our models."""

from collections.abc import Mapping
from typing import NamedTuple


class Row(NamedTuple):
    label: str
    model: str
    fields: Mapping[str, str] = {}  # of the config's `model` section

    @property
    def folder(self) -> str:
        """The same in every table that has this row, so that it is trained once."""
        return "-".join([self.model, *(f"{name}={value}" for name, value in self.fields.items())])


class Table(NamedTuple):
    dataset: str
    rows: tuple[Row, ...]


_MGANET, _SGMN = Row("MGA-Net", "mganet"), Row("SGMN", "sgmn")
_LOGIC = Row("SGMN-Logic", "logic")
_BASELINES = (Row("CNN", "cnn"), Row("CNN+LSTM", "cnn_lstm"))
_FEWER_MODULES = tuple(
    Row(modules.replace(",", " + "), "mganet", {"modules": modules})
    for modules in ("att", "att,loc", "att,loc,rel_vis", "att,loc,rel_loc")
)
_PROPAGATION_STEPS = tuple(
    Row(f"T = {steps}", "mganet", {} if steps == 3 else {"steps": str(steps)})
    for steps in (0, 1, 3, 5)
)
_SGMN_ABLATIONS = (
    Row("without Transfer", "sgmn", {"transfer": "false"}),
    Row("without Norm", "sgmn", {"norm": "false"}),
    Row("max merge", "sgmn", {"merge": "max"}),
    Row("min merge", "sgmn", {"merge": "min"}),
)

TABLES = {
    "mganet_1": Table("clevr_ref", (_MGANET,)),
    "mganet_2": Table("clevr_ref", (*_FEWER_MODULES, Row("all four", "mganet"))),
    "mganet_3": Table("gqa", (_MGANET,)),
    "mganet_4": Table("clevr_cogent", (_MGANET,)),
    "mganet_5": Table("clevr_ref", _PROPAGATION_STEPS),
    "sgmn_1": Table("ref_reasoning", (*_BASELINES, _SGMN, _LOGIC)),
    "sgmn_2": Table("refcoco", (_SGMN,)),
    "sgmn_3": Table("ref_reasoning", (*_SGMN_ABLATIONS, _SGMN, _LOGIC)),
    "models": Table("shapes,small", (*_BASELINES, _MGANET, _SGMN, _LOGIC)),
}
