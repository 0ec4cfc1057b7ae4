"""A profiler trace of a few training steps."""

import logging
from collections.abc import Callable, Generator
from pathlib import Path

import jax

logger = logging.getLogger(__name__)
_SKIPPED, _TRACED = 10, 10  # the first steps compile


def traced(
    steps: range, folder: Path | None, wait: Callable[[], object]
) -> Generator[int, None, None]:
    """The steps, of which some are traced into the folder. `wait` lets the devices catch up."""
    if folder is None:
        yield from steps
        return
    first = min(_SKIPPED, len(steps) // 2)
    chosen = steps[first : first + _TRACED]
    yield from steps[:first]
    wait()
    with jax.profiler.trace(folder):
        for step in chosen:
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                yield step
        wait()
    logger.info(f"wrote a trace of steps {chosen[0]} to {chosen[-1]} into {folder}")
    yield from steps[first + _TRACED :]
