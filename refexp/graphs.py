"""Files of language graphs: one JSON graph a line, as `refexp parse` prints them."""

import json
from collections.abc import Iterable
from pathlib import Path

from refexp import files
from refexp_core.errors import InputError, local_path
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.phrasing import key_of


def read_graphs(path: str | Path) -> list[LanguageGraph]:
    graphs: dict[str, LanguageGraph] = {}
    for number, line in enumerate(files.read_lines(local_path(path)), start=1):
        if not line.strip():
            continue
        try:
            graph = LanguageGraph.from_json(json.loads(line))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {number}: invalid JSON at column {error.colno}; "
                "each line must hold one whole graph as JSON"
            ) from None
        except (ValueError, InputError) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if graphs.setdefault(key_of(" ".join(graph.tokens)), graph) != graph:
            raise InputError(
                f"{path}, line {number}: an earlier line gives this sentence another graph"
            )
    return list(graphs.values())


def write_graphs(path: Path, graphs: Iterable[LanguageGraph]) -> None:
    files.write_text(path, "".join(json.dumps(graph.to_json()) + "\n" for graph in graphs))
