"""What the conformance suite runs over: every registered id, and the shapes that no id has yet."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import decisiongym as dg
from decisiongym.core import registry
from decisiongym.core.team import TeamTask

IDS = dg.list_environments()
TEAM_IDS = [env_id for env_id in IDS if issubclass(registry.task_class(env_id), TeamTask)]
TOY = "tests.toy_tasks:Walk"


def short(env_id):
    """Options under which episodes end within a test's few steps."""
    options = dg.make_task(env_id).options
    limits = [("rounds", 9), ("queries", 2), *[("horizon", 11)] * hasattr(options, "partners")]
    return {name: value for name, value in limits if hasattr(options, name)}


CASES = [(env_id, short(env_id)) for env_id in IDS] + [
    ("decisiongym/CausalBandit-v0", {"model": "lee-3", "rounds": 7, "wrap": ["history"]}),
    ("decisiongym/RockSample-v0", {"wrap": ["belief"]}),
    ("decisiongym/Tiger-v0", {"wrap": ["history"], "observation": "state"}),
    (TOY, {}),
    (TOY, {"wrap": [{"name": "history", "length": 3}]}),
]

every_id = pytest.mark.parametrize("env_id", IDS)
every_case = pytest.mark.parametrize(
    ("env_id", "options"), CASES, ids=[f"{name}{options or ''}" for name, options in CASES]
)


@contextmanager
def only_expected_warnings(env_id):
    with warnings.catch_warnings():
        entry = registry.environments.get(env_id)
        for pattern in entry.expected_warnings if entry else ():
            warnings.filterwarnings("ignore", f".*{pattern}")
        yield


def actions_for(env, count, seed=0):
    env.action_space.seed(seed)
    return [env.action_space.sample() for _ in range(count)]


def play(env, actions):
    """Everything that a single environment returns, with a reset after each episode."""
    seen = []
    for action in actions:
        seen.append(env.step(action))
        if seen[-1][2] or seen[-1][3]:
            seen.append(env.reset())
    return seen


def plain(value):
    """Lists and Python numbers, so that values compare whatever their NumPy types."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def same(first, second):
    return data_equivalence(first, second, exact=True)
