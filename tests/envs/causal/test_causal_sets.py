import itertools

import networkx
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.causal import CausalGraph, intervention_sets, random_model
from decisiongym.envs.common import hull
from tests.oracles import game_value
from tests.public_data import CAUSAL, needs_data, records


def sets(*groups):
    return set(map(frozenset, groups))


def test_one_territory_for_each_reward_drops_what_a_joint_one_keeps():
    graph = CausalGraph(directed=[("Z", "Y1")], bidirected=[("Z", "Y2")])
    assert intervention_sets(graph, ["Y1", "Y2"]) == sets("Z")
    assert intervention_sets(graph, ["Y1", "Y2"], kind="joint-territory") == sets("", "Z")
    chain = CausalGraph(directed=[("Y1", "Z"), ("Z", "Y2"), ("Y1", "Y2")])
    assert intervention_sets(chain, ["Y1", "Y2"]) == sets("", "Z")
    assert intervention_sets(chain, ["Y1", "Y2"], manipulable=[]) == sets("")


@needs_data
def test_the_sets_equal_the_reference_ones():
    for case in records(CAUSAL / "pomis.json") + records(CAUSAL / "ppomis.json"):
        graph = CausalGraph(case["nodes"], case["directed"], case["bidirected"])
        rewards = case.get("rewards") or [case["reward"]]
        manipulable = set(case["nodes"]) - {*rewards, *case.get("non_manipulable", ())}
        kinds = {"pomis": "ppomis", "ppomis": "ppomis", "mis": "mis", "joint_territory": "joint-territory"}
        for field in kinds.keys() & case.keys():
            assert intervention_sets(graph, rewards, manipulable, kinds[field]) == sets(*case[field]), case["name"]


@pytest.mark.parametrize("seed", range(150))
def test_no_arm_lies_beyond_the_hull_of_the_ppomis_arms(seed):
    count = 1 + seed % 3
    model = random_model(
        seed=seed, nodes=5 + seed % 2, rewards=count, edge_probability=0.5, confounding=0.1 + seed % 4 / 10
    )
    manipulable = [name for name in model.graph.nodes if name[0] == "V"][seed % 5 == 0 :]
    options = {"model": model, "rewards": {f"Y{index + 1}": 1 for index in range(count)}, "manipulable": manipulable}
    few, every = (dg.make_task("decisiongym/CausalBandit-v0", arms=kind, **options) for kind in ("ppomis", "all"))
    assert hull.margins(few.means, every.means).min() > -1e-10
    for arm in [vertex[0] for vertex in every.frontier]:  # And by an independent program, where it could fail.
        assert game_value(few.means - every.means[arm]) > -1e-8
    families = [
        intervention_sets(model.graph, options["rewards"], manipulable, kind)
        for kind in ("ppomis", "joint-territory", "mis", "all")
    ]
    assert all(smaller <= larger for smaller, larger in itertools.pairwise(families))
    assert len(families[-1]) == 2 ** len(manipulable)


def test_a_long_chain_takes_no_walk_over_its_subsets():
    names = [f"V{index}" for index in range(200)]
    chain = CausalGraph(names, itertools.pairwise(names), [(name, names[-1]) for name in names[100:-1]])
    assert intervention_sets(chain, names[-1:]) == {frozenset([name]) for name in names[99:-1]}


def test_hidden_nodes_are_projected_out_and_networkx_round_trips():
    whole = networkx.DiGraph([("A", "H"), ("H", "B"), ("H", "G"), ("G", "C"), ("D", "A")], bidirected=[("D", "G")])
    networkx.set_node_attributes(whole, {"H": True, "G": True}, "hidden")
    graph = CausalGraph.from_networkx(whole)
    assert graph == CausalGraph("ABCD", [("A", "B"), ("A", "C"), ("D", "A")], [("C", "B"), ("C", "D")])
    assert CausalGraph.from_networkx(graph.to_networkx()) == graph != CausalGraph("ABCD", graph.directed)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: CausalGraph(directed=[("A", "B"), ("B", "C"), ("C", "A")]), "cycle: A -> B -> C -> A"),
        (lambda: CausalGraph(["A", "B"], [("A", "C")]), "unknown variable 'C'. Valid: A, B"),
        (lambda: CausalGraph(bidirected=[("A", "A")]), "itself"),
        (lambda: CausalGraph(directed=["AB"]), "pair"),
        (lambda: intervention_sets(CausalGraph("AB"), ["C"]), "Valid: A, B"),
        (lambda: intervention_sets(CausalGraph("AB"), []), "one reward"),
        (lambda: intervention_sets(CausalGraph("AB"), ["A"], ["A"]), "never set"),
        (lambda: intervention_sets(CausalGraph("AB"), ["A"], kind="pomis"), "Did you mean 'ppomis'"),
        (lambda: intervention_sets(CausalGraph(map(str, range(60))), ["0"], kind="all"), "fewer variables"),
    ],
)
def test_a_wrong_graph_or_question_is_refused(call, cause):
    with pytest.raises(dg.InputError, match=cause):
        call()


@pytest.mark.parametrize("seed", range(60))
def test_gaps_vertices_and_the_constrained_optimum_agree_with_scipy(seed):
    from scipy.optimize import linprog

    rng = np.random.default_rng(seed)
    means = rng.random((rng.integers(1, 12), 1 + seed % 4))
    means = np.round(means * 4) / 4 if seed % 3 else means * 200 - 50  # Ties, or another scale.
    assert hull.gaps(means) == pytest.approx([game_value(means - arm) for arm in means], abs=1e-8)
    points = np.unique(means, axis=0)
    corners = [
        one
        for index, one in enumerate(points)
        if len(points) == 1 or game_value(np.delete(points, index, 0) - one) < -1e-8
    ]
    expected = {tuple(np.flatnonzero((means == corner).all(axis=1))) for corner in corners}
    assert {tuple(group) for group in hull.frontier(means)} == expected
    floors = np.append(-np.inf, means[rng.integers(len(means), size=means.shape[1]), np.arange(means.shape[1])][1:])
    ours = hull.constrained_optimum(means, floors)
    theirs = linprog(-means[:, 0], -means[:, 1:].T, -floors[1:], np.ones((1, len(means))), [1])
    assert (ours is not None) == theirs.success
    if ours:
        assert ours.value == pytest.approx(-theirs.fun, abs=1e-7)
        assert (means[:, 0] + (means[:, 1:] - floors[1:]) @ ours.prices[1:]).max() == pytest.approx(
            ours.value, abs=1e-7
        )
