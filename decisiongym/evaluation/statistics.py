"""Means, intervals and comparisons over seeds.

The interquartile mean, the performance profile and the probability of improvement are those of Agarwal et al. (2021).
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05

Range = tuple[float, float]
"""The least and the greatest value that a metric can take. Either may be infinite."""
UNBOUNDED: Range = (-math.inf, math.inf)
NON_NEGATIVE: Range = (0.0, math.inf)
SHARE: Range = (0.0, 1.0)

Strata = Sequence[Sequence[float]]
"""For each environment, an agent's score in each of its runs."""

_RESAMPLES = 5000
_RESAMPLES_OF_A_SHARE = 2000
_MOST_RESAMPLED_AT_ONCE = 2**22  # Scores. This bounds a bootstrap's memory, however many seeds there are.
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

    @property
    def ends(self) -> tuple[float, float]:
        """The ends of the interval. Without one, both are the central value."""
        if self.low is None or self.high is None:
            return self.mean, self.mean
        return self.low, self.high


def estimate(values: ArrayLike, within: Range = UNBOUNDED) -> Estimate:
    """Return the mean with a Student-t interval, which keeps its coverage at five seeds where a bootstrap does not.

    The interval stops at the ends of ``within``. That costs no coverage, since the true mean lies between them. An
    end that one of the values passes is evidently no limit, and is ignored.
    """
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
    low = mean - margin
    high = mean + margin
    least, greatest = within
    if values.min() >= least - _ROUNDING:
        low = min(max(low, least), mean)
    if values.max() <= greatest + _ROUNDING:
        high = max(min(high, greatest), mean)
    return Estimate(mean, float(low), float(high))


def paired_p_value(first: Mapping[int, float], second: Mapping[int, float]) -> float | None:
    """Return the two-sided p-value of a paired t-test, or None if the two agents' scores are the same.

    The scores are given by seed, and are paired: within a seed, agents meet the same evaluation episodes. With fewer
    than two seeds in common there is no evidence, and the p-value is 1.
    """
    from scipy.special import stdtr

    differences = np.array([first[seed] - second[seed] for seed in first if seed in second])
    if len(differences) and np.abs(differences).max() <= _ROUNDING:
        return None
    if len(differences) < 2:
        return 1.0
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    if error == 0:
        return 0.0
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def can_tell_apart(first: Mapping[int, float], second: Mapping[int, float]) -> bool | None:
    """Return whether one paired t-test at 5% separates two agents, or None if their scores are the same."""
    p_value = paired_p_value(first, second)
    return None if p_value is None else p_value < SIGNIFICANCE


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, by Holm's method.

    Rejecting wherever the result is below a level makes any false rejection at all no likelier than that level.
    """
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values, float)[order] * tests_left)
    return np.minimum(adjusted, 1).tolist()


def interquartile_mean(values: ArrayLike, axis: int = -1) -> np.ndarray:
    """Return the mean of the middle half of the values along an axis."""
    from scipy.stats import trim_mean

    return trim_mean(values, 0.25, axis=axis)


def across_environments(scores: Strata) -> Estimate:
    """Return the interquartile mean of all runs, with a bootstrap that resamples seeds within each environment."""

    def pooled(strata: Sequence[np.ndarray]) -> np.ndarray:
        return interquartile_mean(np.concatenate(strata, axis=-1))

    return _bootstrap(pooled, scores, _RESAMPLES)[0]


def performance_profile(scores: Strata, thresholds: Sequence[float]) -> list[Estimate]:
    """For each threshold, return the share of runs that score above it, averaged over the environments.

    The intervals come from a bootstrap that resamples seeds within each environment.
    """

    def shares_above(strata: Sequence[np.ndarray]) -> np.ndarray:
        by_threshold = [
            np.mean([(stratum > threshold + _ROUNDING).mean(axis=-1) for stratum in strata], axis=0)
            for threshold in thresholds
        ]
        return np.array(by_threshold)

    return _bootstrap(shares_above, scores, _RESAMPLES_OF_A_SHARE)


def probability_of_improvement(first: Strata, second: Strata) -> Estimate:
    """Return the chance that a run of one agent beats a run of another, in an environment that is picked at random.

    A tie counts as half. The interval comes from a bootstrap that resamples each agent's seeds within each environment.
    """
    strata = []
    for ours, theirs in zip(first, second, strict=True):
        levels = _levels([*ours, *theirs])
        strata += [levels[: len(ours)], levels[len(ours) :]]

    def mean_share_of_wins(strata: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(strata[::2], strata[1::2], strict=True)
        return np.mean([_share_of_wins(ours, theirs) for ours, theirs in pairs], axis=0)

    return _bootstrap(mean_share_of_wins, strata, _RESAMPLES_OF_A_SHARE)[0]


def _levels(scores: Sequence[float]) -> list[int]:
    """Number the scores from the lowest, giving the same number to those that differ only by rounding."""
    distinct, positions = np.unique(scores, return_inverse=True)
    is_higher = np.diff(distinct, prepend=distinct[0]) > _ROUNDING
    return np.cumsum(is_higher)[positions].tolist()


def _share_of_wins(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Return Mann and Whitney's U over the number of pairs, along the last axis."""
    from scipy.stats import rankdata

    count = ours.shape[-1]
    ranks = rankdata(np.concatenate([ours, theirs], axis=-1), axis=-1)
    wins = ranks[..., :count].sum(axis=-1) - count * (count + 1) / 2
    return wins / (count * theirs.shape[-1])


def _bootstrap(
    statistic: Callable[[Sequence[np.ndarray]], np.ndarray], strata: Strata, resamples: int
) -> list[Estimate]:
    """Estimate each value of a statistic, with a percentile interval from resampling within each stratum.

    The statistic reduces the last axis of the strata. If a stratum has a single score, there are no intervals.
    """
    from scipy.stats import bootstrap

    samples = [np.asarray(stratum, float) for stratum in strata]
    centres = np.ravel(statistic(samples)).tolist()
    if min(map(len, samples)) < 2:
        return [Estimate(centre, None, None) for centre in centres]
    result = bootstrap(
        samples,
        lambda *resampled, axis: statistic(resampled),
        n_resamples=resamples,
        batch=max(_MOST_RESAMPLED_AT_ONCE // sum(map(len, samples)), 1),
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    lows = np.ravel(result.confidence_interval.low).tolist()
    highs = np.ravel(result.confidence_interval.high).tolist()
    return [Estimate(*values) for values in zip(centres, lows, highs, strict=True)]
