"""Turns files of scene graphs into a dataset: it counts, samples, balances and writes."""

import logging
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import IO, Any, NamedTuple

from data_pipelines.files import progress_bar
from data_pipelines.generator.layouts import LAYOUTS
from data_pipelines.generator.lists import Lists, load_lists
from data_pipelines.generator.matching import Facts, run_program
from data_pipelines.generator.sampling import (
    Cell,
    Frequencies,
    QuotaSampler,
    Sampler,
    assign_splits,
    quotas,
)
from data_pipelines.generator.wording import put_into_words
from data_pipelines.generator.writing import (
    ImageExpressions,
    Statistics,
    dataset_writer,
    json_member,
)
from data_pipelines.scene_graphs import SceneGraph, read_scene_graphs
from data_pipelines.workers import core_count, ordered_map
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)

MOST_PER_IMAGE = 1000
# Hard expressions are rare among the draws, so balancing needs many to choose from.
_DRAWS_PER_EXPRESSION = 10


@dataclass(frozen=True)
class GeneratorSettings:
    """What to generate.

    Attributes:
        per_image: The number of expressions to aim for, on average over the images.
        val_share: The share of the images that go to val.
        test_share: The same for test.
        lists: A TOML file whose lists replace the bundled ones of the same names.
        workers: The number of processes, or 0 for one per core. It does not change the output.
    """

    seed: int = 0
    per_image: int = 10
    val_share: float = 0.05
    test_share: float = 0.05
    lists: str = ""
    workers: int = 0

    def __post_init__(self) -> None:
        for field, valid, expected in (
            ("per_image", 1 <= self.per_image <= MOST_PER_IMAGE, f"from 1 to {MOST_PER_IMAGE}"),
            ("val_share", 0 <= self.val_share < 1, "at least 0 and below 1"),
            ("test_share", 0 <= self.test_share < 1 - self.val_share, "from 0 to below 1 - val"),
            ("workers", self.workers >= 0, "0 or more"),
        ):
            if not valid:
                raise InputError(f"{field} must be {expected}, not {getattr(self, field)}")


class ImageCandidates(NamedTuple):
    """An image's candidates. Balancing needs only their cells, so the rest stays pickled."""

    cells: list[Cell]
    pickled: bytes


@dataclass(frozen=True)
class ImageSteps:
    """The steps that run in parallel. Each image has its own seed, so order does not matter."""

    lists: Lists
    frequencies: Frequencies
    seed: int
    draws: int

    def draw(self, graph: SceneGraph) -> ImageCandidates:
        rng = Random(f"{self.seed}/draw/{graph.id}")
        sampler = Sampler(Facts(graph, self.lists), self.lists, self.frequencies, rng)
        candidates = sampler.candidates(self.draws)
        cells = [(len(each.pattern.nodes), each.difficulty) for each in candidates]
        return ImageCandidates(cells, pickle.dumps((graph, candidates)))

    def spell_out(self, job: tuple[ImageCandidates, list[int]]) -> ImageExpressions:
        """Puts the candidates with the given indices into words and programs."""
        drawn, kept = job
        graph, candidates = pickle.loads(drawn.pickled)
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
        cells = [drawn.cells[i] for i in kept]
        return ImageExpressions(graph.scene(), entries, cells, layouts, words)


def generate(sources: Sequence[Path], folder: Path, settings: GeneratorSettings) -> dict[str, Any]:
    """Writes a dataset into the empty `folder`, and returns its statistics.

    Args:
        sources: Files of scene graphs, or folders that hold `*sceneGraphs.json`.
    """
    files = [file for source in sources for file in _files_of(source)]
    lists, workers = load_lists(settings.lists), settings.workers or core_count()
    shares = {"val": settings.val_share, "test": settings.test_share}
    shares = {split: share for split, share in shares.items() if share}
    statistics = Statistics(["train", *shares])
    frequencies = _check_and_count(files, lists, statistics)
    draws = _DRAWS_PER_EXPRESSION * settings.per_image
    steps = ImageSteps(lists, frequencies, settings.seed, draws)

    # Balancing must see every candidate before it keeps any; they wait on disk, not in memory.
    with tempfile.TemporaryFile(dir=folder) as spool:
        usable_images = _draw_candidates(files, steps, workers, spool, statistics)
        wanted = quotas(statistics.supply, settings.per_image * usable_images)

        def kept() -> Iterator[tuple[ImageCandidates, list[int]]]:
            sampler = QuotaSampler(statistics.supply, wanted, Random(f"{settings.seed}/keep"))
            spool.seek(0)
            for _ in range(usable_images):
                drawn = pickle.load(spool)
                if numbers := [i for i, cell in enumerate(drawn.cells) if sampler.keeps(cell)]:
                    yield drawn, numbers

        images = sum(1 for _ in kept())
        if images <= len(shares):
            logger.warning("too few images have expressions to give each split one: %d", images)
        splits = assign_splits(images, shares, Random(f"{settings.seed}/split"))
        with (
            dataset_writer(folder, ["train", *shares]) as write,
            progress_bar("writing", images, "image") as bar,
        ):
            results = ordered_map(steps.spell_out, kept(), workers)
            for split, image in zip(splits, results, strict=True):
                write(split, image.scene, image.entries)
                statistics.add(split, image)
                bar.update()
    return statistics.to_json()


def _files_of(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    files = sorted(source.glob("[!.]*sceneGraphs.json"))
    if not files:
        raise InputError(f"the folder {source} has no file named like train_sceneGraphs.json")
    return files


def _check_and_count(files: Sequence[Path], lists: Lists, statistics: Statistics) -> Frequencies:
    """Checks all the input before any work, and counts its classes and relations."""
    frequencies = Frequencies(Counter(), Counter())
    origins: dict[str, Path] = {}
    for path in files:
        for graph in read_scene_graphs(path):
            if graph.id in origins:
                raise InputError(f"image {graph.id} is in {origins[graph.id]} and again in {path}")
            origins[graph.id] = path
            facts = Facts(graph, lists)
            frequencies.add(facts)
            statistics.left_out.update(facts.left_out, empty_scenes=int(not graph.boxes))
    statistics.scenes = len(origins)
    return frequencies


def _draw_candidates(
    files: Sequence[Path], steps: ImageSteps, workers: int, spool: IO[bytes], statistics: Statistics
) -> int:
    """Puts every image's candidates into `spool`, and returns how many images have any."""
    graphs = (graph for path in files for graph in read_scene_graphs(path) if graph.boxes)
    usable_images = 0
    total = statistics.scenes - statistics.left_out["empty_scenes"]
    with progress_bar("sampling", total, "image") as bar:
        for drawn in ordered_map(steps.draw, graphs, workers):
            if drawn.cells:
                pickle.dump(drawn, spool)
                statistics.supply.update(drawn.cells)
                usable_images += 1
            bar.update()
    statistics.left_out["scenes_without_unique_referent"] = total - usable_images
    if not usable_images:
        raise InputError(
            f"no expression could be made: {statistics.scenes - total} scenes are empty, "
            f"and in the other {total} no object could be described uniquely"
        )
    return usable_images
