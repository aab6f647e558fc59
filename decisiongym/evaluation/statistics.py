"""Means, intervals and comparisons over seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.95
_RESAMPLES = 5000
_ROUNDING = 1e-7


class Estimate(NamedTuple):
    """A central value with its 95% interval. A single seed gives no interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def margin(self) -> float | None:
        """Half the interval's width."""
        return None if self.low is None or self.high is None else (self.high - self.low) / 2


def estimate(values: Any) -> Estimate:
    """The mean with a Student-t interval, which keeps its coverage at five seeds where a bootstrap does not."""
    from scipy.special import stdtrit

    values = np.asarray(values, float)
    if len(values) < 2:
        return Estimate(float(values[0]), None, None)
    if np.ptp(values) == 0:
        return Estimate(*[float(values[0])] * 3)
    mean = float(values.mean())
    margin = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / math.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin)


def can_tell_apart(first: Mapping[int, float], second: Mapping[int, float]) -> bool | None:
    """Whether the interval of the difference, seed by seed, leaves out 0. None if the scores are the same.

    The pairing is real: within a seed, agents meet the same evaluation episodes.
    """
    differences = [first[seed] - second[seed] for seed in first if seed in second]
    if differences and max(map(abs, differences)) <= _ROUNDING:
        return None
    if len(differences) < 2:
        return False
    mean, low, _ = estimate(differences)
    return low is not None and abs(mean) > mean - low


def interquartile_mean(values: Any, axis: int = -1) -> Any:
    """The mean of the middle half."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=axis)


def across_environments(scores: Sequence[Sequence[float]]) -> Estimate:
    """The interquartile mean of all runs, with a bootstrap that resamples seeds within each environment."""
    from scipy.stats import bootstrap

    centre = float(interquartile_mean(np.concatenate(scores)))
    if min(map(len, scores)) < 2:
        return Estimate(centre, None, None)
    result = bootstrap(
        [np.asarray(stratum) for stratum in scores],
        lambda *strata, axis: interquartile_mean(np.concatenate(strata, axis), axis),
        n_resamples=_RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return Estimate(centre, *map(float, result.confidence_interval))
