"""A config's data: `refexp.dataset` for a loop of one's own, and the same batches for ours."""

import contextlib
import dataclasses
import functools
import itertools
import logging
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
from ml_collections import ConfigDict

from data_pipelines.examples import NoExamples, Selection, Selector
from data_pipelines.features import open_encoder
from data_pipelines.prepare import Split
from data_pipelines.readers import Reader, open_reader
from refexp import graphs, registry
from refexp.config import mixed_datasets
from refexp.config_files import load_config
from refexp.devices import Devices, prefetch
from refexp.run import Run
from refexp_core.batch import Batch
from refexp_core.batching.batcher import Preprocessor
from refexp_core.batching.examples import Examples
from refexp_core.batching.plans import EvaluationPlan, Plan, TrainingPlan
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.scene import Scene
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import LabelVocabulary, Vocabulary

if TYPE_CHECKING:
    import tensorflow as tf
    import tensorflow_datasets as tfds

logger = logging.getLogger(__name__)


def dataset(config: ConfigDict | str, split: str) -> "tf.data.Dataset":
    """The split as a `tf.data.Dataset` of `Batch`, prepared first if need be.

    The training split never ends, and its batch n is that of step n in `refexp.train`, apart
    from the steps on mixed-in datasets. Any other split is one pass. Where JAX runs on several
    hosts, each gets its own shard of every batch.
    """
    from data_pipelines import pipeline  # imports TensorFlow

    data, hosts = Data.for_new_run(config), jax.process_count()
    training = data.training()
    run = data.new_run(training)
    if split == data.training_split:
        plan: Plan = training_plan(run, training, hosts)
    else:
        plan = EvaluationPlan(run.batcher(data.evaluation(split).examples), hosts)
    return pipeline.batches(plan, 0, hosts, jax.process_index())


def build_model(config: ConfigDict | str) -> Model:
    """The config's model, with the vocabulary that `dataset` uses."""
    data = Data.for_new_run(config)
    return data.new_run(data.training()).model


def builder(config: ConfigDict | str, split: str) -> "tfds.core.DatasetBuilder":
    """The TFDS builder of a split's annotations, with one record for each image."""
    from data_pipelines.records import open_builder  # imports TensorFlow

    return open_builder(Split(open_reader(load_config(config).data), split).records)


def prepare(config: ConfigDict) -> dict[str, dict[str, Any]]:
    """Prepares every split that the source has, and returns what `refexp prepare` prints."""
    data, counts = Data.for_new_run(config), {}
    for name in data.reader.splits():
        split = Split(data.reader, name)
        counts[name] = split.counts()
        selector = data.selector(training=name == data.training_split)
        with contextlib.suppress(NoExamples):  # only training or evaluating on it is a mistake
            examples = selector.of_split(split).examples
            if data.phraser.follows_graphs:
                counts[name]["unstructured_share"] = examples.unstructured / len(examples)
    return counts


