"""What the conformance suite runs over: every registered id, and the shapes that no id has."""

import pytest

import decisiongym as dg
from decisiongym.core import lookup
from decisiongym.core.team import TeamTask
from decisiongym.envs.causal import LinearModel

IDS = dg.list_environments()
TEAM_IDS = [env_id for env_id in IDS if issubclass(lookup.task_class(env_id), TeamTask)]
LINEAR = LinearModel({"U": {}, "X": {"U": 1.0}, "Y": {"X": 2.0, "U": -1.0}}, hidden=["U"])
CANDIDATES = {"prompt": list("aaabb"), "score": [1, 2, 3, 5, 5], "passed": [0, 0, 1, 1, 0]}
TOY = "tests.toy_tasks:Walk"

every_id = pytest.mark.parametrize("env_id", IDS)


def short(env_id):
    """Options under which episodes end within a test's few steps."""
    options = lookup.task_class(env_id).Options
    limits = {"rounds": 9, "queries": 2}
    if env_id in TEAM_IDS:
        limits["horizon"] = 11
    return {name: value for name, value in limits.items() if hasattr(options, name)}


CASES = [
    *((env_id, short(env_id)) for env_id in IDS),
    *((env_id, short(env_id) | {"partners": "default"}) for env_id in TEAM_IDS),
    ("decisiongym/CausalBandit-v0", {"model": "lee-3", "rounds": 7, "wrap": ["history"]}),
    ("decisiongym/CausalBandit-v0", {"model": LINEAR, "rewards": {"Y": 1}, "values": {"X": [0, 1]}, "rounds": 7}),
    ("decisiongym/CausalBandit-v0", {"reward_noise": 0.5, "arms": [{}, {"A": 1}], "vector_reward": True, "rounds": 7}),
    ("decisiongym/VerifySearch-v0", {"candidates": CANDIDATES, "horizon": 11}),
    ("decisiongym/RockSample-v0", {"wrap": ["belief"]}),
    ("decisiongym/Tiger-v0", {"wrap": ["history"], "observation": "state"}),
    ("decisiongym/PredatorPrey-v0", {"prey": "seat", "horizon": 11}),
    ("decisiongym/PredatorPrey-v0", {"prey": "random", "partners": "chaser", "num_controlled": 2, "horizon": 11}),
    ("decisiongym/Foraging-v0", {"sight": 2, "wrap": ["history"], "horizon": 11}),
    (TOY, {}),
    (TOY, {"wrap": [{"name": "history", "length": 3}]}),
]
