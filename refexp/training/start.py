"""A new run: its vocabularies and its first weights."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from refexp import graphs
from refexp.run import Run
from refexp.settings import Settings
from refexp.training.resume import fingerprint
from refexp_core.batch import Batch
from refexp_core.batching.encoder import Encoder, read
from refexp_core.model import Model
from refexp_core.scene import Scene
from refexp_core.text.reader import Reader
from refexp_core.text.vocabulary import Vocabulary


def new_run(folder: Path, settings: Settings, scenes: Sequence[Scene]) -> Run:
    """A run whose words and labels are those of the training scenes. Nothing is written yet."""
    given = graphs.read_graphs(settings.text.graphs) if settings.text.graphs else ()
    reader = Reader(settings.model["phrasing"], given)
    counts: Counter[str] = Counter()
    for scene in scenes:
        for expression in scene.expressions:
            counts.update(set(itertools.chain(*read(reader, expression).phrases)))
    words, labels = Vocabulary().grown(counts, settings.text.min_count), None
    if settings.data.features == "labels":
        names = (name for scene in scenes for name in itertools.chain(*scene.labels))
        labels = Vocabulary().grown(Counter(names))
    encoder = Encoder(reader, words, labels)
    return Run(folder, settings, encoder, encoder.feature_size(scenes[0]), fingerprint(scenes))


def initial_variables(model: Model, batch: Batch, seed: int) -> dict[str, Any]:
    # Under jit the forward pass is dead code. The rest runs once, so it is not worth optimising.
    initialise = jax.jit(model.init, compiler_options={"xla_backend_optimization_level": 0})
    return jax.device_get(dict(initialise(jax.random.key(seed), batch)))
