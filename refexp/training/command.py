"""`refexp train` and `refexp.train`."""

import contextlib
import dataclasses
import logging
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from data_pipelines import prepare
from refexp import examples, hosts, models
from refexp.checkpoints import Checkpoints, Progress
from refexp.configs.loading import load_config
from refexp.devices import Devices, keep_compiled_code
from refexp.evaluation.evaluator import Evaluator
from refexp.run import Run
from refexp.settings import Settings, TrainSettings
from refexp.training import inherit, resume, start
from refexp.training.loop import Trainer
from refexp.training.step import State, initial_state
from refexp_core.batching.batcher import TrainingBatches
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene

logger = logging.getLogger(__name__)


def train(
    config: ConfigDict | str,
    workdir: str | Path,
    *,
    scenes: Sequence[Scene] | None = None,
    validation_scenes: Sequence[Scene] = (),
    profile: str | Path = "",
) -> dict[str, Any]:
    """Trains a model, or goes on training it, and returns what `refexp train` prints.

    Args:
        config: A config, or the name of one.
        workdir: The run's folder.
        scenes: Training scenes in memory, in place of the config's dataset. No TensorFlow is
            needed then. They carry their features, or their labels if `data.features` says so.
        validation_scenes: Validation scenes to go with them.
        profile: A folder to write a profiler trace of ten steps to.
    """
    if isinstance(config, str):
        config = load_config(config, {})
    settings = Settings.from_dict(ConfigDict(config).to_dict())
    models.build_model(settings.model, vocabulary_size=1)  # refuses bad fields before any writing
    folder, trace = local_path(workdir).absolute(), local_path(profile) if profile else None
    keep_compiled_code(settings.data.cache_dir)

    hosts.require_same(resume.lasting_fields(settings), "the hosts were given different configs")
    with contextlib.ExitStack() as stack:
        with hosts.together():
            if hosts.is_leader():
                stack.enter_context(_exclusive(folder, settings))
        with hosts.together():
            trainer = _set_up(folder, settings, scenes, validation_scenes)
        hosts.require_same(trainer.progress, f"all hosts must share that folder: {folder}")
        data = trainer.run.training_data["annotations"]
        hosts.require_same(data, "the hosts were given different training data")
        if trainer.evaluator:
            trainer.review_best(resume.fingerprint(trainer.evaluator.scenes)["annotations"])
        with hosts.together():
            if hosts.is_leader():
                trainer.run.checkpoints.remove_leftovers()
                trainer.run.save()
        if trainer.progress.step < trainer.total_steps:
            trainer.train(trace if hosts.is_leader() else None)

    progress = trainer.progress
    return {
        "workdir": str(folder),
        "step": progress.step,
        "best_step": progress.best_step,
        "best_validation_score": progress.best_score,
        "features": settings.data.features,
    }


@contextlib.contextmanager
def _exclusive(folder: Path, settings: Settings) -> Iterator[None]:
    """Keeps other trainers out of the folder, and other people's files safe from this one."""
    taken = ["run.json", "config.json", "vocabulary.json", "metrics.jsonl", "checkpoints"]
    taken += ["tensorboard"] + ["graphs.jsonl"] * bool(settings.text.graphs)
    if (folder / ".lock").exists() and (folder / ".lock").stat().st_size:  # ours is empty
        taken.append(".lock")
    if not Run.exists(folder):
        for name in taken:
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder} holds {name} but no run.json that refexp can read; use a new workdir"
                )
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and not Run.exists(folder):  # refused before anything was written
            with contextlib.suppress(OSError):
                (folder / ".lock").unlink(missing_ok=True)
                folder.rmdir()


