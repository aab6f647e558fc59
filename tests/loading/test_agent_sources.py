import numpy as np
import pytest
from gymnasium import spaces

import decisiongym as dg
from decisiongym.core.agent_source import agent_source
from decisiongym.loading.agents import build_agent, load_if_saved
from decisiongym.loading.outside import AgentAdapter
from tests.toy_tasks import Heads

PENNIES = dg.make_task("tests.toy_tasks:Pennies")


def test_every_way_to_name_an_agent_gives_that_agent(tmp_path):
    path = tmp_path / "heads.zip"
    Heads(PENNIES).save(path)
    names = ["tests.toy_tasks:Heads", Heads, Heads(PENNIES), path, str(path), str(tmp_path / "heads")]
    sources = [agent_source(name) for name in names]
    assert isinstance(load_if_saved(str(path)), Heads)
    path.unlink()
    assert [type(build_agent(source, PENNIES)) for source in sources] == [Heads] * len(names)


def test_a_registered_name_wins_over_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Heads(PENNIES).save("random.zip")
    assert load_if_saved("random") is None
    assert build_agent(agent_source("Random"), PENNIES, seed=3).seed == 3


@pytest.mark.parametrize(("given", "cause"), [(7, "object with predict"), ("runs/absent", "No such file")])
def test_what_names_no_agent_is_refused(given, cause):
    with pytest.raises(dg.InputError, match=cause):
        agent_source(given)


def test_an_outside_agent_needs_only_predict_and_gets_the_form_that_has_its_space():
    class Bare:
        def predict(self, observation, state, episode_start):
            return [0] * len(observation), None

    task = dg.make_task("tests.toy_tasks:Walk")
    adapter = AgentAdapter(Bare())
    assert adapter.initial_state(np.zeros(2, np.uint64)) is None
    assert adapter.predict(np.zeros(2), None, np.ones(2, bool))[0].tolist() == [0, 0]
    assert adapter.form(task) == "parts"
    adapter.agent.observation_space = spaces.Box(-4, 4, (1,))
    assert adapter.form(task) == "state"
    assert adapter.mismatch(task.forms["state"].space, task.action_space) is None
    assert adapter.mismatch(task.observation_space, task.action_space).startswith("observation_space is Box")
