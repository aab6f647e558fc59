"""Checks of the vector environments."""

import copy
import pickle
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from decisiongym.conformance.case import Case, actions_for, expect, has_ended, plain, refused

_LANES = 5
_STEPS = 35


def run(env: Any, actions: Sequence[Any]) -> list[Any]:
    """Everything that a Gymnasium vector environment returns. Without autoreset, ended lanes are reset here."""
    results = [env.reset(seed=11)]
    for action in actions:
        result = env.step(action)
        results.append(result)
        ended = has_ended(result)
        if env.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            results.append(env.reset(options={"reset_mask": ended}))
    return results


def run_sb3(env: Any, actions: Sequence[Any]) -> list[Any]:
    """What a Stable-Baselines3 vector environment returns: its reset, its steps, and its resets' infos.

    The episodes' statistics are left out, since they hold a clock's time.
    """
    env.seed(11)
    first_observation = env.reset()
    steps = [env.step(action) for action in actions]
    for _, _, _, infos in steps:
        for info in infos:
            info.pop("episode", None)
    return [first_observation, *steps, env.reset_infos]


def _sync_vector_env(case: Case, mode: AutoresetMode) -> SyncVectorEnv:
    """Gymnasium's vector of single environments, with room for a vector reward if the task has one."""
    env = SyncVectorEnv([case.make] * _LANES, autoreset_mode=mode)
    reward_space = case.task.reward_space
    if reward_space is not None:
        env._rewards = np.zeros((_LANES, *reward_space.shape))  # MO-Gymnasium's vector env does the same.
    return env


def our_vector_env_equals_sync_vector_env(case: Case) -> None:
    for mode in AutoresetMode:
        ours = case.make_vec(_LANES, autoreset_mode=mode)
        theirs = _sync_vector_env(case, mode)
        same_spaces = ours.observation_space == theirs.observation_space and ours.action_space == theirs.action_space
        expect(same_spaces, "the spaces differ")
        actions = actions_for(ours, _STEPS)
        results = run(ours, actions)  # Compared at the end, so that a reused buffer would show.
        expect(plain(results) == plain(run(theirs, actions)), f"they differ in {mode}")
        for observation, *_ in results:
            expect(observation in ours.observation_space, "an observation is out of space")


def our_sb3_env_equals_dummy_vec_env(case: Case) -> None:
    ours = case.make_sb3(_LANES)
    from stable_baselines3.common.vec_env import DummyVecEnv

    theirs = DummyVecEnv([case.make] * _LANES)
    actions = actions_for(case.make_vec(_LANES), _STEPS)
    results = run_sb3(ours, actions)
    expect(plain(results) == plain(run_sb3(theirs, actions)), "they differ")
    steps = results[1:-1]
    ended = any("terminal_observation" in info for _, _, _, infos in steps for info in infos)
    expect(ended or case.task.horizon > _STEPS, "no episode gave its terminal_observation")


def gymnasium_picks_our_vector_env_with_its_own_mode(case: Case) -> None:
    options_by_mode: dict[AutoresetMode, dict[str, Any]] = {
        AutoresetMode.NEXT_STEP: case.options,
        AutoresetMode.SAME_STEP: case.options | {"autoreset_mode": "same-step"},
    }
    for mode, options in options_by_mode.items():
        env = gymnasium.make_vec(case.need_id(), 3, **options)
        expect(hasattr(env.unwrapped, "simulator") and env.metadata["autoreset_mode"] == mode, f"not ours in {mode}")


def threads_change_no_result(case: Case) -> None:
    unthreaded = case.make_vec(_LANES)
    threaded = case.make_vec(_LANES, threads=3)
    actions = actions_for(unthreaded, _STEPS)
    expect(plain(run(unthreaded, actions)) == plain(run(threaded, actions)), "a kernel writes outside its lane")


def vector_copies_continue_identically_from_an_episodes_end(case: Case) -> None:
    env = case.make_vec(_LANES)
    restored = case.make_vec(_LANES)
    run(env, actions_for(env, case.task.horizon))
    restored.restore(env.snapshot())
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored]
    actions = actions_for(env, 15, seed=1)
    expected = plain([env.step(action) for action in actions])
    for twin in twins:
        expect(plain([twin.step(action) for action in actions]) == expected, "a copy goes on differently")


def one_wrong_action_leaves_every_lane_as_it_was(case: Case) -> None:
    env = case.make_vec(_LANES)
    env.reset(seed=0)
    before = plain(env.snapshot())
    action = actions_for(env, 1)[0]
    spoiled = action.copy()
    spoiled[-1] = 2**30
    for wrong, cause in ((spoiled, f"lane {_LANES - 1}"), (action[1:], "shape"), (action * np.nan, "action")):
        with refused(f"the actions {wrong!r:.60}", cause):
            env.step(wrong)
    expect(plain(env.snapshot()) == before, "a refused step changed a lane")


CHECKS = (
    our_vector_env_equals_sync_vector_env,
    our_sb3_env_equals_dummy_vec_env,
    gymnasium_picks_our_vector_env_with_its_own_mode,
    threads_change_no_result,
    vector_copies_continue_identically_from_an_episodes_end,
    one_wrong_action_leaves_every_lane_as_it_was,
)
