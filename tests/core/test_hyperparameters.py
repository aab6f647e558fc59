"""Where an agent's settings come from, seen through public names."""

from dataclasses import dataclass
from typing import ClassVar

import pytest

import decisiongym as dg
from decisiongym import authoring as kit
from tests.conformance.cases import TEAM_IDS

BELIEF = {"name": "belief", "countdown": 16}


def class_of(agent, env_id):
    return type(dg.make_agent(agent, env_id))


def with_hook(env_id, hook):
    """A user's subclass of a bundled task, whose ``agent_defaults`` is ``hook``."""

    class Mine(type(dg.make_task(env_id))):
        agent_defaults = hook

    return Mine()


@dataclass(frozen=True)
class Layers:
    recipe: str | None = kit.option(None, "")
    first: str = kit.option("class", "")
    second: str = kit.option("class", "")
    third: str = kit.option("class", "")
    fourth: str = kit.option("class", "")


class Layered(dg.Agent[Layers]):
    recipes: ClassVar = {"paper": {"third": "recipe", "fourth": "recipe"}}


def test_the_task_overrides_the_class_a_recipe_the_task_and_the_user_all():
    task = with_hook("Tiger-v0", lambda self, agent: dict.fromkeys(("second", "third", "fourth"), "task"))
    assert Layered(task, recipe="paper", fourth="user").settings == Layers("paper", "class", "task", "recipe", "user")
    assert Layered(task).settings == Layers(None, "class", "task", "task", "task")


def test_a_subclass_of_ppo_keeps_the_belief_wrapper():
    class Mine(class_of("ppo", "Tiger-v0")):
        pass

    assert list(Mine("Tiger-v0").settings.wrap) == [BELIEF]
    assert Mine("Tiger-v0").settings == dg.make_agent("ppo", "Tiger-v0").settings


def test_a_mixin_that_is_an_agent_does_not_hide_its_siblings_settings():
    class Quiet(dg.Agent):
        pass

    class Mine(Quiet, Layered):
        pass

    assert Mine("Tiger-v0", first="user").settings.first == "user"


def test_a_bundled_task_answers_for_an_agent_with_what_it_inherits():
    task = dg.make_task("Tiger-v0")
    assert task.agent_defaults("robust-ppo")["wrap"] == [BELIEF]
    assert task.agent_defaults("random") == task.agent_defaults("nobody") == {}


def test_a_hook_is_asked_about_a_bundled_agent_once_and_by_its_own_name():
    asked = []

    def hook(self, agent):
        asked.append(agent)
        return {"poam": {"gamma": 0.25}}[agent]

    assert dg.make_agent("poam", with_hook("BitGame-v0", hook)).settings.gamma == 0.25
    assert asked == ["poam"]


def test_a_hook_that_ignores_the_name_is_still_overridden_by_a_recipe():
    task = with_hook("BitGame-v0", lambda self, agent: {"gamma": 0.25, "gae_lambda": 0.5})
    paper = dg.make_agent("ippo", task, recipe="paper").settings
    assert (paper.gamma, paper.gae_lambda) == (0.99, 0.5)
    assert dg.make_agent("ippo", task).settings.gamma == dg.make_agent("ppo", task).settings.gamma == 0.25


def test_a_hook_can_add_to_its_benchmarks_values_or_drop_them():
    bundled = dg.make_task("Tiger-v0")
    adding = with_hook("Tiger-v0", lambda self, agent: type(bundled).agent_defaults(self, agent) | {"lanes": 3})
    settings = dg.make_agent("robust-ppo", adding).settings
    assert (list(settings.wrap), settings.lanes) == ([BELIEF], 3)
    assert not dg.make_agent("robust-ppo", with_hook("Tiger-v0", lambda self, agent: {})).settings.wrap


def test_a_hooks_values_reach_a_users_subclass_unless_it_has_its_own():
    class Mine(class_of("ppo", "Tiger-v0")):
        pass

    table = {"ppo": {"gamma": 0.25, "lanes": 3}, f"{Mine.__module__}:{Mine.__qualname__}": {"lanes": 5}}
    settings = Mine(with_hook("Tiger-v0", lambda self, agent: table.get(agent, {}))).settings
    assert (settings.gamma, settings.lanes) == (0.25, 5)


def test_a_misspelt_setting_in_a_hook_is_refused():
    with pytest.raises(dg.InputError, match="Did you mean 'gamma'"):
        dg.make_agent("ppo", with_hook("Tiger-v0", lambda self, agent: {"gama": 0.25}))


@pytest.mark.parametrize("env_id", TEAM_IDS)
def test_every_ppo_method_trains_on_the_same_rewards(env_id):
    task = dg.make_task(env_id)
    methods = ["ippo", "mappo", "ippo-naht", "poam", "banzhaf-ippo", "banzhaf-poam"]
    if task.shares_reward:
        methods += ["shapley-ippo", "shapley-poam"]
    changes = {method: dg.make_agent(method, task).settings.train_options for method in methods}
    assert changes == dict.fromkeys(methods, changes["ippo"])
    assert bool(changes["ippo"]) or env_id not in ("decisiongym/Kitchen-v0", "decisiongym/MovingOut-v0")
