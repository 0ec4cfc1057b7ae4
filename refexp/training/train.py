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

from data_pipelines.examples import Selection, describe
from refexp import hosts, registry
from refexp.checkpoints import Checkpoints, Progress
from refexp.config_files import load_config
from refexp.data import Data, training_plan
from refexp.devices import Devices, keep_compiled_code
from refexp.evaluation.evaluator import Evaluator
from refexp.run import Run
from refexp.training import resume, start
from refexp.training.glove import check_glove
from refexp.training.loop import Trainer
from refexp.training.step import make_state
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
    config = load_config(config)
    registry.make_model(config.model)  # refuses bad fields before any writing
    folder, trace = local_path(workdir).absolute(), local_path(profile) if profile else None
    keep_compiled_code(config.data.cache_dir)

    hosts.require_same(resume.lasting_fields(config), "the hosts were given different configs")
    with contextlib.ExitStack() as stack:
        with hosts.together():
            if hosts.is_leader():
                stack.enter_context(_exclusive(folder, config))
        with hosts.together():
            trainer = _set_up(folder, config, scenes, validation_scenes)
        hosts.require_same(trainer.progress, f"all hosts must share that folder: {folder}")
        data = trainer.run.training_data["annotations"]
        hosts.require_same(data, "the hosts were given different training data")
        if trainer.evaluator:
            trainer.review_best(trainer.evaluator.selection.facts["digest"])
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
        "features": config.data.features,
    }


@contextlib.contextmanager
def _exclusive(folder: Path, config: ConfigDict) -> Iterator[None]:
    """Keeps other trainers out of the folder, and other people's files safe from this one."""
    taken = ["run.json", "config.json", "vocabulary.json", "metrics.jsonl", "checkpoints"]
    taken += ["tensorboard"] + ["graphs.jsonl"] * bool(config.text.graphs)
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
    folder: Path, config: ConfigDict, scenes: Sequence[Scene] | None, validation: Sequence[Scene]
) -> Trainer:
    """Reads and checks everything, and writes nothing into the folder."""
    # A run that never got to a checkpoint loses nothing by starting afresh.
    old = Run.open(folder) if Checkpoints(folder).steps() else None
    data = Data(config, old.preprocessor.phraser if old else None)
    if old:
        resume.match_config(old, config)
    elif data.parent:
        data.parent.pass_on_normalization(config)
        start.check_fits(data.parent, config)
    else:
        check_glove(config)
    if scenes is None and data.training_split == data.validation_split:
        logger.warning(
            f"training and validating on {data.training_split}: its accuracy is not held out"
        )
    training = data.training(scenes)
    _describe(training, data)
    if old:
        resume.check_same_data(old, config, training)
    run = old or data.new_run(training, folder)
    held_out = None if scenes is None else validation
    validating = data.evaluation(scenes=held_out) if scenes is None or validation else None
    trainer = _trainer(run, config, training, None if old else data.parent)
    if validating:
        trainer.evaluator = _validator(trainer, validating)
    elif trainer.progress.best_step not in run.checkpoints.steps():
        trainer.progress = dataclasses.replace(trainer.progress, best_step=None, best_score=None)
    run.config = config
    return trainer


def _describe(training: Selection, data: Data) -> None:
    facts, examples = training.facts, training.examples
    logger.info(
        f"training on {facts['expressions']:,} expressions in {facts['images']:,} images; "
        f"left out: {describe(facts['left_out'])}"
    )
    if added := len(examples) - facts["expressions"]:
        logger.info(f"train.augment adds {added:,} expressions")
    for other in training.mixed:
        logger.info(f"and in turn on {len(other.examples):,} expressions of another dataset")
    if data.phraser.graphs:
        logger.info(
            f"text.graphs gives the graphs of {facts['given_graphs']:,} training expressions"
        )
    if data.phraser.follows_graphs:
        count, share = examples.unstructured, examples.unstructured / len(examples)
        logger.info(f"the parser could not structure {count:,} expressions ({share:.2%})")


def _trainer(run: Run, config: ConfigDict, training: Selection, parent: Run | None) -> Trainer:
    """A trainer at the run's latest checkpoint, or at its start."""
    devices, recipe, checkpoints = Devices(), config.train, run.checkpoints
    shards = devices.count * recipe.micro_batches
    plan, *mixed = (training_plan(run, each, shards) for each in (training, *training.mixed))
    order = plan.order
    total, planned = (
        each.steps or math.ceil(each.epochs * order.steps_per_epoch * (1 + len(mixed)))
        for each in (recipe, run.config.train)
    )
    if total < planned:
        raise InputError(
            f"{run.folder} was started for {planned} steps, but train.steps and train.epochs "
            f"now give {total}; they may only grow"
        )
    if (images := order.groups_per_epoch / order.steps_per_epoch) < 0.95 * order.groups_per_step:
        logger.info(f"train.pairs_per_batch cuts the batches to {images:.1f} images on average")
    if checkpoints.steps():
        step = checkpoints.find("latest")
        state = make_state(recipe, run.variables(step), checkpoints.restore(step, "optimizer"))
        progress = checkpoints.progress(step)
        logger.info(f"resuming at step {step}" if step < total else "training is complete already")
    else:
        state, progress = (
            make_state(recipe, start.first_weights(run, plan.batch(0), parent)),
            Progress(),
        )
    return Trainer(run, plan, training.in_memory, None, devices, state, progress, total, mixed)


def _validator(trainer: Trainer, selection: Selection) -> Evaluator:
    evaluator = Evaluator(trainer.run, selection, trainer.devices)
    facts, unknown = selection.facts, evaluator.count_unknown()
    if not facts["with_target"]:
        raise InputError("there is no expression to validate on: no question names an object")
    logger.info(
        f"validating on {facts['expressions']:,} expressions; "
        f"left out: {describe(facts['left_out'])}; "
        + ", ".join(f"{number:,} {name.replace('_', ' ')}" for name, number in unknown.items())
    )
    return evaluator