class Data:
    """A config's dataset, as its model gets it. `phraser` is a run's, if there is one."""

    def __init__(self, config: ConfigDict, phraser: Phraser | None = None) -> None:
        self.config, self._model = config, registry.make_model(config.model)
        if phraser is None:
            given = graphs.read_graphs(config.text.graphs) if config.text.graphs else ()
            phraser = Phraser(config.model.phrasing, given, self._model.rules)
        self.phraser = phraser

    @classmethod
    def for_new_run(cls, config: ConfigDict | str) -> "Data":
        """As `train` would read it."""
        data = cls(load_config(config))
        if data.parent:
            data.parent.pass_on_normalization(data.config)
        return data

    @functools.cached_property
    def reader(self) -> Reader:
        return open_reader(self.config.data)

    @functools.cached_property
    def parent(self) -> Run | None:
        """The run that `train.init_from` names."""
        return Run.open(self.config.train.init_from) if self.config.train.init_from else None

    @property
    def training_split(self) -> str:
        return self.config.train.split or self.reader.default_splits[0]

    @property
    def validation_split(self) -> str:
        return self.config.train.validation_split or self.reader.default_splits[1]

    def selector(self, *, training: bool) -> Selector:
        recipe = self.config.train
        limits = (recipe.most_objects, recipe.most_words, recipe.one_referent)
        settings = (recipe.augment, *limits) if training else ()
        return Selector(self._model, self.phraser, *settings)

    def training(self, scenes: Sequence[Scene] | None = None) -> Selection:
        """Of the training split, or of scenes in memory."""
        recipe = self.config.train
        if recipe.mix_labels and not self._model.learns_without_pictures:
            raise InputError(f"train.mix_labels is set, but {self.config.model.name} cannot use it")
        selection = self._select(self.selector(training=True), "", scenes)
        selection.mixed = [
            *(self._mixed(*entry) for entry in mixed_datasets(recipe.mix)),
            *(self._without_pictures(*entry) for entry in mixed_datasets(recipe.mix_labels)),
        ]
        return selection

    def _mixed(self, dataset: str, folder: str, pictures: bool = True) -> Selection:
        settings = self.config.data.copy_and_resolve_references()
        settings.update(dataset=dataset, source=folder, images="", detections="")
        if not pictures:
            settings.update(features="labels", boxes="given")
        # Another copy of the dataset must not bring back what `train.split` holds out.
        same = dataset == self.config.data.dataset
        settings.split_by = settings.split_by if same else ""
        reader = open_reader(settings)
        selector = dataclasses.replace(self.selector(training=True), without_pictures=not pictures)
        split = self.training_split if same else reader.default_splits[0]
        return selector.of_split(Split(reader, split))

    def _without_pictures(self, dataset: str, folder: str) -> Selection:
        selection = self._mixed(dataset, folder, pictures=False)
        examples = selection.examples
        table = open_encoder(self.config.data).describe_classes(examples.label_names)
        examples.rows, examples.features = (
            examples.labels.values[examples.labels.starts],  # each object's class
            table.__getitem__,
        )
        return selection

    def evaluation(self, split: str = "", scenes: Sequence[Scene] | None = None) -> Selection:
        """Of a split, by default the validation split, or of scenes in memory."""
        return self._select(self.selector(training=False), split, scenes)

    def _select(self, selector: Selector, split: str, scenes: Sequence[Scene] | None) -> Selection:
        if scenes is not None:
            return selector.of_scenes(scenes, open_encoder(self.config.data))
        usual = self.validation_split if selector.augment is None else self.training_split
        return selector.of_split(Split(self.reader, split or usual))

    def new_run(self, training: Selection, folder: Path = Path()) -> Run:
        """A run that knows its parent's words and labels, then the examples'. It is not saved.

        Of the model's rules it keeps those that it learns, and other splits are then read so too.
        """
        examples, inherited = training.examples, self.parent and self.parent.preprocessor
        every, counts = [examples, *(each.examples for each in training.mixed)], Counter[str]()
        for each in every:
            counts.update(dict(zip(each.words, each.word_counts.tolist(), strict=True)))
        words = (inherited.words if inherited else Vocabulary()).grown(
            counts, self.config.text.min_count
        )
        labels = None
        if examples.features is None:
            labels = (inherited and inherited.labels) or LabelVocabulary()
            labels = labels.grown(Counter(name for each in every for name in each.label_names))
        embeddings = examples.phrase_embeddings
        sizes = (
            len(labels) if labels else feature_size(examples),
            0 if embeddings is None else embeddings.shape[1],
        )
        rules = set(inherited.phraser.rules if inherited else ()).union(
            *(x.executed for x in every)
        )
        self.phraser = self.phraser.keeping(rules)
        preprocessor = Preprocessor(self.phraser, words, labels, *sizes)
        code = registry.users_code(self.config)
        return Run(folder, self.config, preprocessor, code, training.fingerprint())


def feature_size(examples: Examples) -> int:
    assert examples.features is not None
    return examples.features(examples.rows[:1]).shape[1]


def training_plan(run: Run, training: Selection, devices: int) -> TrainingPlan:
    recipe, examples, images = run.config.train, training.examples, 0
    if run.model.reads_embeddings and examples.phrase_embeddings is None:  # no pictures
        narrow = dataclasses.replace(run.preprocessor, feature_size=feature_size(examples))
        run, images = dataclasses.replace(run, preprocessor=narrow), recipe.images_without_pictures
    return TrainingPlan(
        run.batcher(examples),
        devices,
        seed=run.config.seed,
        images=images or recipe.images_per_batch,
        group_size=recipe.expressions_per_image,
        pairs=recipe.pairs_per_batch,
        padding=recipe.padding,
    )


def in_turns(
    plans: Sequence[Plan], devices: Devices, in_memory: bool, first_step: int
) -> Generator[Batch, None, None]:
    """`on_devices` for several datasets, of which step n takes the one at `n % len(plans)`."""
    with contextlib.ExitStack() as stack:
        streams = []
        for step in range(first_step, first_step + len(plans)):
            own_step, turn = divmod(step, len(plans))
            stream = on_devices(plans[turn], devices, in_memory, own_step)
            streams.append(stack.enter_context(contextlib.closing(stream)))
        yield from map(next, itertools.cycle(streams))


def on_devices(
    plan: Plan, devices: Devices, in_memory: bool, first_step: int = 0
) -> Generator[Batch, None, None]:
    """Each step's batches, ready on the devices. Scenes in memory do without TensorFlow."""
    hosts, host = jax.process_count(), jax.process_index()
    own = plan.shards // hosts
    if in_memory:
        steps = itertools.islice(itertools.count(), first_step, plan.steps)
        batches = (
            plan.batch((step * hosts + host) * own + i) for step in steps for i in range(own)
        )
    else:
        from data_pipelines import pipeline

        batches = pipeline.batches(plan, first_step, hosts, host).as_numpy_iterator()
    return prefetch(map(devices.distribute, zip(*[batches] * own, strict=False)))
