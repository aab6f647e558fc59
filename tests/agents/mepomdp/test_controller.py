import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.policy_graph import draw_policy, policy_graph
from decisiongym.envs.mepomdp import Model, rock_sample

TIGER = dg.make_task("decisiongym/Tiger-v0").model


def test_a_controller_is_driven_by_names():
    controller = solve(TIGER, 3).policy.start(seed=0)
    assert (controller.action, controller.belief) == ("listen", {"tiger-left": 0.5, "tiger-right": 0.5})
    assert controller.step("hear-left") == "listen"
    assert controller.belief["tiger-left"] == pytest.approx(0.85)
    assert controller.step("hear-left") == controller.action == "open-right"
    assert controller.step("hear-right") is None
    with pytest.raises(dg.InputError, match="receding"):
        controller.step("hear-left")


def test_an_impossible_observation_is_refused_by_name_and_changes_nothing():
    controller = solve(rock_sample(3, [(2, 2)], 1), 3).policy.start(seed=0)
    belief = controller.belief
    with pytest.raises(dg.InputError, match="'good' is impossible after the action 'east'"):
        controller.step("good")
    with pytest.raises(dg.InputError, match="none, good, bad"):
        controller.step("shiny")
    assert (controller.steps, controller.belief, controller.step("none")) == (0, belief, "east")


def test_a_receding_controller_solves_again_from_its_beliefs():
    controller = solve(TIGER, 2).policy.start(seed=0, receding=True)
    # The adversary still picks the side, so listening stays best.
    assert [controller.step("hear-left") for _ in range(2)] == ["listen", "listen"]
    shuffled = Model(np.full((3, 2, 2), 0.5), np.tile(np.eye(2), (3, 1, 1)), [[0, 0], [1, -3], [-3, 1]], np.eye(2))
    controller = solve(shuffled, 1).policy.start(seed=0, receding=True)
    assert [controller.action, *map(controller.step, "0110")] == ["0", "1", "2", "2", "1"]


def test_seeds_draw_the_plans_in_proportion():
    policy = solve(Model([np.eye(2)] * 2, np.ones((2, 2, 1)), np.diag([1, 3]), np.eye(2)), 1).policy
    firsts = [policy.start(seed).action for seed in range(400)]
    assert firsts.count("0") == pytest.approx(300, abs=35)
    assert firsts[:20] == [policy.start(seed).action for seed in range(20)]
    assert {int(policy.predict(1, deterministic=True)[0]) for _ in range(60)} == {0, 1}


def test_the_graph_merges_equal_plans_and_refuses_a_large_policy():
    steps, first_probabilities = policy_graph(solve(TIGER, 3).policy)
    assert [sorted(node.action for node in nodes) for nodes in steps] == [[0], [0, 0], [0, 1, 2]]
    assert first_probabilities == {0: pytest.approx(1)}
    with pytest.raises(dg.InputError, match="too many to draw"):
        draw_policy(solve(TIGER, 100).policy, "")
