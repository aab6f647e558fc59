"""The trained partners and baselines that come with the package."""

import itertools
import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.kitchen.dataset import REWARD, gather_dataset
from decisiongym.cli.main import main
from decisiongym.core import registry
from decisiongym.core.partner import Partner
from decisiongym.core.trained_pool import read_pool
from decisiongym.envs.kitchen.layout import CLASSICS
from decisiongym.experiments.pools import trials
from decisiongym.experiments.pools.recipe import recipe_for
from tests.processes import python

NAMES = [*(f"Kitchen-v1/{layout}" for layout in CLASSICS), "Foraging-v1", "PredatorPrey-v1"]
BASELINES = ("ippo", "fcp", "mep")
every_pool = pytest.mark.parametrize("name", NAMES)


def task_of(name):
    env_id, _, layout = name.partition("/")
    return dg.make_task(env_id, **{"layout": layout} if layout else {})


def test_all_of_it_ships_in_under_15_megabytes():
    assert sorted(registry.shipped_pools) == sorted(NAMES)
    assert sorted(registry.shipped_agents) == sorted(f"{name}/{agent}" for name in NAMES for agent in BASELINES)
    files = [file for pool in registry.shipped_pools.values() for file in pool.parent.glob("*.zip")]
    assert sum(file.stat().st_size for file in files) < 15_000_000


def test_it_loads_without_torch():
    code = """
import sys
sys.modules["torch"] = None
import decisiongym as dg
agent = dg.load_agent("Foraging-v1/mep")
print(dg.evaluate(agent, "Foraging-v1", episodes=200)["score"])
"""
    assert float(python("-c", code).stdout) > 0.3


@every_pool
def test_the_splits_are_full_and_share_no_seed_or_bias_and_every_member_passed(name):
    pool = read_pool(registry.shipped_pools[name])
    assert len(pool.members["train"]) >= 24
    assert (len(pool.members["validation"]), len(pool.members["test"])) == (6, 10)
    for one, other in itertools.combinations(pool.members.values(), 2):
        for a, b in itertools.product(one, other):
            assert a.facts["seed"] != b.facts["seed"] and a.facts["bias"] != b.facts["bias"]
    for member in itertools.chain(*pool.members.values()):
        assert member.facts["worst_return"] >= pool.findings["least_return"] > 0
        assert member.facts["robustness"] >= trials.LEAST_ROBUSTNESS
        assert member.facts["recovery"] >= trials.LEAST_RECOVERY


@every_pool
def test_the_command_with_no_further_flags_follows_the_recipe_that_made_it(name):
    assert vars(recipe_for(task_of(name), {})) == read_pool(registry.shipped_pools[name]).recipe


@every_pool
def test_the_best_responses_earn_what_is_stored(name):
    task = task_of(name).replace(split="test")
    shares = []
    for partner in task.pool[::3]:
        agent = partner.response.agent
        response = agent if isinstance(agent, dict) else Partner("response", agent)
        earned = dg.cross_play([response], task, [partner], seed=1, episodes=40_000 // task.horizon)
        shares.append(earned.item() / partner.response.returns.mean())
    np.testing.assert_allclose(shares, 1, atol=0.15 if name.startswith("Predator") else 0.03)


@pytest.mark.parametrize("layout", CLASSICS)
def test_each_training_partner_of_the_kitchen_earns_with_its_teammate_what_is_stored(layout):
    name = f"Kitchen-v1/{layout}"
    dataset = gather_dataset(task_of(name).replace(split="train"), "compact", 4, detours=0, slips=0, seed=0)
    soups = dataset.steps[..., REWARD].sum(axis=2).reshape(2, -1, 4).mean(axis=(0, 2))
    stored = [member.facts["pair_return"] for member in read_pool(registry.shipped_pools[name]).members["train"]]
    np.testing.assert_allclose(20 * soups, stored, atol=20)


@every_pool
def test_the_baselines_have_learned_and_pass_no_reference(name):
    task = task_of(name)
    for baseline in BASELINES:
        agent = dg.load_agent(f"{name}/{baseline}")
        assert agent.task.rules_digest == task.rules_digest
        metrics = dg.evaluate(agent, task, episodes=120_000 // task.horizon)
        assert max(value for key, value in metrics.items() if key.startswith("score_with_")) < 1.05
    at_random = dg.cross_play(["random"], task, episodes=40).item()
    assert dg.cross_play([f"{name}/ippo"], task, episodes=40).item() > 5 * abs(at_random)


def test_options_that_no_pool_fits_get_the_command_that_makes_one(write, capsys):
    layout = write(json.dumps({"grid": ["XPXX", "O1 S", "X2 X", "XDXX"]}), "my room.layout")
    task = dg.make_task("Kitchen-v1", layout=layout, cooking="manual")
    assert dg.parallel_env(task).possible_agents == ["agent_0", "agent_1"]
    with pytest.raises(dg.InputError) as refusal:
        dg.make(task)
    assert f"decisiongym pool --env decisiongym/Kitchen-v1 --set 'layout={layout}' cooking=manual --out" in str(
        refusal.value
    )
    assert main(["compare", "--env", "Foraging-v1", "--set", "size=9", "--agents", "random"]) == 2
    assert "decisiongym pool --env decisiongym/Foraging-v1 --set size=9 --out" in capsys.readouterr().err
    with pytest.raises(dg.InputError, match="--set prey=evader"):
        dg.make("PredatorPrey-v1", prey="evader")


def test_added_rewards_and_the_form_leave_the_pool_and_the_score_alone():
    agent = dg.load_agent("decisiongym/kitchen-v1/cramped_room/fcp")
    changed = dg.make_task("Kitchen-v1", shaping=True, event_rewards=[{"stay": 1}, {}], observation="lossless")
    assert dg.evaluate(agent, changed, episodes=40) == dg.evaluate(agent, "Kitchen-v1", episodes=40)


def test_the_baselines_are_listed_and_a_wrong_name_gets_the_nearest(capsys):
    assert main(["list"]) == 0
    assert "Kitchen-v1/coordination_ring/mep" in capsys.readouterr().out
    with pytest.raises(dg.InputError, match="Kitchen-v1/coordination_ring/mep"):
        dg.load_agent("Kitchen-v1/coordination_rng/mep")
