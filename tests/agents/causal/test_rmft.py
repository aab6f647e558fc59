import numpy as np
import pytest
import torch

import decisiongym as dg
from decisiongym.agents.causal.history_networks import CountsPerceptron, HistoryTransformer
from tests.pretend_gpu import PretendGPU

TASK = dg.make_task("decisiongym/BayesBandit-v0", arms=2, rounds=10)
RANDOM_REGRET = 10 * (2 / 3 - 1 / 2)


@pytest.mark.parametrize("kind", [CountsPerceptron, HistoryTransformer])
def test_a_network_gives_the_same_token_by_token_and_ignores_the_future(kind):
    torch.manual_seed(0)
    network = kind(3, 8, 16)
    tokens = torch.randint(6, (5, 8))
    cache = network.new_cache(5)
    with torch.no_grad():
        one_by_one = torch.cat([network(tokens[:, [place]], cache, place) for place in range(8)], dim=1)
        torch.testing.assert_close(one_by_one, network(tokens))


@pytest.mark.parametrize("selection", ["least-regret", "advantage"])
def test_it_learns_and_acts_as_its_best_iteration(selection):
    agent = dg.make_agent("rmft", TASK, iterations=30, selection=selection).learn()
    metrics = dg.evaluate(agent, TASK)
    assert list(agent.validation_regrets) == [10, 20, 30]
    assert metrics["regret"] < 0.75 * RANDOM_REGRET
    assert metrics["regret"] == pytest.approx(min(agent.validation_regrets.values()), abs=0.08)
    assert metrics["validation_regret_after_20"] == agent.validation_regrets[20]


def test_a_worse_iteration_replaces_the_best_only_if_asked():
    agents = [dg.make_agent("rmft", TASK, iterations=20, keep_best=keep).learn() for keep in (True, False)]
    for agent in agents:
        agent.network["latest"].score[-1].weight.data *= -1
        agent.learn(1)
    kept, last = (dg.evaluate(agent, TASK, episodes=1000)["regret"] for agent in agents)
    assert kept < RANDOM_REGRET < last


def test_the_runs_that_count():
    regrets = np.array([[3.0, 1.0, 2.0], [0.0, 0.0, 6.0]])
    assert dg.make_agent("rmft", TASK, runs=3, kept_runs=2)._weights_of(regrets).tolist() == [[0, 1, 1], [1, 1, 0]]
    assert dg.make_agent("rmft", TASK, selection="advantage")._weights_of(regrets).tolist() == [[-1, 1, 0], [2, 2, -4]]
    with pytest.raises(dg.InputError, match="cannot keep 4 of 3 runs"):
        dg.make_agent("rmft", TASK, runs=3, kept_runs=4)


@pytest.mark.parametrize("network", ["mlp", "transformer"])
def test_it_keeps_its_tensors_on_its_device(network):
    settings = {"network": network, "iterations": 2, "validation_episodes": 8}
    on_cpu = dg.evaluate(dg.make_agent("rmft", TASK, **settings).learn(), TASK, episodes=8)
    with PretendGPU():
        on_gpu = dg.evaluate(dg.make_agent("rmft", TASK, device="mps", **settings).learn(), TASK, episodes=8)
    assert on_gpu == pytest.approx(on_cpu)
