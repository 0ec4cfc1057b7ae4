"""The work on one image, which depends on the seed and that image but on no other's turn."""

import dataclasses
import pickle
from random import Random
from typing import NamedTuple

from data_pipelines.generator.balancing import Cell
from data_pipelines.generator.facts import Facts
from data_pipelines.generator.layouts import LAYOUTS
from data_pipelines.generator.lists import Lists
from data_pipelines.generator.programs import run_program
from data_pipelines.generator.sampling import Frequencies, Sampler
from data_pipelines.generator.templates import put_into_words
from data_pipelines.generator.writing import json_member
from data_pipelines.scene_graphs import SceneGraph
from refexp_core.scene import Scene


class Drawn(NamedTuple):
    """An image's candidates. Balancing needs only their cells, so the rest stays packed."""

    cells: list[Cell]
    packed: bytes


class Written(NamedTuple):
    """An image's expressions as entries of a JSON object, and what the statistics count of each."""

    scene: Scene
    entries: list[str]
    cells: list[Cell]
    layouts: list[str]
    words: int


@dataclasses.dataclass(frozen=True)
class ImageWork:
    lists: Lists
    frequencies: Frequencies
    seed: int
    draws: int

    def draw(self, graph: SceneGraph) -> Drawn:
        rng = Random(f"{self.seed}/draw/{graph.id}")
        sampler = Sampler(Facts(graph, self.lists), self.lists, self.frequencies, rng)
        candidates = sampler.candidates(self.draws)
        cells = [(len(each.pattern.nodes), each.difficulty) for each in candidates]
        return Drawn(cells, pickle.dumps((graph, candidates)))

    def write(self, job: tuple[Drawn, list[int]]) -> Written:
        """Spells out the candidates with the given numbers."""
        drawn, kept = job
        graph, candidates = pickle.loads(drawn.packed)
        facts, rng = Facts(graph, self.lists), Random(f"{self.seed}/write/{graph.id}")
        entries, layouts, words = [], [], 0
        for number, (pattern, referent, difficulty) in enumerate(candidates[i] for i in kept):
            text, language_graph = put_into_words(pattern, self.lists, rng)
            layouts.append(LAYOUTS[pattern.layout].kind)
            words += len(text.split())
            entry = {
                "image_id": graph.id,
                "expression": text,
                "bbox": graph.boxes[referent],
                "target_index": referent,
                "referent_id": graph.object_ids[referent],
                "num_nodes": len(pattern.nodes),
                "difficulty": difficulty,
                "layout": layouts[-1],
                "graph": language_graph.to_json(),
                "program": run_program(facts, pattern),
            }
            entries.append(json_member(f"{graph.id}-{number}", entry))
        return Written(graph.scene(), entries, [drawn.cells[i] for i in kept], layouts, words)
