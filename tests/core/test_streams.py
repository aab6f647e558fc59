import numpy as np
from scipy import stats

from decisiongym.core.streams import choose, derive_keys, new_streams, uniforms


def test_a_stream_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # For the seed 1234567.
    assert uniforms(new_streams([1234567]), 3)[0].tolist() == [(bits >> 11) / 2**53 for bits in published]


def test_neighbouring_keys_give_uniform_uncorrelated_draws():
    draws = uniforms(new_streams(np.arange(20_000)), 2)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert abs(np.corrcoef(draws[:, 0], draws[:, 1])[0, 1]) < 0.03
    assert abs(np.corrcoef(draws[1:, 0], draws[:-1, 0])[0, 1]) < 0.03


def test_only_the_marked_streams_move():
    streams = new_streams([1, 2, 3])
    uniforms(streams, 4, where=np.array([True, False, True]))
    assert streams[:, 1].tolist() == [4, 0, 4]


def test_seeds_and_purposes_share_no_key():
    keys = [derive_keys(seed, purpose, 1000) for seed in range(4) for purpose in ("training", "evaluation")]
    assert len(np.unique(keys)) == 8000


def test_choose_never_picks_what_has_no_probability():
    assert choose(np.array([0, 0.25, 0, 0.75, 0]), np.array([0, 0.249, 0.25, 1 - 2**-53])).tolist() == [1, 1, 3, 3]
