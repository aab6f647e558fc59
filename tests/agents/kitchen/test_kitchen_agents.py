"""Scripted cooks, best responses, ``fcp``, ``coot`` and the kitchen's evaluation."""

import itertools

import numpy as np
import pytest
import torch

import decisiongym as dg
from decisiongym.agents.kitchen import event_reward_partners
from decisiongym.agents.kitchen.dataset import Dataset, gather_dataset, step_rows
from decisiongym.agents.kitchen.responses import best_responses, demonstrators, mean_returns
from decisiongym.benchmarks.kitchen.evaluation import Adaptation
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.records import digest
from decisiongym.envs.kitchen import EVENTS, human_demonstrations
from decisiongym.envs.kitchen.layout import CLASSICS
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.experiments.config.experiment import load_experiment
from decisiongym.viz.charts import figure_bytes
from tests.public_data import DATA, needs_data
from tests.stored_agents import actions_of

KITCHEN = "decisiongym/Kitchen-v0"
# Each takes what the agent hands over from one counter only, and uses one pot.
PICKY = [{"name": "cook", "counter": counter, "pot": "first"} for counter in ("middle", "last")]
FORCED = {"layout": "forced_coordination", "horizon": 60, "seat": 1, "partners": PICKY}


def trail(steps, partner="cook", layout="coordination_ring", **style):
    """The lane after each step of a cook with this style in the first seat."""
    simulator = dg.make_simulator(KITCHEN, layout=layout, partners=partner, seat=0)
    cook = dg.make_agent("cook", simulator.task, **style)
    memory = None
    observation = simulator.reset(seed=0)
    states = []
    for _ in range(steps):
        action, memory = cook.predict(observation[:, 0], memory)
        observation = simulator.step([[action[0], 0]]).observation
        states.append(simulator.states.copy())
    return simulator.task.layout, np.concatenate(states)


@pytest.mark.parametrize(("layout", "cooking"), list(itertools.product(CLASSICS, ["auto", "manual"])))
def test_two_plain_cooks_serve_steadily_on_every_layout(layout, cooking):
    task = dg.make_task(KITCHEN, layout=layout, cooking=cooking, num_controlled=2, partners="cook")
    assert sample_returns(EpisodeRunner(dg.make_agent("cook", task), task), 0, 8).min() >= 120


def test_cooks_make_the_best_paid_soup():
    orders = [{"ingredients": ["onion"] * 3}, {"ingredients": ["onion", "tomato"]}]
    layout = {"grid": ["XXPXX", "O1 2T", "X   X", "XDXSX"], "start_all_orders": orders, "recipe_values": [20, 1000]}
    task = dg.make_task(KITCHEN, layout=layout, cooking="manual", horizon=100, num_controlled=2, partners="cook")
    assert set(sample_returns(EpisodeRunner(dg.make_agent("cook", task), task), 0, 8)) <= {2000, 3000}


@pytest.mark.parametrize(
    ("job", "does", "never"),
    [
        ("fill", "potting", "dish_pickup"),
        ("serve", "delivery", "onion_pickup"),
        ("pass", "counter_drop", "potting"),
        ("take", "counter_pickup", "onion_pickup"),
    ],
)
def test_a_cook_keeps_to_its_job(job, does, never):
    partner = {"name": "cook", "job": "pass" if job == "take" else "any"}
    events = dict(zip(EVENTS, trail(150, partner, job=job)[1]["events"][-1, 0], strict=True))
    assert (events[does] > 1, events[never]) == (True, 0)


@pytest.mark.parametrize(("pot", "route", "sign"), [("first", "clockwise", 1), ("last", "anticlockwise", -1)])
def test_a_cook_keeps_to_its_pot_and_its_way_round(pot, route, sign):
    layout, states = trail(200, {"name": "cook", "job": "serve", "route": route}, pot=pot, route=route)
    assert states["items"][:, layout.pots].any(axis=0).tolist() == [pot == "first", pot == "last"]
    x, y = np.divmod(states["cells"][:, 0], layout.height)
    turns = np.diff(np.unwrap(np.arctan2(y - 2, x - 2)))
    assert (sign * turns > 0).sum() > 4 * (sign * turns < 0).sum()


