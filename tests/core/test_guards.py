"""What ``predict`` refuses, and what it leaves to a user's own class. The contract suite has the bundled agents."""

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp.qmdp import QMDP

TIGER = "decisiongym/Tiger-v0"


def test_memory_from_the_same_agent_on_a_smaller_task_is_refused():
    small, large = (dg.make_agent("qmdp", dg.make_task("RockSample-v0", size=size)) for size in (3, 5))
    _, memory = small.predict(0)
    with pytest.raises(dg.InputError, match="its array 1 holds float64 of the shape"):
        large.predict(0, memory)


def test_a_subclass_may_add_to_the_memory_and_guard_it():
    class Counting(QMDP):
        def initial_state(self, keys):
            return *super().initial_state(keys), np.zeros(len(keys), int)

        def act(self, observation, memory, episode_start, deterministic):
            memory[-1][...] += 1
            return super().act(observation, memory[:-1], episode_start, deterministic)

    class Guarded(Counting):
        def guard_memory(self, memory):
            super().guard_memory(memory[:-1])

    agent = Counting(TIGER)
    _, memory = agent.predict(0, agent.predict(0)[1])
    assert memory[-1].tolist() == [2]
    streams, beliefs, _, steps, counts = memory
    with pytest.raises(dg.InputError, match="last actions"):
        Guarded(TIGER).predict(0, (streams, beliefs, np.array([99]), steps, counts))


def test_the_feedback_of_a_users_agent_may_change_the_layout():
    class Greedy(dg.Agent):
        def act(self, observation, memory, episode_start, deterministic):
            return np.full(len(observation), len(memory) - 1)

        def feedback(self, state, reward):
            return state[0], reward

    agent = Greedy(TIGER)
    _, memory = agent.predict(0)
    assert agent.predict(0, agent.feedback(memory, np.ones(1)))[0] == 1


def test_a_bandit_agent_refuses_a_reward_that_no_arm_pays():
    agent = dg.make_agent("thompson", "CausalBandit-v0")
    observation, _ = dg.make(agent.task).reset(seed=0)
    _, memory = agent.predict(observation)
    with pytest.raises(dg.InputError, match="range"):
        agent.predict(observation | {"arm": 0, "rewards": observation["rewards"] - 9}, memory)


def test_a_planner_refuses_an_observation_without_an_arena():
    agent = dg.make_agent("planner", "MovingOut-v0")
    with pytest.raises(dg.InputError, match="no arena"):
        agent.predict(np.zeros(agent.observation_space.shape))
