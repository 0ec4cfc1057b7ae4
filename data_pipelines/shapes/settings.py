"""What a split holds, and the limits on it."""

from dataclasses import dataclass

from data_pipelines.shapes.world import MOST_OBJECTS, PALETTES
from refexp_core.errors import InputError

FEWEST_OBJECTS = 3  # "both ... and" needs a referent and two landmarks
MOST_HOPS = 100  # phrases are walked recursively


@dataclass(frozen=True)
class SplitSettings:
    """Hops bound the chains; and, or and same count as one. `condition` is CoGenT's, or empty."""

    scenes: int
    expressions_per_scene: int
    seed: int
    min_objects: int = 3
    max_objects: int = 10
    min_hops: int = 0
    max_hops: int = 3
    condition: str = ""

    def __post_init__(self) -> None:
        self._require_integer("scenes", 1)
        self._require_integer("expressions_per_scene", 1)
        self._require_integer("seed", 0)
        self._require_integer("min_objects", FEWEST_OBJECTS, MOST_OBJECTS)
        self._require_integer("max_objects", FEWEST_OBJECTS, MOST_OBJECTS)
        self._require_integer("min_hops", 0, MOST_HOPS)
        self._require_integer("max_hops", 0, MOST_HOPS)
        self._require_order("min_objects", "max_objects")
        self._require_order("min_hops", "max_hops")
        if self.condition not in PALETTES:
            raise InputError(f"shapes: condition must be '', 'A' or 'B', not {self.condition!r}")

    def _require_integer(self, field: str, least: int, most: int | None = None) -> None:
        value = getattr(self, field)
        if type(value) is not int or value < least or (most is not None and value > most):
            allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
            raise InputError(f"shapes: {field} must be an integer {allowed}, not {value!r}")

    def _require_order(self, lower: str, upper: str) -> None:
        least, most = getattr(self, lower), getattr(self, upper)
        if least > most:
            raise InputError(f"shapes: {lower} ({least}) must not exceed {upper} ({most})")
