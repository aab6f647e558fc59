"""Checks of the vector environments."""

import copy
import pickle
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from decisiongym.conformance.case import Case, actions_for, expect, plain, refused

_LANES, _STEPS = 5, 35


def run(env: Any, actions: Sequence[Any]) -> list[Any]:
    """Everything that a Gymnasium vector environment returns."""
    seen = [env.reset(seed=11)]
    for action in actions:
        seen.append(env.step(action))
        if env.metadata["autoreset_mode"] == AutoresetMode.DISABLED and (ended := seen[-1][2] | seen[-1][3]).any():
            seen.append(env.reset(options={"reset_mask": ended}))
    return seen


def run_sb3(env: Any, actions: Sequence[Any]) -> list[Any]:
    """Everything that one of SB3's returns."""
    env.seed(11)
    return [env.reset(), *(env.step(action) for action in actions), env.reset_infos]


def our_vector_env_equals_sync_vector_env(case: Case) -> None:
    for mode in AutoresetMode:
        ours, theirs = (
            case.make_vec(_LANES, autoreset_mode=mode),
            SyncVectorEnv([case.make] * _LANES, autoreset_mode=mode),
        )
        spaces = [(env.observation_space, env.action_space) for env in (ours, theirs)]
        expect(spaces[0] == spaces[1], "the spaces differ")
        actions = actions_for(ours, _STEPS)
        seen = run(ours, actions)  # Compared at the end, so that a reused buffer would show.
        expect(plain(seen) == plain(run(theirs, actions)), f"they differ in {mode}")
        expect(all(observation in ours.observation_space for observation, *_ in seen), "an observation is out of space")


def our_sb3_env_equals_dummy_vec_env(case: Case) -> None:
    ours = case.make_sb3(_LANES)
    from stable_baselines3.common.vec_env import DummyVecEnv

    actions = actions_for(case.make_vec(_LANES), _STEPS)
    seen = run_sb3(ours, actions)
    expect(plain(seen) == plain(run_sb3(DummyVecEnv([case.make] * _LANES), actions)), "they differ")
    ended = any("terminal_observation" in info for step in seen[1:-1] for info in step[3])
    expect(ended or case.task.horizon > _STEPS, "no episode gave its terminal_observation")


def gymnasium_picks_our_vector_env_with_its_own_mode(case: Case) -> None:
    for mode, given in ((AutoresetMode.NEXT_STEP, {}), (AutoresetMode.SAME_STEP, {"autoreset_mode": "same-step"})):
        options: dict[str, Any] = case.options | given
        env = gymnasium.make_vec(case.need_id(), 3, **options)
        expect(hasattr(env.unwrapped, "simulator") and env.metadata["autoreset_mode"] == mode, f"not ours in {mode}")


def threads_change_no_result(case: Case) -> None:
    one, several = case.make_vec(_LANES), case.make_vec(_LANES, threads=3)
    actions = actions_for(one, _STEPS)
    expect(plain(run(one, actions)) == plain(run(several, actions)), "a kernel writes outside its lane")


def vector_copies_continue_identically_from_an_episodes_end(case: Case) -> None:
    env, restored = case.make_vec(_LANES), case.make_vec(_LANES)
    run(env, actions_for(env, case.task.horizon))
    restored.restore(env.snapshot())
    twins, actions = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored], actions_for(env, 15, seed=1)
    expected = plain([env.step(action) for action in actions])
    for twin in twins:
        expect(plain([twin.step(action) for action in actions]) == expected, "a copy goes on differently")


def one_wrong_action_leaves_every_lane_as_it_was(case: Case) -> None:
    env = case.make_vec(_LANES)
    env.reset(seed=0)
    before, (action,) = plain(env.snapshot()), actions_for(env, 1)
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
