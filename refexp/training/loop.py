"""The training loop."""

import collections
import contextlib
import dataclasses
import functools
import logging
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from refexp import hosts
from refexp.checkpoints import Progress
from refexp.data import in_turns
from refexp.devices import Devices
from refexp.evaluation import metrics
from refexp.evaluation.evaluator import Evaluator
from refexp.hosts import agree_to_stop, deferred_interrupts
from refexp.run import Run
from refexp.training.log import MetricsLog, open_log, traced
from refexp.training.step import Clock, State, make_train_step
from refexp_core.batching.plans import TrainingPlan
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)
_STEPS_IN_FLIGHT = 2  # losses are read this late, so that the devices never wait for the host


@dataclasses.dataclass
class Trainer:
    """Takes `state` from `progress.step` to `total_steps`."""

    run: Run
    plan: TrainingPlan
    in_memory: bool
    evaluator: Evaluator | None
    devices: Devices
    state: State
    progress: Progress
    total_steps: int
    mixed: Sequence[TrainingPlan] = ()

    def train(self, profile: Path | None = None) -> None:
        recipe, seed = self.run.config.train, self.run.config.seed
        plans = [self.plan, *self.mixed]
        epoch = math.ceil(self.plan.order.steps_per_epoch * len(plans))
        validate_every = recipe.validate_every or epoch
        train_step = make_train_step(self.run.model, recipe, self.devices)
        self.state = self.devices.replicate(self.state)
        steps = range(self.progress.step, self.total_steps)
        inputs = in_turns(plans, self.devices, self.in_memory, steps.start)
        window = _Window(self.run)
        numbers = traced(range(steps.start + 1, steps.stop + 1), profile, self._wait)

        with (
            deferred_interrupts() as interrupted,
            contextlib.closing(open_log(self.run.folder, steps.start)) as log,
            contextlib.closing(numbers),
            contextlib.closing(inputs),
            self._progress_bar() as bar,
        ):
            for step in numbers:
                asked = time.perf_counter()
                batch = next(inputs)
                waited = time.perf_counter() - asked
                cuts = self.progress.rate_cuts if recipe.schedule == "plateau" else 0
                clock = Clock(step - 1, self.total_steps, recipe.learning_rate * 0.1**cuts, seed)
                self.state, loss, rate = train_step(self.state, batch, clock)
                self.progress = dataclasses.replace(self.progress, step=step)
                window.add(step, loss, waited)
                bar.update()

                validates = step == self.total_steps or step % validate_every == 0
                logs, saves = step % recipe.log_every == 0, step % recipe.checkpoint_every == 0
                # Hosts must stop at one step, and asking the others costs a wait.
                stops = (logs or jax.process_count() == 1) and agree_to_stop(interrupted)
                saves = saves or stops or validates
                if saves or logs:
                    values = window.close() | {"train/learning_rate": float(rate)}
                    log.write(step, values)
                    bar.set_postfix(loss=f"{values['train/loss']:.3f}", refresh=False)
                if saves:
                    self._validate_and_save(log, validates)
                    window = _Window(self.run)
                if stops:
                    logger.info("saved step %d; the same command resumes", step)
                    break

    def review_best(self, validation_data: str) -> None:
        """Chooses among the checkpoints again, unless the best one scores on this data as it did.

        Args:
            validation_data: A digest of the evaluator's annotations. A change in the features
                alone shows in the score.
        """
        checkpoints, best = self.run.checkpoints, self.progress.best_step
        with hosts.together():
            steps = checkpoints.steps()

        @functools.cache
        def score(step: int) -> float:
            with hosts.together():
                variables = self.run.variables(step)
            return self._validate(step, self.devices.replicate(variables))[0]

        changed = self.run.validation_data not in ("", validation_data)
        holds = best is None or (best in steps and score(best) == self.progress.best_score)
        self.run.validation_data = validation_data
        if not steps or (holds and not changed):
            return
        logger.warning("the best checkpoint is gone or validation has changed; choosing it again")
        for count, step in enumerate(steps, start=1):
            best = max(reversed(steps[:count]), key=score)
            with hosts.together():
                old = checkpoints.progress(step)
            self.progress = dataclasses.replace(old, best_step=best, best_score=score(best))
            with hosts.together():
                if hosts.is_leader():
                    checkpoints.revise(self.progress)

    def _validate(self, step: int, variables: Any) -> tuple[float, dict[str, float]]:
        """The score that chooses the best checkpoint, and the accuracies whose mean it is."""
        assert self.evaluator
        summary = metrics.accuracies(list(self.evaluator.answers(variables)))
        names = [name for name in ("accuracy", "set_accuracy") if summary.get(name) is not None]
        shown = (f"{n} {summary[n]:.2%} (chance {summary[metrics.CHANCE[n]]:.2%})" for n in names)
        logger.info("step %d: validation %s", step, ", ".join(shown))
        figures = {name: summary[name] for name in names}
        return sum(figures.values()) / len(figures), figures

    def _wait(self) -> None:
        jax.block_until_ready(self.state)

    def _progress_bar(self) -> tqdm:
        return hosts.progress_bar(
            desc="training",
            initial=self.progress.step,
            total=self.total_steps,
            unit="step",
            smoothing=0.05,
            mininterval=0.2 if sys.stderr.isatty() else 10,
        )

    def _validate_and_save(self, log: MetricsLog, validates: bool) -> None:
        step, state = self.progress.step, jax.device_get(self.state)
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(state)):
            raise _diverged(self.run, f"the weights are not finite at step {step}")
        if validates and self.evaluator:
            score, figures = self._validate(step, self.state.variables)
            log.write(step, {f"validation/{name}": value for name, value in figures.items()})
            self.progress = after_validation(self.progress, score, self.run.config.train.patience)
        keep = self.run.config.train.keep_checkpoints
        with hosts.together():
            log.flush()
            if hosts.is_leader():
                self.run.checkpoints.save(
                    self.progress, state.variables, state.stored_optimizer(), keep=keep
                )


