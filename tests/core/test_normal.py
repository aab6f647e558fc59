import numpy as np
import pytest
from scipy import stats

from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import Stream
from decisiongym.core.normal import fill_normal, normal


@compiled
def one_by_one(streams, out):
    for index in range(len(out)):
        out[index] = normal(streams[0])


@compiled
def all_at_once(streams, out):
    fill_normal(streams[0], out)


@pytest.mark.parametrize("fill", [one_by_one, all_at_once], ids=["normal", "fill_normal"])
def test_normal_draws_follow_the_curve_also_far_in_its_tails(fill):
    draws = np.zeros(4_000_000)
    fill(np.ones(1, Stream.dtype()), draws)
    edges = np.array([-np.inf, *np.linspace(-4.2, 4.2, 169), np.inf])
    counts, _ = np.histogram(draws, edges)
    assert stats.chisquare(counts, len(draws) * np.diff(stats.norm.cdf(edges))).pvalue > 1e-3
    assert np.corrcoef(draws[1:], draws[:-1])[0, 1] == pytest.approx(0, abs=0.002)