def _set_up(
    folder: Path, settings: Settings, scenes: Sequence[Scene] | None, validation: Sequence[Scene]
) -> Trainer:
    """Reads and checks everything, and writes nothing into the folder."""
    sets = models.build_model(settings.model, vocabulary_size=1).answers_with_sets
    # A run that never got to a checkpoint loses nothing by starting afresh.
    old = Run.open(folder) if Checkpoints(folder).steps() else None
    parent = None
    if old:
        resume.check_same_config(old, settings)
    elif settings.train.init_from:
        parent = Run.open(settings.train.init_from)
        inherit.check_fits(parent, settings)
    if scenes is None:
        scenes, validation = _load(settings)
    else:
        examples.check_in_memory(scenes)
        examples.check_in_memory(validation)
    scenes = _training_scenes(scenes, sets)
    if old:
        resume.check_same_data(old, settings, scenes)
    run = old or start.new_run(folder, settings, scenes, parent)
    trainer = _trainer(run, settings, scenes, parent)
    if validation:
        trainer.evaluator = _validator(trainer, validation)
    elif trainer.progress.best_step not in run.checkpoints.steps():
        trainer.progress = dataclasses.replace(trainer.progress, best_step=None, best_score=None)
    run.settings = settings
    return trainer


def _load(settings: Settings) -> tuple[list[Scene], list[Scene]]:
    training, validation = prepare.default_splits(settings.data)
    training = settings.train.split or training
    validation = settings.train.validation_split or validation
    if training == validation:
        logger.warning(f"training and validating on {training}: its accuracy is not held out")
    return prepare.load_split(settings.data, training), prepare.load_split(
        settings.data, validation
    )


def _training_scenes(scenes: Sequence[Scene], sets: bool) -> list[Scene]:
    selected, left_out = examples.select(scenes, sets=sets, training=True)
    count, reasons = sum(len(scene.expressions) for scene in selected), examples.describe(left_out)
    if not selected:
        raise InputError(f"there is no expression to train on; left out: {reasons}")
    logger.info(
        f"training on {count:,} expressions in {len(selected):,} images; left out: {reasons}"
    )
    return selected


def _trainer(run: Run, settings: Settings, scenes: Sequence[Scene], parent: Run | None) -> Trainer:
    """A trainer at the run's latest checkpoint, or at its start."""
    devices, recipe, checkpoints = Devices(), settings.train, run.checkpoints
    batches = training_batches(run, scenes, devices)
    total, planned = _total_steps(recipe, batches), _total_steps(run.settings.train, batches)
    if total < planned:
        raise InputError(
            f"{run.folder} was started for {planned} steps, but train.steps and train.epochs "
            f"now give {total}; they may only grow"
        )
    if checkpoints.steps():
        step = checkpoints.find("latest")
        state = State(run.variables(step), checkpoints.restore(step, "optimizer"))
        progress = checkpoints.progress(step)
        logger.info(f"resuming at step {step}" if step < total else "training is complete already")
    else:
        variables = start.first_weights(run, batches[0].batches[0], parent)
        state, progress = initial_state(variables), Progress()
    return Trainer(run, batches, None, devices, state, progress, total)


def training_batches(run: Run, scenes: Sequence[Scene], devices: Devices) -> TrainingBatches:
    recipe = run.settings.train
    return TrainingBatches(
        run.batcher(*devices.shares(recipe.micro_batches)),
        scenes,
        images=recipe.images_per_batch,
        group_size=recipe.expressions_per_image,
        seed=run.settings.seed,
        pairs=recipe.pairs_per_batch,
    )


def _total_steps(recipe: TrainSettings, batches: TrainingBatches) -> int:
    return recipe.steps or math.ceil(recipe.epochs * batches.steps_per_epoch)


def _validator(trainer: Trainer, scenes: Sequence[Scene]) -> Evaluator:
    evaluator = Evaluator(trainer.run, scenes, trainer.devices)
    count = sum(len(scene.expressions) for scene in evaluator.scenes)
    unknown = examples.count_unknown(evaluator.scenes, trainer.run.encoder)
    logger.info(
        f"validating on {count:,} expressions; left out: {examples.describe(evaluator.left_out)}; "
        + ", ".join(f"{number:,} {name.replace('_', ' ')}" for name, number in unknown.items())
    )
    return evaluator