def after_validation(progress: Progress, score: float, patience: int) -> Progress:
    """Keeps the best step, the later of equals, and counts the way to the next cut of the rate."""
    best = -math.inf if progress.best_score is None else progress.best_score
    stale = 0 if score > best else progress.stale_validations + 1
    return Progress(
        step=progress.step,
        best_step=progress.step if score >= best else progress.best_step,
        best_score=max(score, best),
        stale_validations=stale % patience,
        rate_cuts=progress.rate_cuts + stale // patience,
    )


class _Window:
    """The steps since the last line of metrics."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._in_flight: collections.deque[tuple[int, Any]] = collections.deque()
        self._open()

    def add(self, step: int, loss: jax.Array, waited: float) -> None:
        self._waited += waited
        self._in_flight.append((step, loss))
        self._read_losses(leave=_STEPS_IN_FLIGHT)

    def close(self) -> dict[str, float]:
        self._read_losses(leave=0)
        seconds = time.perf_counter() - self._started
        values = {
            "train/loss": sum(self._losses) / len(self._losses),
            "train/steps_per_second": len(self._losses) / seconds,
            "train/input_wait": self._waited / seconds,
        }
        self._open()
        return values

    def _open(self) -> None:
        self._started, self._waited = time.perf_counter(), 0.0
        self._losses: list[float] = []

    def _read_losses(self, leave: int) -> None:
        while len(self._in_flight) > leave:
            step, loss = self._in_flight.popleft()
            self._losses.append(float(loss))
            if not math.isfinite(self._losses[-1]):
                raise _diverged(self._run, f"the loss is {self._losses[-1]} at step {step}")


def _diverged(run: Run, what: str) -> InputError:
    steps = run.checkpoints.steps()
    left = f"the last good checkpoint is step {steps[-1]}" if steps else "no checkpoint was saved"
    return InputError(f"{what}, so training stopped; {left}. Try a lower train.learning_rate")
