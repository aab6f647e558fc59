import itertools
import json

import pytest

import decisiongym as dg
from decisiongym.agents.search.schedules import shells
from decisiongym.envs.search.informed import Costs
from tests.public_data import DATA, needs_data

HOPELESS = dg.make_task("decisiongym/VerifySearch-v0", ceiling=1e-9)


def runs_of_actions(name, task, steps, **settings):
    """Each action with how often it came in a row."""
    agent = dg.make_agent(name, task, **settings)
    env = dg.make(task)
    observation, memory = env.reset(seed=0)[0], None
    actions = []
    for _ in range(steps):
        action, memory = agent.predict(observation, memory)
        observation = env.step(action)[0]
        actions.append(action)
    return [(action, len(list(run))) for action, run in itertools.groupby(actions)]


@needs_data
def test_the_shells_are_the_stored_ones():
    stored = json.loads((DATA / "online-decisions" / "online_decisions.json").read_text())["shells"]
    assert [list(stage) for stage in itertools.islice(shells(Costs(1, 10)), len(stored))] == stored


def test_each_searcher_keeps_to_its_schedule():
    assert runs_of_actions("adap", HOPELESS, 146) == [(0, 8), (1, 6), (0, 32), (1, 12), (0, 64), (1, 24)]
    assert runs_of_actions("steady-search", HOPELESS, 22) == [(0, 10), (1, 1)] * 2
    assert runs_of_actions("best-of-n", HOPELESS, 14, n=5, k=2) == [(0, 5), (1, 2), (2, 1), (0, 4), (1, 2)]


def test_a_shell_ends_when_the_pool_runs_out():
    assert runs_of_actions("adap", HOPELESS.replace(verify_cost=1), 25) == [(0, 4), (1, 4), (0, 8), (1, 8), (0, 1)]


def test_best_of_n_cannot_verify_more_than_it_generates():
    with pytest.raises(dg.InputError, match="k=4 of n=2"):
        dg.make_agent("best-of-n", HOPELESS, n=2)
