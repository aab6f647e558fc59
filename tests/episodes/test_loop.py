import numpy as np
import pytest

import decisiongym as dg
from decisiongym.episodes.loop import begin_episodes, play_episodes
from decisiongym.episodes.runner import EpisodeRunner, episode_keys, sample_returns
from tests.toy_tasks import Heads, Tails

WALK = "tests.toy_tasks:Walk"
PENNIES = "tests.toy_tasks:Pennies"


def test_a_lane_that_has_ended_stands_still_until_all_have():
    simulator = dg.make_simulator(WALK, 2)
    start = begin_episodes(simulator, np.array([1, 2], np.uint64))
    steps = play_episodes(simulator, start, lambda latest: simulator.load_actions([[1.0], [0.0]]))
    rewards = np.array([after.reward[:, 0].copy() for after in steps])
    runaway_steps, still_steps = simulator.states["steps"]
    assert runaway_steps <= 3
    assert still_steps == len(rewards) == 10
    assert rewards[:runaway_steps, 0].all()
    assert not rewards[runaway_steps:, 0].any()


def test_returns_do_not_depend_on_how_episodes_are_batched():
    task = dg.make_task(PENNIES)
    runner = EpisodeRunner(dg.make_agent("random", task), task)
    at_once = sample_returns(runner, 0, 20)
    runner.most_lanes = 3
    assert np.array_equal(sample_returns(runner, 0, 20), at_once)
    assert len(set(at_once)) > 1


def test_returns_are_discounted():
    runner = EpisodeRunner(Heads(PENNIES), dg.make_task(PENNIES), {"name": "opponents", "opponents": Tails})
    assert sample_returns(runner, 0, 2, discount=0.5).tolist() == [-1.875] * 2


def test_memory_carries_over_between_episodes_and_their_starts_are_marked():
    calls = []

    class Counter:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            calls.append((state or 0, bool(episode_start[0])))
            return np.zeros(len(observation), int), (state or 0) + 1

    runner = EpisodeRunner(Counter(), dg.make_task(PENNIES))
    yielded = list(runner.play(runner.simulator(1), episode_keys(0, "test", 1), episodes=2))
    assert len(yielded) == 2 * (1 + 4)
    assert calls == [(step, step % 4 == 0) for step in range(8)]


@pytest.mark.parametrize(("answer", "cause"), [(np.zeros(3, int), "must return"), (([0], None), "batch of 6")])
def test_a_malformed_answer_is_refused(answer, cause):
    class Malformed:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return answer

    with pytest.raises(dg.InputError, match=cause):
        dg.evaluate(Malformed(), PENNIES, episodes=3)
