import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import decisiongym as dg
from decisiongym.benchmarks.mepomdp.evaluation import WorstStart
from tests.conformance.cases import TOY
from tests.oracles import random_dense

TIGER = dg.make_task("decisiongym/Tiger-v0", horizon=4, discount=0.5)


class Constant:
    """Only SB3's ``predict``, and a record of what it was shown."""

    def __init__(self, action):
        self.action, self.seen, self.rewards = action, [], []

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        self.seen.append(observation)
        return np.array([self.action] * len(episode_start)), state

    def feedback(self, state, reward):
        self.rewards.append(reward)
        return state


def test_the_score_is_the_worst_starts_discounted_return():
    assert dg.evaluate(Constant(0), TIGER)["score"] == -1.875
    metrics = dg.evaluate(Constant(1), TIGER)
    later = -45 * 0.875
    assert (
        metrics["score"] == metrics["return_start_0"] == pytest.approx(-100 + later, abs=4 * metrics["standard_error"])
    )
    assert metrics["return_start_1"] == pytest.approx(10 + later, abs=4 * metrics["standard_error"])
    assert metrics["standard_error"] == pytest.approx(55 * np.sqrt(0.328125 / 20_000), rel=0.05)


def test_random_play_earns_its_closed_form():
    dense = random_dense(8, starts=3)
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=dense.model(), horizon=5)
    moves, pay = dense.T.mean(axis=0), np.einsum("ast,ato,asto->as", *dense[:3]).mean(axis=0)
    expected = sum(dense.starts @ np.linalg.matrix_power(moves, step) @ pay for step in range(5))
    metrics = dg.evaluate(dg.make_agent("random", task), task)
    assert [metrics[f"return_start_{start}"] for start in range(3)] == pytest.approx(
        expected, abs=5 * metrics["standard_error"]
    )


def test_agents_meet_the_same_episodes_within_a_seed_only():
    first, second, third = Constant(0), Constant(0), Constant(0)
    for agent, seed in ((first, 0), (second, 0), (third, 1)):
        dg.evaluate(agent, TIGER, seed=seed, episodes=50)
    assert np.array_equal(first.seen, second.seen)
    assert not np.array_equal(first.seen, third.seen)


def test_feedback_carries_rewards_unless_the_task_hides_them():
    hidden, told = Constant(0), Constant([0.0])
    dg.evaluate(hidden, TIGER, episodes=5)
    assert hidden.rewards == []
    assert dg.evaluate(told, TOY, episodes=5)["score"] == pytest.approx(np.sum(told.rewards, axis=0).mean())


def test_an_agent_gets_the_form_that_it_records():
    class Peeker:
        observation = "state"

        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return 2 - observation, None

    assert dg.evaluate(Peeker(), TIGER)["score"] == 18.75


def test_a_policy_is_scored_on_the_task_given_and_not_on_its_own():
    agent = dg.make_agent("column-generation", TIGER.replace(horizon=3, discount=1))
    assert dg.evaluate(agent, agent.task)["score"] == pytest.approx(2.72)
    assert dg.evaluate(agent, agent.task.replace(horizon=2))["score"] == pytest.approx(-2)


def test_the_reference_is_called_an_optimum_only_when_it_is_one():
    assert WorstStart(TIGER.replace(horizon=3, discount=1)).reference()[:2] == (pytest.approx(2.72), "optimum")
    stopped = WorstStart(TIGER.replace(horizon=3, discount=1), work_limit=0).reference()
    assert stopped.kind == "bound"
    assert stopped.value > 2.72


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dg.evaluate("random", TIGER), "no predict"),
        (lambda: dg.evaluate(Constant(3), TIGER), "outside"),
        (lambda: dg.evaluate(Constant(0), TIGER, episodes=0), "episodes"),
        (lambda: dg.evaluate(Constant(0), TIGER, wrap=["adversary"]), "training only"),
        (lambda: dg.evaluate(dg.make_agent("random", "decisiongym/RockSample-v0"), TIGER), "observation_space"),
        (lambda: dg.rollout(Constant(0), TIGER, out="run.avi"), r"\.gif or \.mp4"),
    ],
)
def test_what_cannot_be_scored_is_refused(call, cause):
    with pytest.raises(dg.InputError, match=cause):
        call()


def test_rollouts_go_to_a_gif_an_mp4_or_a_window(tmp_path):
    assert dg.rollout(Constant(0), TIGER, out=tmp_path / "new" / "run.GIF", episodes=2) == [-4, -4]
    with Image.open(tmp_path / "new" / "run.GIF") as gif:
        assert (gif.n_frames, gif.size) == (10, (640, 400))
    dg.rollout(Constant(0), TIGER, out=tmp_path / "run.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "run.mp4")[0] == 8  # The outcome is held for three more.
    assert dg.rollout(Constant(1), TIGER.replace(horizon=1), options={"start": 1}, fps=100) == [10]
