"""What to generate."""

from dataclasses import dataclass

from refexp_core.errors import InputError

MOST_PER_IMAGE = 1000


@dataclass(frozen=True)
class GeneratorSettings:
    """Attributes:
    per_image: The number of expressions to aim for, on average over the images.
    val_share: The share of the images that go to val.
    test_share: The same for test.
    lists: A TOML file whose lists replace the bundled ones of the same names.
    workers: The number of processes; 0 for one a core. It has no effect on the output.
    """

    seed: int = 0
    per_image: int = 10
    val_share: float = 0.05
    test_share: float = 0.05
    lists: str = ""
    workers: int = 0

    def __post_init__(self) -> None:
        for field, valid, expected in (
            ("per_image", 1 <= self.per_image <= MOST_PER_IMAGE, f"from 1 to {MOST_PER_IMAGE}"),
            ("val_share", 0 <= self.val_share < 1, "at least 0 and below 1"),
            ("test_share", 0 <= self.test_share < 1 - self.val_share, "from 0 to below 1 - val"),
            ("workers", self.workers >= 0, "0 or more"),
        ):
            if not valid:
                raise InputError(f"{field} must be {expected}, not {getattr(self, field)}")
