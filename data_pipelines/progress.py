"""Progress bars for preparation."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int, unit: str, **options: Any) -> tqdm:
    """A bar on stderr that quick jobs never show, and that a log file gets only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=max(interval, 1),
        mininterval=interval,
        leave=False,
        **options,
    )
