"""Checks of a team's PettingZoo environments."""

import contextlib
import copy
import functools
import io
import pickle
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from decisiongym.conformance.case import Case, NotApplicableError, expect, need_unseen_windows, plain, refused
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.constructors import aec_env, parallel_env

_CYCLES = 30


def _maker(case: Case, make: Callable[..., Any] = parallel_env) -> Callable[..., Any]:
    """A function that builds the case's PettingZoo environment. Skip the check unless the task is a team's."""
    if not isinstance(case.task, TeamTask):
        raise NotApplicableError("it is for a team's task")
    return functools.partial(make, case.task, wrap=case.wrap)


def _pettingzoos_checks() -> Any:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # They import games in a retired way.
        try:
            import pettingzoo.test
        except ImportError as error:
            raise NotApplicableError(f"PettingZoo's checks need {error.name}") from None
    return pettingzoo.test


def _play(env: Any) -> list[Any]:
    """Everything that a parallel environment returns under seeded random actions."""
    results = []
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    for _ in range(_CYCLES):
        results.append(env.step({agent: env.action_space(agent).sample() for agent in env.agents}))
        if not env.agents:
            results.append(env.reset())
    return results


def pettingzoos_own_checks_pass(case: Case) -> None:
    parallel = _maker(case)
    aec = _maker(case, aec_env)
    checks = _pettingzoos_checks()
    with contextlib.redirect_stdout(io.StringIO()):
        checks.parallel_api_test(parallel(), num_cycles=_CYCLES)
        checks.api_test(aec(), num_cycles=_CYCLES)
        checks.parallel_seed_test(parallel, num_cycles=_CYCLES)
        checks.seed_test(aec, num_cycles=_CYCLES)
        checks.state_test(aec(), parallel())
        checks.max_cycles_test(types.SimpleNamespace(parallel_env=parallel, env=aec))


def pettingzoos_render_check_passes(case: Case) -> None:
    aec = _maker(case, aec_env)
    case.need_view()
    need_unseen_windows()
    _pettingzoos_checks().render_test(aec)


def parallel_copies_and_snapshots_continue_identically(case: Case) -> None:
    make = _maker(case)
    env = make()
    restored = make()
    env.reset(seed=1)
    _play(env)
    restored.restore(pickle.loads(pickle.dumps(env.snapshot())))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored]
    expected = plain(_play(env))
    expect(all(plain(_play(twin)) == expected for twin in twins), "a copy goes on differently")


def a_missing_or_wrong_action_names_its_agent_and_changes_nothing(case: Case) -> None:
    env = _maker(case)()
    env.reset(seed=2)
    before = plain(env.snapshot())
    last = env.agents[-1]
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    for wrong in (2**30, -(2**30), actions[last] * np.nan, None, "up", [[0], [0, 1]], actions[last] + 2**30):
        with refused(f"the action {wrong!r}", last):
            env.step(actions | {last: wrong})
    with refused("a missing action", last):
        env.step({agent: actions[agent] for agent in env.agents[:-1]})
    with refused("an action for nobody", "agent_777"):
        env.step(actions | {"agent_777": 0})
    expect(plain(env.snapshot()) == before, "a refused step changed the state")


CHECKS = (
    pettingzoos_own_checks_pass,
    pettingzoos_render_check_passes,
    parallel_copies_and_snapshots_continue_identically,
    a_missing_or_wrong_action_names_its_agent_and_changes_nothing,
)
