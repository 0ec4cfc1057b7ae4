"""How sure an accuracy is, and a difference between two.

Sentences about one image tend to be right or wrong together, so whole images are resampled. The
draws are seeded, and do not depend on the order of the outcomes.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

_RESAMPLES = 2_000


def interval(images: Sequence[str], right: Sequence[bool]) -> list[float] | None:
    """The 95% interval of the share that is right. Each outcome belongs to one of `images`.

    It is Wilson's, for as many independent outcomes as would vary like the resampled share. The
    resamples' own percentiles would be too narrow for few images, and have no width at 100%.
    """
    if not right:
        return None
    totals, share = _by_image(images, right), sum(right) / len(right)
    if len(totals) == 1:
        return [0.0, 1.0]
    # The design effect: how many outcomes say no more than one independent outcome would.
    effect = _variance(totals) * len(right) / (share * (1 - share)) if 0 < share < 1 else 1
    # Few errors cannot show how they cluster, so one more image is assumed to fail as a whole.
    telling = min(int((totals[:, 0] > 0).sum()), int((totals[:, 0] < totals[:, 1]).sum()))
    effect = (telling * max(effect, 1) + len(right) / len(totals)) / (telling + 1)
    pull = _quantile(len(totals)) ** 2 * effect / len(right)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return [low if share > 0 else 0.0, high if share < 1 else 1.0]


def paired_test(
    images: Sequence[str], first: Sequence[bool], second: Sequence[bool]
) -> dict[str, float | list[float]]:
    """The first's accuracy less the second's, its 95% interval, and the two-sided p-value."""
    gains = np.subtract(first, second, dtype=int).tolist()
    totals, difference = _by_image(images, gains), sum(gains) / len(gains)
    reach = _quantile(len(totals)) * math.sqrt(_variance(totals)) if len(totals) > 1 else 2
    return {
        "difference": difference,
        "difference_interval": [max(difference - reach, -1.0), min(difference + reach, 1.0)],
        "p_value": _p_value(totals[:, 0]),
    }


def _by_image(images: Sequence[str], values: Sequence[int]) -> np.ndarray:
    """`[images, 2]`: the sum of each image's values, and their number."""
    places: dict[str, int] = {}
    rows = [places.setdefault(image, len(places)) for image in images]
    return np.stack([np.bincount(rows, values), np.bincount(rows)], axis=1).astype(int)


def _variance(totals: np.ndarray) -> float:
    """Of the mean, over resamples of the images."""
    # Images with the same totals are interchangeable, which keeps a large split cheap.
    distinct, counts = np.unique(totals, axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(totals), counts / len(totals), _RESAMPLES)
    sums, sizes = (draws @ distinct).T
    return float(np.var(sums / sizes)) * len(totals) / (len(totals) - 1)


def _quantile(images: int) -> float:
    """Student's t, which a 95% interval reaches on either side."""
    return float(stdtrit(images - 1, 0.975))


def _p_value(gains: np.ndarray) -> float:
    """The exact chance of so large a gain if each image's two sets of answers swap at random."""
    chances = np.ones(1)  # of each sum of the gains that go to the first
    for gain in np.sort(np.abs(gains[gains != 0])):
        chances = (np.pad(chances, (0, gain)) + np.pad(chances, (gain, 0))) / 2
    leads = 2 * np.arange(len(chances)) - np.abs(gains).sum()
    return min(float(chances[np.abs(leads) >= abs(gains.sum())].sum()), 1.0)
