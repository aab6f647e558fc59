"""Means, intervals and comparisons over seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
_RESAMPLES = 5000
_ROUNDING = 1e-7  # Scores that differ by no more than this are the same.


class Estimate(NamedTuple):
    """A central value with its 95% interval. A single seed gives no interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def margin(self) -> float | None:
        """Half the interval's width."""
        if self.low is None or self.high is None:
            return None
        return (self.high - self.low) / 2


def estimate(values: ArrayLike) -> Estimate:
    """Return the mean with a Student-t interval, which keeps its coverage at five seeds where a bootstrap does not."""
    from scipy.special import stdtrit

    values = np.asarray(values, float)
    first = float(values[0])
    if len(values) < 2:
        return Estimate(first, None, None)
    if np.ptp(values) == 0:
        return Estimate(first, first, first)
    mean = float(values.mean())
    quantile = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    margin = float(quantile * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin)


def can_tell_apart(first: Mapping[int, float], second: Mapping[int, float]) -> bool | None:
    """Return whether the interval of two agents' difference leaves out 0, or None if their scores are the same.

    The scores are given by seed, and are paired: within a seed, agents meet the same evaluation episodes.
    """
    differences = [first[seed] - second[seed] for seed in first if seed in second]
    if differences and max(map(abs, differences)) <= _ROUNDING:
        return None
    if len(differences) < 2:
        return False
    mean, low, _ = estimate(differences)
    return low is not None and abs(mean) > mean - low


def interquartile_mean(values: ArrayLike, axis: int = -1) -> np.ndarray:
    """Return the mean of the middle half of the values along an axis."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=axis)


def across_environments(scores: Sequence[Sequence[float]]) -> Estimate:
    """Return the interquartile mean of all runs, with a bootstrap that resamples seeds within each environment."""
    from scipy.stats import bootstrap

    centre = float(interquartile_mean(np.concatenate(scores)))
    if min(map(len, scores)) < 2:
        return Estimate(centre, None, None)

    def pooled(*strata: np.ndarray, axis: int) -> np.ndarray:
        return interquartile_mean(np.concatenate(strata, axis), axis)

    result = bootstrap(
        [np.asarray(stratum) for stratum in scores],
        pooled,
        n_resamples=_RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    low, high = result.confidence_interval
    return Estimate(centre, float(low), float(high))