def test_held_out_partners_are_new_combinations_of_preferences_that_training_has():
    pools = dg.make_task(KITCHEN).default_partners()
    labels = [partner["label"] for pool in pools.values() for partner in pool]
    assert ([len(pool) for pool in pools.values()], len(set(labels))) == ([32, 8, 8], 48)
    for preference in ("job", "pot", "route", "counter"):
        assert len({frozenset(partner[preference] for partner in pool) for pool in pools.values()}) == 1


def test_the_search_finds_each_partners_counter_and_the_responses_do_not_transfer():
    task = dg.make_task(KITCHEN, **FORCED)
    responses = best_responses(task)[1]
    (own_first, other_first), (other_last, own_last) = mean_returns(task, 1, [responses] * 2, 8, "test")
    assert min(own_first, own_last) >= 20
    assert other_first == other_last == 0
    assert [style.counter for style in responses] == ["middle", "last"]


def test_the_dataset_is_labelled_by_the_best_response_whoever_plays():
    task = dg.make_task(KITCHEN, **FORCED)
    pure, mixed = (gather_dataset(task, "compact", 8, detours, slips, 0) for detours, slips in ((0, 0), (0.5, 0.3)))
    agreement = [(one.steps[..., -7:-1].argmax(-1) == one.labels).mean() for one in (pure, mixed)]
    assert pure.labels.shape == (2, 8, 60)
    assert agreement[0] == 1 > 0.8 > agreement[1]
    assert (pure.steps[..., -1].sum(axis=-1) >= 1).all()


def test_trained_partners_are_answered_by_their_own_teammates_unless_one_has_none():
    task = dg.make_task("Kitchen-v1", layout="coordination_ring", split="train", seat=0)
    partners = task.pool[:3]
    taught = demonstrators(task.replace(partners=partners))
    assert [(one.agent.network, one.options["partner"]) for one in taught] == [
        (partner.teammate, index) for index, partner in enumerate(partners)
    ]
    mixed = demonstrators(task.replace(partners=[partners[0], "cook"], horizon=5))
    assert [type(one.agent).__name__ for one in mixed] == ["Cook", "Cook"]


def test_episodes_take_the_shares_of_random_actions_in_turn():
    task = dg.make_task("Kitchen-v1", split="train", horizon=20)
    dataset = gather_dataset(task, "compact", 4, 0, (0, 0.3, 0.6), 0)
    differs = dataset.steps[..., -7:-1].argmax(-1) != dataset.labels
    # One random action in six is the intended one.
    np.testing.assert_allclose(differs.mean(axis=(0, 2)), [0, 0.25, 0.5, 0], atol=0.04)


def numbered_batch(**settings):
    """A batch from episodes of 200 steps, in which each step's row holds its number."""
    agent = dg.make_agent("coot", "Kitchen-v1", batch_size=2000, groups=1, **settings)
    steps = np.arange(200.0).reshape(1, 1, 200, 1)
    with seeded_globals(0):
        return agent._sample_batch(Dataset(steps, np.zeros((1, 1, 200), int)))


def test_contexts_are_blanked_and_shuffled_as_the_authors_do():
    batch = numbered_batch(sampled_steps=None, tokens_per_episode=1)
    odds = np.array([1, 0.406, 0.240, 0.165, 0.123, 0.097])
    np.testing.assert_allclose(np.bincount((~batch.filled).sum(axis=1)) / 2000, odds / odds.sum(), atol=0.03)
    chunks = batch.steps.reshape(-1, 10, 20)
    assert (np.diff(chunks) == 1).all() and (np.sort(chunks[..., 0]) == np.arange(0, 200, 20)).all()
    assert (chunks[:, 0, 0] == 0).all() and set(chunks[:, 1, 0]) == set(range(20, 200, 20))


