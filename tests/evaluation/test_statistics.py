import numpy as np
import pytest
from scipy import stats

from decisiongym.evaluation.statistics import across_environments, can_tell_apart, estimate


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
