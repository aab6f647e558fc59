import copy
import functools
import pickle
import types
import warnings

import numpy as np
import pettingzoo
import pytest

import decisiongym as dg
from tests.conformance.cases import TEAM_IDS, only_expected_warnings, plain, short

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # They import games in a retired way.
    from pettingzoo import test as checks

CASES = [(env_id, short(env_id) | extra) for env_id in TEAM_IDS for extra in ({}, {"partners": "default"})]
CASES += [
    ("decisiongym/PredatorPrey-v0", {"prey": "seat"}),
    ("decisiongym/PredatorPrey-v0", {"prey": "random", "partners": "chaser", "num_controlled": 2}),
    ("decisiongym/Foraging-v0", {"sight": 2, "wrap": ["history"]}),
]
every_case = pytest.mark.parametrize(("env_id", "options"), CASES, ids=[f"{name}{more}" for name, more in CASES])
every_id = pytest.mark.parametrize("env_id", TEAM_IDS)


def play(env, steps, seed=0):
    seen = []
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seed + number)
    for _ in range(steps):
        seen.append(env.step({agent: env.action_space(agent).sample() for agent in env.agents}))
        if not env.agents:
            seen.append(env.reset())
    return seen


@every_case
def test_pettingzoos_own_checks_pass(env_id, options):
    parallel, aec = (functools.partial(make, env_id, **options) for make in (dg.parallel_env, dg.aec_env))
    with only_expected_warnings(env_id):
        checks.parallel_api_test(parallel(), num_cycles=30)
        checks.api_test(aec(), num_cycles=30)
        checks.parallel_seed_test(parallel, num_cycles=30)
        checks.seed_test(aec, num_cycles=30)
        checks.state_test(aec(), parallel())
        checks.max_cycles_test(types.SimpleNamespace(parallel_env=parallel, env=aec))


@every_id
def test_pettingzoo_makes_and_renders_the_id(env_id):
    assert pettingzoo.make("parallel", env_id).task.name == env_id
    checks.render_test(functools.partial(pettingzoo.make, "aec", env_id))


@every_case
def test_copies_and_snapshots_continue_identically(env_id, options):
    env, restored = dg.parallel_env(env_id, **options), dg.parallel_env(env_id, **options)
    env.reset(seed=1)
    play(env, 3)
    restored.restore(pickle.loads(pickle.dumps(env.snapshot())))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored]
    seen = play(env, 30)  # Compared at the end, so that a reused buffer would show.
    for twin in twins:
        assert [plain(step) for step in play(twin, 30)] == plain(seen)


@every_case
def test_a_missing_or_wrong_action_names_its_agent_and_changes_nothing(env_id, options):
    env = dg.parallel_env(env_id, **options)
    env.reset(seed=2)
    before, last = pickle.dumps(env.snapshot()), env.agents[-1]
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    for wrong in (99, -9, actions[last] * np.nan, None, "up", [[0], [0, 1]], actions[last] + 99):
        with pytest.raises(dg.InputError, match=last):
            env.step(actions | {last: wrong})
    with pytest.raises(dg.InputError, match=f"no action for {last}"):
        env.step({agent: actions[agent] for agent in env.agents[:-1]})
    with pytest.raises(dg.InputError, match="agent_77"):
        env.step(actions | {"agent_77": 0})
    assert pickle.dumps(env.snapshot()) == before
