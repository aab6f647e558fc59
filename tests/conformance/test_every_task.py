import functools

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces

import decisiongym as dg
from decisiongym.authoring import RUNNING, Form, Rules, Task, check_conformance, kernel, lane_type
from decisiongym.conformance.case import actions_for, plain, play
from tests.conformance.cases import CASES, TEAM_IDS, TOY, every_id, short


@pytest.mark.parametrize(("env_id", "options"), CASES, ids=[f"{name}{options or ''}" for name, options in CASES])
def test_it_conforms(env_id, options):
    outcomes = check_conformance(env_id, **options)
    skipped = {name for name, outcome in outcomes.items() if outcome != "passed"}
    assert len(skipped) < len(outcomes)
    if env_id in TEAM_IDS and options == short(env_id):
        assert not skipped


@pytest.mark.parametrize("wrap", [[], ["history"]])
def test_a_task_with_a_vector_reward_passes_all_but_the_checks_of_stable_baselines3(wrap):
    scalar = check_conformance(TOY, wrap=wrap)
    vector = check_conformance(TOY, vector_reward=True, wrap=wrap)
    differing = {name: outcome for name, outcome in vector.items() if outcome != scalar[name]}
    reason = "skipped: Stable-Baselines3 takes no vector reward"
    assert differing == {"sb3s_checker_passes": reason, "our_sb3_env_equals_dummy_vec_env": reason}


@every_id
def test_it_builds_with_no_options_and_seeds_differ(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    actions = actions_for(env, 80)
    first, *others = (plain([env.reset(seed=seed), *play(env, actions)]) for seed in range(4))
    assert any(first != other for other in others)
    assert env.render().shape == (400, 640, 3)


@pytest.mark.parametrize("env_id", TEAM_IDS)
def test_pettingzoo_knows_the_id(env_id):
    assert pettingzoo.make("parallel", env_id).task.name == pettingzoo.make("aec", env_id).unwrapped.task.name == env_id


def test_rendering_survives_a_users_own_pygame_quit():
    import pygame

    env = dg.make("Tiger-v0", render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    pygame.quit()
    assert (env.render() == frame).all()


@kernel
def forget_to_reset(params, lane):
    pass


@kernel
def count(params, lane, actions, rewards):
    lane.total += actions[0]
    return RUNNING


@kernel
def observe(params, lane, out):
    out[0, 0] = lane.total


class Faulty(Task):
    def prepare(self):
        self.action_space, self.horizon = spaces.Discrete(2), 5

    rules = Rules(lane_type(("total", np.int64)), (0,), forget_to_reset, count)

    @functools.cached_property
    def forms(self):
        return {"state": Form(spaces.Box(0, 5, (1,)), observe, privileged=True)}


def test_a_faulty_task_fails_with_each_cause():
    with pytest.raises(
        AssertionError, match=r"(?s)not in the space of the form 'state'.*leaves part of the last episode"
    ):
        check_conformance(Faulty())
