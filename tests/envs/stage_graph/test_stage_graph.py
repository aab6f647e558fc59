"""``StageGraph-v0``: its graphs, rules, event chain and text wrapper, and the readers of graphs and questions."""

import itertools
import json
import math

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisiongym as dg
from decisiongym.envs.stage_graph import diagnose_answers, read_graph, read_musique
from tests.public_data import MUSIQUE, needs_data

ID = "decisiongym/StageGraph-v0"
# Stages {0, 1}, {2, 3, 4} and {5, 6}. STOP is 7.
TINY = {"edges": [[0, 1], [0, 2], [1, 3], [2, 3], [3, 4], [3, 5], [4, 6], [5, 6]], "stages": [0, 0, 1, 1, 1, 2, 2]}


def as_set(pairs):
    return set(map(tuple, pairs.tolist()))


def digraph(task):
    graph = nx.DiGraph(task.edges.tolist())
    graph.add_nodes_from(range(task.graph.nodes))
    return graph


def test_edges_appear_with_their_probability_and_never_skip():
    source, target = dg.make_task(ID, stages=3, nodes_per_stage=100, edge_probability=0.2).edges.T
    rise = target // 100 - source // 100
    assert set(rise) == {0, 1} and (source < target).all()
    assert [(rise == 0).sum() / (3 * 4950), (rise == 1).sum() / 20_000] == pytest.approx([0.2, 0.2], abs=0.01)


