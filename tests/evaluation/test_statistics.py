import itertools

import numpy as np
import pytest
from scipy import stats

from decisiongym.evaluation.statistics import (
    across_environments,
    can_tell_apart,
    estimate,
    holm_adjusted,
    paired_p_value,
    performance_profile,
    probability_of_improvement,
)


def test_the_interval_is_students_and_covers_at_five_seeds():
    samples = np.random.default_rng(0).normal(3, 2, (2000, 5))
    assert estimate(samples[0])[1:] == pytest.approx(stats.ttest_1samp(samples[0], 0).confidence_interval())
    assert np.mean([low <= 3 <= high for _, low, high in map(estimate, samples)]) == pytest.approx(0.95, abs=0.015)


def test_one_seed_has_no_interval_and_equal_seeds_no_width():
    assert estimate([2.5]) == (2.5, None, None)
    assert estimate([0.1] * 3) == (0.1, 0.1, 0.1)


def test_telling_apart_is_the_paired_t_test():
    for first, second in np.random.default_rng(1).normal([[1.0], [0.0]], 1, (200, 2, 5)):
        assert can_tell_apart(dict(enumerate(first)), dict(enumerate(second))) == (
            stats.ttest_rel(first, second).pvalue < 0.05
        )
    assert can_tell_apart({0: 1.0}, {0: 5.0}) is False
    assert can_tell_apart({0: 1.0, 1: 2.0}, {0: 1.0, 1: 2.0}) is None


def test_the_bootstrap_keeps_each_environments_share():
    assert across_environments([[0.0] * 4, [1.0] * 4]) == (0.5, 0.5, 0.5)  # Pooled, the interval would be wide.
    mean, low, high = across_environments([[-50, 0.1, 0.2, 0.3], [0.6, 0.7, 0.8, 50]])
    assert low < mean == pytest.approx(0.45)
    assert mean < high
    assert across_environments([[0.2], [0.4]]) == (pytest.approx(0.3), None, None)


def test_an_interval_that_stops_at_the_range_covers_as_often():
    for shares in np.random.default_rng(2).beta(0.5, 2, (300, 3)):
        _, low, high = estimate(shares)
        assert estimate(shares, (0, 1))[1:] == (max(low, 0), min(high, 1))
    assert estimate([0.2, 1.1], (0, 1))[1:] == (0, estimate([0.2, 1.1]).high)


def test_the_p_value_is_the_paired_t_tests():
    for first, second in np.random.default_rng(3).normal(size=(20, 2, 4)):
        p_value = paired_p_value(dict(enumerate(first)), dict(enumerate(second)))
        assert p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert paired_p_value({0: 1.0, 1: 2.0}, {0: 2.0, 1: 3.0}) == 0


def test_holms_correction_is_the_closure_of_bonferronis():
    subsets = [list(subset) for size in range(1, 6) for subset in itertools.combinations(range(5), size)]
    for p_values in np.random.default_rng(4).integers(0, 12, (30, 5)) / 30:
        by_subset = [(subset, min(len(subset) * p_values[subset].min(), 1)) for subset in subsets]
        closure = [max(p_value for subset, p_value in by_subset if test in subset) for test in range(5)]
        assert holm_adjusted(p_values) == pytest.approx(closure)
    assert holm_adjusted([]) == []


def test_the_probability_of_improvement_counts_wins_and_half_the_ties():
    rng = np.random.default_rng(5)
    for _ in range(10):
        first, second = ([rng.integers(0, 4, rng.integers(2, 7)) for _ in range(3)] for _ in range(2))
        wins = [np.sign(ours[:, None] - theirs).mean() / 2 + 0.5 for ours, theirs in zip(first, second, strict=True)]
        mean, low, high = probability_of_improvement(first, second)
        assert mean == pytest.approx(np.mean(wins))
        assert 0 <= low <= mean <= high <= 1
    assert probability_of_improvement([[2.72]], [[2.72 + 1e-12]]) == (0.5, None, None)


def test_a_profiles_interval_is_the_binomials_in_one_environment():
    (share,) = performance_profile([[0.0] * 60 + [1.0] * 40], [0.5])
    assert share == pytest.approx([0.4, *np.divide(stats.binom.interval(0.95, 100, 0.4), 100)], abs=0.011)
    assert performance_profile([[1.0], [0.0, 0.5]], [-1, 0.25, 1]) == [(share, None, None) for share in (1, 0.75, 0)]
