"""A new run: its vocabularies and its first weights."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
from tqdm import tqdm

from refexp import graphs
from refexp.run import Run
from refexp.settings import Settings
from refexp.training.glove import with_glove
from refexp.training.inherit import inherit
from refexp.training.resume import fingerprint
from refexp_core.batch import Batch
from refexp_core.batching.encoder import Encoder, read
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.scene import Scene
from refexp_core.text.reader import Reader, key_of
from refexp_core.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def new_run(
    folder: Path, settings: Settings, scenes: Sequence[Scene], parent: Run | None = None
) -> Run:
    """A run that knows its parent's words and labels, then the scenes'. Nothing is written yet."""
    given = graphs.read_graphs(settings.text.graphs) if settings.text.graphs else ()
    reader = Reader(settings.model["phrasing"], given)
    words = parent.encoder.words if parent else Vocabulary()
    words = words.grown(_count_words(reader, scenes), settings.text.min_count)
    labels = None
    if settings.data.features == "labels":
        names = (name for scene in scenes for name in itertools.chain(*scene.labels))
        labels = ((parent and parent.encoder.labels) or Vocabulary()).grown(Counter(names))
    encoder = Encoder(reader, words, labels)
    return Run(folder, settings, encoder, encoder.feature_size(scenes[0]), fingerprint(scenes))


def _count_words(reader: Reader, scenes: Sequence[Scene]) -> Counter[str]:
    """In how many expressions each word occurs."""
    expressions = [expression for scene in scenes for expression in scene.expressions]
    counts: Counter[str] = Counter()
    unstructured = 0
    for expression in tqdm(expressions, "reading expressions", leave=False, delay=2):
        reading = read(reader, expression)
        counts.update(set(itertools.chain(*reading.phrases)))
        unstructured += reading.unstructured
    if reader.graphs:
        given = sum(key_of(expression.text) in reader.graphs for expression in expressions)
        logger.info(f"text.graphs gives the graphs of {given:,} training expressions")
    if reader.follows_graphs:
        share = unstructured / len(expressions)
        logger.info(f"the parser could not structure {unstructured:,} expressions ({share:.2%})")
    return counts


def first_weights(run: Run, batch: Batch, parent: Run | None) -> dict[str, Any]:
    """Random, but for what the parent run and GloVe give."""
    variables = initial_variables(run.model, batch, run.settings.seed)
    if parent:
        variables = inherit(variables, run, parent)
    if run.settings.text.glove:
        layers = [layer for layer in variables["params"].values() if isinstance(layer, dict)]
        encoder = next((layer for layer in layers if "embedding" in layer), None)
        if encoder is None:
            raise InputError("text.glove is set, but this model has no word vectors")
        path, first = Path(run.settings.text.glove), len(parent.encoder.words) if parent else 0
        encoder["embedding"] = with_glove(encoder["embedding"], run.encoder.words, path, first)
    return variables


def initial_variables(model: Model, batch: Batch, seed: int) -> dict[str, Any]:
    # Under jit the forward pass is dead code. The rest runs once, so it is not worth optimising.
    initialise = jax.jit(model.init, compiler_options={"xla_backend_optimization_level": 0})
    return jax.device_get(dict(initialise(jax.random.key(seed), batch)))