@pytest.mark.parametrize(("preset", "width", "share"), [("small", 10, 0.25), ("paper", 30, 0.15), ("llm", 30, 0.15)])
def test_pairs_and_splits_agree_with_networkx(preset, width, share):
    task = dg.make_task(ID, preset=preset, graph_seed=3)
    graph = digraph(task)
    train = as_set(task.pairs("train"))
    test = as_set(task.pairs("test"))
    every = {(u, v) for u in graph for v in nx.descendants(graph, u) if v // width > u // width}
    assert train | test == every and not train & test and not test & set(graph.edges)
    for stages in itertools.combinations(range(len(graph) // width), 2):
        free = {(u, v) for u, v in every - set(graph.edges) if (u // width, v // width) == stages}
        assert abs(len(free & test) - share * len(free)) <= 0.5
    assert as_set(task.pairs("test", horizon=2)) == {(u, v) for u, v in test if v // width - u // width == 2}
    validation = as_set(task.pairs("validation"))
    assert validation and validation < train and as_set(task.for_tuning().pairs("train")) == train - validation
    assert task.horizon == nx.dag_longest_path_length(graph) + 1


def test_demonstrations_are_twenty_uniform_walks_of_each_adjacent_training_pair():
    task = dg.make_task(ID)
    graph = digraph(task)
    paths = task.demonstrations()
    assert sorted((path[0], path[-1]) for path in paths) == sorted([*as_set(task.pairs("train", 1))] * 20)
    assert all(nx.is_path(graph, path) for path in paths)
    walks = dg.make_task(ID, graph=TINY, held_out=0).demonstrations(walks=2000)
    to_four = [tuple(path) for path in walks if (path[0], path[-1]) == (0, 4)]
    assert set(to_four) == {(0, 1, 3, 4), (0, 2, 3, 4)} and to_four.count((0, 1, 3, 4)) == pytest.approx(1000, abs=80)


def test_cut_demonstrations_end_in_a_middle_stage_on_training_pairs():
    task = dg.make_task(ID)
    ends = [(path[0], path[-1]) for path in task.demonstrations(horizon=3, cut=0.2)]
    assert set(ends) <= as_set(task.pairs("train"))
    assert np.mean([goal < 30 for _, goal in ends]) == pytest.approx(0.2, abs=0.04)


def test_a_large_graph_samples_true_pairs_and_is_solved_by_shortest_paths():
    task = dg.make_task(ID, stages=4, nodes_per_stage=600, edge_probability=0.003)
    graph = digraph(task)
    test = task.pairs("test")
    assert all(nx.has_path(graph, *pair) for pair in test[:: len(test) // 100].tolist())
    assert not as_set(test) & as_set(task.pairs("train"))
    assert dg.evaluate(dg.make_agent("shortest-path", task), task, episodes=90)["score"] == 1


@pytest.mark.parametrize(
    ("goal", "actions", "options", "rewards"),
    [
        (6, [2, 3, 5, 6, 7], {}, [0, 0, 0, 0, 1.5]),
        (6, [2, 3, 5, 6], {"stop": "forced"}, [0, 0, 0, 1.5]),
        (6, [1, 3, 4, 6, 7], {"shaping": True}, [0.1, 0.3, 0.1, 0.1, 1.5]),
        (4, [2, 3, 4, 7], {"shaping": True}, [-0.1, -0.1, 0.1, 1.5]),
        (6, [2, 7], {"shaping": True}, [0.3, -0.1]),
        (6, [2, 5], {"shaping": True}, [0.3, -0.25]),
        (3, [2, 3, 4, 7], {}, [0, 0, 0, 0]),
        (6, [2, 3, 5, 6, 7], {"shaping": "potential"}, [0.2, 0, 0.2, 0, 1.1]),
        (6, [2, 0], {"shaping": "potential"}, [0.2, -0.2]),
    ],
)
def test_rewards(goal, actions, options, rewards):
    env = dg.make(ID, graph=TINY, **options)
    env.reset(options={"start": 0, "goal": goal})
    steps = [env.step(action) for action in actions]
    assert [step[1] for step in steps] == pytest.approx(rewards)
    assert [step[2:4] for step in steps] == [(False, False)] * (len(steps) - 1) + [(True, False)]


def count_events(graph, width, start, goal, actions):
    """Written from the definitions, apart from the product's code."""
    path = [start]
    stopped = False
    illegal = False
    for action in actions:
        stopped = action == len(graph)
        illegal = not stopped and not graph.has_edge(path[-1], action)
        if stopped or illegal:
            break
        path.append(action)
    entered = any(node // width == goal // width for node in path)
    return entered or not illegal, entered, goal in path, stopped and path[-1] == goal


def random_actions(graph, start, goal, rng):
    """A path that may reach the goal, may wander on, may have a wrong move put in, and may stop."""
    path = nx.shortest_path(graph, start, goal) if rng.random() < 0.4 else [start]
    while rng.random() < 0.7 and graph.out_degree(path[-1]):
        path.append(int(rng.choice(list(graph.successors(path[-1])))))
    actions = path[1:]
    if rng.random() < 0.3:
        actions.insert(rng.integers(len(actions) + 1), int(rng.integers(-2, 45)))
    if rng.random() < 0.8:
        actions.append(len(graph))  # STOP.
    if rng.random() < 0.1:
        actions.append(3)
    return actions


def test_diagnose_agrees_with_a_separate_count_and_its_rates_multiply():
    task = dg.make_task(ID)
    graph = digraph(task)
    rng = np.random.default_rng(0)
    pairs = rng.choice(task.pairs("train"), 3000).tolist()
    outputs = [(start, goal, random_actions(graph, start, goal, rng)) for start, goal in pairs]
    legal, bridged, hit, solved = np.mean([count_events(graph, 10, *output) for output in outputs], axis=0)
    assert 1 > legal > bridged > hit > solved > 0
    found = task.diagnose(outputs)
    assert found == pytest.approx(
        {"legality": legal, "bridging": bridged / legal, "termination": solved / bridged, "success": solved}
        | {"drift": bridged - solved, "missed": bridged - hit, "overshot": hit - solved}
    )
    assert found["legality"] * found["bridging"] * found["termination"] == pytest.approx(found["success"])


def test_a_rate_with_nothing_under_it_is_nan():
    task = dg.make_task(ID, graph=TINY)
    found = task.diagnose([(0, 6, [6])])
    assert (found["legality"], found["success"]) == (0, 0) and math.isnan(found["bridging"] + found["termination"])
    assert all(map(math.isnan, task.diagnose([]).values()))


@pytest.mark.parametrize("style", ["bare", "sentence"])
def test_the_text_wrapper_plays_a_whole_completion(style):
    env = gym.make(ID, graph=TINY, shaping=True, wrap=[{"name": "text", "style": style}])
    for text, reward, illegal in [(" 2 3, 5 -> 6 stop", 2.1, False), ("2 3 5 6", 0.35, True), ("2 STOP 3", 0.2, False)]:
        prompt, _ = env.reset(options={"start": 0, "goal": 6})
        assert prompt == {"bare": "0 6 0", "sentence": "Go from 0 to 6 and stop at 6. Path: 0"}[style]
        _, paid, terminated, _, info = env.step(text)
        assert (paid, terminated, info["illegal"]) == (pytest.approx(reward), True, illegal)
    envs = dg.make_vec(ID, 2, graph=TINY, wrap="text", autoreset_mode="same-step")
    assert envs.reset(options={"start": 0, "goal": np.array([2, 3])})[0] in envs.observation_space
    assert envs.step(["2 STOP", "2 STOP"])[1].tolist() == [1.5, 0]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text() | st.sampled_from(["", "\0", "7", "-1", "2.0", "²", "٢", "9" * 5000, "two STOP"]))
def test_text_that_is_no_path_is_an_illegal_move(text):
    env = dg.make(ID, graph=TINY, wrap="text")
    env.reset(options={"start": 4, "goal": 6})
    _, reward, terminated, _, info = env.step(text)
    assert (reward, terminated, info["illegal"]) == (0, True, True)
    assert env.task.diagnose([(4, 6, text)])["legality"] == (text.split()[:1] == ["6"])


def test_users_graphs_read_alike_from_every_source(write):
    names = dict(enumerate("abcdefg"))
    named = nx.relabel_nodes(nx.DiGraph(TINY["edges"]), names)
    nx.set_node_attributes(named, dict(zip(names.values(), TINY["stages"], strict=True)), "stage")
    rows = [(names[u], names[v], TINY["stages"][u] + 1, TINY["stages"][v] + 1) for u, v in TINY["edges"]]
    table = "source,target,source stage,target stage\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    spaced = "# edges\r\n" + "\r\n".join("  ".join(map(str, row)) for row in rows)
    shuffled = "My graph;;;;\nTarget_Stage;note;Source;Target;Source_Stage\n"
    shuffled += "".join(f"{last}.0;x;{u};{v};{first}\n" for u, v, first, last in rows)
    assert dg.make_task(ID, graph=write(shuffled, "h.csv")).edges.tolist() == TINY["edges"]
    for source in (
        named,
        write(table, "g.csv"),
        write(spaced.encode("utf-16"), "g.txt"),
        write(json.dumps(TINY), "g.json"),
    ):
        assert dg.make_task(ID, graph=source).edges.tolist() == TINY["edges"]
    task = dg.make_task(ID, graph=write(table, "g.csv"))
    saved = write("", "agent.zip")
    dg.make_agent("shortest-path", task).save(saved)
    write("", "g.csv")
    assert dg.load_agent(saved).task.graph.names == tuple("abcdefg")


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ([["a", "c"], ["a", "e"]], "a → e skips a stage"),
        ([["c", "a"]], "c → a leads back"),
        ([["a", "c"], ["c", "d"], ["d", "c"], ["d", "e"]], "cycle: (c → d → c|d → c → d)"),
        ([["a", "c"], ["a", "a"]], "cycle: a → a"),
        ([["a", "b"]], "no reachable pair"),
        ([], "no reachable pair"),
        ([["a", "z"]], "'z', which has no stage"),
    ],
)
def test_a_wrong_graph_is_refused_with_its_cause(edges, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(ID, graph={"edges": edges, "stages": {"a": 0, "b": 0, "c": 1, "d": 1, "e": 2}})


def test_other_wrong_input_names_its_place(write):
    for text, cause in [
        ("a b 0 1\na c 0 2", "g:2: .*skips"),
        ("a b 0 1\n\nb c 2 2", "g:3: 'b'"),
        ('{\n"edges": [}', "g:2"),
    ]:
        with pytest.raises(dg.InputError, match=cause):
            read_graph(write(text, "g"))
    with pytest.raises(dg.InputError, match="no reachable pair"):
        dg.make_task(ID, edge_probability=0)
    with pytest.raises(dg.InputError, match="no train pair with horizons = 9"):
        dg.make_task(ID, horizons=9)
    with pytest.raises(dg.InputError, match="2 is not reached from 1"):
        dg.make(ID, graph=TINY).reset(options={"start": 1, "goal": 2})


def test_masks_serve_maskable_ppo():
    from sb3_contrib import MaskablePPO

    env = dg.make(ID, graph=TINY, masks=True)
    env.reset(options={"start": 3, "goal": 6})
    assert np.flatnonzero(env.action_masks()).tolist() == [4, 5, 7]
    model = MaskablePPO("MlpPolicy", dg.make_sb3(ID, 4, masks=True), n_steps=16, n_epochs=1).learn(64)
    assert dg.evaluate(model, dg.make_task(ID, masks=True))["legality"] == 1
    assert dg.evaluate(model, ID)["legality"] < 0.8


BRANCHING = {
    "question": "Which river joins the two capitals?",
    "answer": "The Danube",
    "answer_aliases": ["Donau"],
    "paragraphs": [{"idx": 4, "paragraph_text": "Vienna is in Austria."}],
    "question_decomposition": [
        {"question": "capital of Austria", "answer": "Vienna", "paragraph_support_idx": 4},
        {"question": "capital of Hungary", "answer": "Budapest City"},
        {"question": "river through #1 and #2 , as in #9 Dream", "answer": "The Danube"},
    ],
}


def test_questions_have_stages_single_hops_and_an_event_chain(write):
    (question,) = read_musique(write(json.dumps(BRANCHING), "q.jsonl"))
    assert [step.stage for step in question.steps] == [1, 1, 2]
    assert question.single_hops()[2].question == "river through Vienna and Budapest City , as in #9 Dream"
    assert question.prompt(passages=True).startswith("Vienna is in Austria.\nQuestion:")
    answers = [
        "bridge 1: vienna.\n\nBridge 2: Budapest\nAnswer: donau\nand so on",
        "Bridge 1: Vienna\nBridge 2: Budapest\nAnswer: the Rhine",
        "Bridge 1: Vienna\nAnswer: Danube",
        "The Danube",
    ]
    expected = {"legality": 3 / 4, "bridging": 2 / 3, "termination": 1 / 2, "success": 1 / 4}
    assert diagnose_answers([question] * 4, answers) == pytest.approx(expected)
    with pytest.raises(dg.InputError, match=r"q\.jsonl:2: 'question_decomposition' is missing"):
        read_musique(write(json.dumps(BRANCHING) + "\n{}", "q.jsonl"))


@needs_data
def test_the_musique_sample_reads_and_its_gold_answers_succeed():
    path = MUSIQUE / "musique_sample.jsonl"
    questions = read_musique(path)
    kinds = [json.loads(line)["id"].split("__")[0] for line in path.read_bytes().splitlines()]
    depths = {"2hop": 2, "3hop1": 3, "3hop2": 2, "4hop1": 4, "4hop2": 3, "4hop3": 3}  # From the shapes in its paper.
    assert [question.horizon for question in questions] == [depths[kind] for kind in kinds]
    assert diagnose_answers(questions, [question.completion() for question in questions])["success"] == 1
    assert not any("#" in hop.question for question in questions for hop in question.single_hops())
