"""From files of scene graphs to a dataset: count, draw, balance, write."""

import logging
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import IO, Any

from data_pipelines.generator import balancing
from data_pipelines.generator.facts import Facts
from data_pipelines.generator.images import Drawn, ImageWork
from data_pipelines.generator.lists import Lists, load_lists
from data_pipelines.generator.sampling import Frequencies
from data_pipelines.generator.settings import GeneratorSettings
from data_pipelines.generator.statistics import Statistics
from data_pipelines.generator.workers import core_count, ordered_map
from data_pipelines.generator.writing import dataset_writer
from data_pipelines.progress import progress_bar
from data_pipelines.scene_graphs import read_scene_graphs
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)

# Hard expressions are rare among the draws, so balancing needs many to choose from.
_DRAWS_PER_EXPRESSION = 10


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
    frequencies = _survey(files, lists, statistics)
    work = ImageWork(lists, frequencies, settings.seed, _DRAWS_PER_EXPRESSION * settings.per_image)

    # Balancing must see every candidate before it keeps any; they wait on disk, not in memory.
    with tempfile.TemporaryFile(dir=folder) as spool:
        fruitful = _draw(files, work, workers, spool, statistics)
        wanted = balancing.quotas(statistics.supply, settings.per_image * fruitful)

        def kept() -> Iterator[tuple[Drawn, list[int]]]:
            lottery = balancing.Lottery(statistics.supply, wanted, Random(f"{settings.seed}/keep"))
            spool.seek(0)
            for _ in range(fruitful):
                drawn = pickle.load(spool)
                if numbers := [i for i, cell in enumerate(drawn.cells) if lottery.keeps(cell)]:
                    yield drawn, numbers

        images = sum(1 for _ in kept())
        if images <= len(shares):
            logger.warning("too few images have expressions to give each split one: %d", images)
        splits = balancing.deal_splits(images, shares, Random(f"{settings.seed}/split"))
        with (
            dataset_writer(folder, ["train", *shares]) as write,
            progress_bar("writing", images, "image") as bar,
        ):
            for split, image in zip(splits, ordered_map(work.write, kept(), workers), strict=True):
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


def _survey(files: Sequence[Path], lists: Lists, statistics: Statistics) -> Frequencies:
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
            statistics.notes.update(facts.notes, empty_scenes=int(not graph.boxes))
    statistics.scenes = len(origins)
    return frequencies


def _draw(
    files: Sequence[Path], work: ImageWork, workers: int, spool: IO[bytes], statistics: Statistics
) -> int:
    """Puts every image's candidates into `spool`, and returns how many images have any."""
    graphs = (graph for path in files for graph in read_scene_graphs(path) if graph.boxes)
    fruitful = 0
    total = statistics.scenes - statistics.notes["empty_scenes"]
    with progress_bar("sampling", total, "image") as bar:
        for drawn in ordered_map(work.draw, graphs, workers):
            if drawn.cells:
                pickle.dump(drawn, spool)
                statistics.supply.update(drawn.cells)
                fruitful += 1
            bar.update()
    statistics.notes["scenes_without_unique_referent"] = total - fruitful
    if not fruitful:
        raise InputError(
            f"no expression could be made: {statistics.scenes - total} scenes are empty, "
            f"and in the other {total} no object could be described uniquely"
        )
    return fruitful