def test_a_token_is_estimated_from_all_of_its_own_steps_and_no_others():
    steps = numbered_batch(chunks=1, tokens_per_episode=3, sampled_steps=4).steps.reshape(-1, 3, 4)
    drawn = [set(steps[:, token].flat) for token in range(3)]
    assert drawn == [set(range(67)), set(range(67, 134)), set(range(134, 200))]


def test_dropout_changes_the_training_and_not_the_acting():
    task = dg.make_task("Kitchen-v1", horizon=10)
    plain, dropping = (dg.make_agent("coot", task, episodes=1, dropout=share).learn(2048) for share in (0, 0.5))
    assert digest(plain.parameters()) != digest(dropping.parameters())
    plain.set_parameters(dropping.parameters())
    assert actions_of(plain) == actions_of(dropping)


@pytest.fixture(scope="module")
def coot():
    sizes = {"layers": 1, "width": 32, "context_episodes": 2, "tokens_per_episode": 2, "learning_rate": 0.01}
    return dg.make_agent("coot", dg.make_task(KITCHEN, **FORCED), **sizes).learn(80_000)


def test_coot_adapts_with_no_weight_changed_and_recovers_after_a_swap(coot, tmp_path):
    coot.save(tmp_path / "coot.zip")
    loaded = dg.load_agent(tmp_path / "coot.zip")
    weights = digest(coot.parameters())
    metrics = dg.evaluate(loaded, coot.task, episodes=120)
    assert metrics["later"] > metrics["wiped"] + 0.15
    assert metrics["swapped_episode_4"] > metrics["swapped_episode_1"] + 0.15
    assert digest(loaded.parameters()) == weights
    figures = Adaptation.plots(None, {"coot": [metrics, metrics], "failed": []})
    assert [len(figure_bytes(figure, "svg")) > 1000 for figure in figures.values()] == [True, True]


def test_acting_through_the_cache_equals_the_training_pass_over_the_same_episodes():
    task = dg.make_task(KITCHEN, horizon=7, observation="compact")
    agent = dg.make_agent("coot", task, context_episodes=2, tokens_per_episode=3, queries=3, width=16)
    for weights in agent.network.transformer.blocks.parameters():
        torch.nn.init.normal_(weights, std=0.5)  # So that the context matters.
    generator = np.random.default_rng(0)
    memory = None
    rows = []
    answers = []
    agent.network.logits.register_forward_hook(lambda *call: answers.append(call[-1]))
    seen = generator.random((4, 7, 1, *task.observation_space.shape), np.float32)
    for episode, step in np.ndindex(4, 7):
        action, memory = agent.predict(seen[episode, step], memory, [step == 0])
        reward = 20 * generator.random(1)
        memory = agent.feedback(memory, reward)
        rows.append(step_rows(task, seen[episode, step], action, reward))
    acted = torch.cat(answers).view(4, 7, -1)
    steps = torch.tensor(np.reshape(rows, (4, 7, -1)))
    padded = torch.cat([torch.ones_like(steps[:2]), steps])
    queries = torch.tensor(seen[:, np.maximum(np.arange(7)[:, None] + [-2, -1, 0], 0), 0])
    filled = torch.arange(6) >= torch.tensor([[6], [3], [0], [0]])
    with torch.no_grad():
        trained = agent.network(agent._pool(torch.stack([padded[e : e + 2] for e in range(4)])), filled, queries)
        blank = agent.network(agent._pool(padded[None, :2].expand(4, -1, -1, -1)), filled & False, queries)
    assert torch.allclose(acted, trained[:, :, -1], atol=1e-4)
    assert not torch.allclose(acted[1:], blank[1:, :, -1], atol=1e-2)


