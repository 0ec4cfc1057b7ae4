"""Where the store gets its rows."""

import abc
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from refexp_core.scene import Scene


class FeatureSource(abc.ABC):
    """Features for scenes that each have at least one object."""

    @abc.abstractmethod
    def identity(self, scenes: Sequence[Scene]) -> Any:
        """Whatever decides the features besides the scenes' ids and boxes, fit for JSON."""

    @abc.abstractmethod
    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        """`[objects, size]` for each scene in turn, holding only a few in memory."""