def test_the_papers_recipe_has_a_token_for_every_step_of_five_episodes():
    agent = dg.make_agent(
        "coot", dg.make_task(KITCHEN, **FORCED | {"horizon": 200}), recipe="paper", batch_size=1, groups=1
    )
    assert (agent.network.context, len(agent.network.transformer.blocks), agent.settings.width) == (1000, 4, 128)
    assert agent.learn(6).predict(agent.observation_space.sample())[0] in agent.action_space


def test_the_score_is_one_for_the_best_response_and_counts_no_added_rewards():
    task = dg.make_task(KITCHEN, **FORCED | {"partners": PICKY[1]}, shaping=True, episodes_per_partner=2)
    right, wrong = (
        dg.evaluate(dg.make_agent("cook", task, counter=c, pot="first"), task, episodes=8) for c in ("last", "first")
    )
    assert (right["score"], right["mean_return"], right["gain"], wrong["score"]) == (1, 20, 0, 0)
    assert "ratio_episode_2" in right and "ratio_episode_3" not in right
    short = Adaptation(task.replace(horizon=9), episodes=1)
    assert short.score(short.runner(dg.make_agent("cook", task)), 0, 1)["score"] == short.reference().value == 0


def test_fcp_trains_beside_its_populations_checkpoints_within_one_budget():
    agent = dg.make_agent("fcp", KITCHEN, population=2, lanes=8, n_steps=5, population_share=0.8)
    progress = []
    pool = agent.learn(400, progress.append).training_task().pool
    assert [partner.label[-15:] for partner in pool[2:4]] == ["0, checkpoint 2", "1, checkpoint 0"]
    assert len({partner.digest for partner in pool}) == 6
    assert (progress == sorted(progress), agent.steps) == (True, 400)


@pytest.mark.parametrize(
    ("name", "settings", "killed_at"),
    [
        ("fcp", {"population": 1, "lanes": 8, "n_steps": 5}, 80),
        ("fcp", {"population": 1, "lanes": 8, "n_steps": 5}, 320),
        ("coot", {"width": 8, "batch_size": 2}, 128),
        ("bc-gru", {"width": 8, "batch_size": 64}, 128),
    ],
)
def test_a_killed_learner_goes_on_from_its_checkpoint(name, settings, killed_at, tmp_path):
    def kill(steps):
        if steps >= killed_at:
            raise KeyboardInterrupt

    task = dg.make_task(KITCHEN, **FORCED | {"horizon": 10})
    path = tmp_path / "run.checkpoint"
    after = []
    with pytest.raises(KeyboardInterrupt):
        dg.train(dg.make_agent(name, task, steps=400, **settings), callback=kill, checkpoint=path, every=0)
    dg.train(dg.make_agent(name, task, steps=400, **settings), callback=after.append, checkpoint=path)
    assert killed_at <= after[0] and after == sorted(after) and after[-1] == 400


def test_event_reward_partners_differ_and_each_learns_from_its_own_rewards():
    entries = event_reward_partners(108)
    assert len({entry["label"] for entry in entries}) == 108
    options = next(entry["options"] for entry in entries if entry["label"].startswith("onion_pickup=10 task"))
    task = dg.make_agent("ippo-naht", dg.make_task(KITCHEN, **options)).training_task()
    assert (task.options.event_rewards, [partner.label for partner in task.pool]) == ({"onion_pickup": 10}, ["cook"])
    load_experiment({"env": {"id": KITCHEN, "options": {"partners": {"test": entries[:2]}}, "agents": "cook"}})


@needs_data
@pytest.mark.parametrize("layout", CLASSICS)
def test_a_clone_of_the_test_games_serves_soup_and_is_a_held_out_partner(layout):
    games = human_demonstrations(DATA / "kitchen" / "overcooked_human_2019.json", layout, "test")
    clone = dg.make_agent(
        "bc", dg.make_task(KITCHEN, layout=layout), demonstrations=games, width=64, learning_rate=0.01
    ).learn(80_000)
    task = clone.task.replace(partners={"test": clone}, split="test")
    assert sample_returns(EpisodeRunner(clone, task), 0, 32).mean() > 5
