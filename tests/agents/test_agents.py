"""The shared learners and the POMDP agents, and opening saved files. test_contract.py covers every agent."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3
import torch

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.core import errors
from decisiongym.core.io import archive
from decisiongym.envs.mepomdp import Model, write_model
from decisiongym.episodes.runner import EpisodeRunner, episode_keys
from tests.conformance.cases import TOY
from tests.oracles import all_payoffs, random_dense

BIRD = dg.make_task("decisiongym/Bird-v0", horizon=5)
LEARNERS = ["ppo", "recurrent-ppo", "dqn", "robust-ppo"]
STORED = Path(__file__).parent.parent / "stored"


def briefly_trained(name, task=BIRD, seed=0):
    settings = {}
    if name in LEARNERS:
        settings["lanes"] = 8
    if name == "dqn":
        settings["learning_starts"] = 64
    if name.startswith("bc"):
        settings["demonstrators"] = "qmdp"
    return dg.make_agent(name, task, seed, **settings).learn(256)


def actions_of(agent, task=BIRD):
    runner = EpisodeRunner(agent, task)
    keys = episode_keys(0, "test", 16)
    simulator = runner.simulator(len(keys))
    return np.array([simulator.actions[:, 0].copy() for _ in runner.play(simulator, keys)])[1:]


@pytest.mark.parametrize("name", dg.list_agents("decisiongym/Bird-v0"))
def test_an_episode_start_clears_the_memory_of_an_agent_in_a_pomdp(name):
    task = BIRD.replace(horizon="inf", discount=0.3) if name == "point-based" else BIRD
    agent = briefly_trained(name, task)
    env = dg.make(task)
    observation, _ = env.reset(seed=0)
    used = None
    for _ in range(3):
        action, used = agent.predict(observation, used)
        assert np.shape(action) == ()
        observation = env.step(action)[0]
    fresh = (used[0], *agent.initial_state([0])[1:])  # With the same random stream.
    observation, _ = env.reset()
    _, after_used = agent.predict(observation, used, episode_start=np.array([True]))
    _, after_fresh = agent.predict(observation, fresh, episode_start=np.array([True]))
    assert all((one == other).all() for one, other in zip(after_used, after_fresh, strict=True))


@pytest.mark.parametrize("name", LEARNERS)
def test_learning_repeats_exactly_and_leaves_the_global_generators_alone(name):
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    def weights(agent):
        return np.concatenate([array.ravel() for array in agent.parameters()["weights"].values()])

    before = generators()
    first = briefly_trained(name)
    other = briefly_trained(name, seed=1)
    watched = dg.make_agent(name, BIRD, 0, **vars(first.settings))
    watched.learn(256, lambda steps: dg.evaluate(watched, BIRD, episodes=2))
    assert generators() == before
    assert (weights(first) == weights(watched)).all()
    assert (weights(first) != weights(other)).any()
    progress = []
    assert (weights(first.learn(256, progress.append)) != weights(watched)).any()
    assert (progress[0], progress[-1], first.parameters()["steps"]) == (0, 256, 512)


def cue_task():
    """The side shows once, after the first step, and must be named at the third."""
    transitions = np.tile(np.eye(8)[[2, 3, 4, 5, 6, 7, 6, 7]], (2, 1, 1))
    emissions = np.tile(np.eye(3)[[2, 2, 0, 1, 2, 2, 2, 2]], (2, 1, 1))
    return dg.make_task(
        "decisiongym/MEPOMDP-v0", model=Model(transitions, emissions, np.eye(8)[[4, 5]], np.eye(8)[:2]), horizon=3
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_solves_a_task_that_needs_memory(name):
    settings = (
        {"lanes": 32, "learning_starts": 256, "target_update_interval": 256}
        if name == "dqn"
        else {"lanes": 32, "n_steps": 6}
    )
    agent = dg.make_agent(name, cue_task(), **settings).learn(8000)
    assert dg.evaluate(agent, cue_task(), episodes=200)["score"] > 0.9


def test_the_filters_inside_an_agent_give_what_the_wrappers_give():
    for task, wrap in ((BIRD, ["belief", "history"]), (dg.make_task(TOY), ["history"])):
        agent = dg.make_agent("ppo", task, wrap=wrap, lanes=2)
        raw = dg.make(task)
        wrapped = dg.make(task, wrap=wrap)
        observation, _ = raw.reset(seed=0)
        features, _ = wrapped.reset(seed=0)
        state = None
        for _ in range(4):
            action, state = agent.predict(observation, state, deterministic=True)
            assert action == pytest.approx(agent.model.predict(features, deterministic=True)[0])
            assert (state[-2][0] == features).all()
            observation, reward, *_ = raw.step(action)
            features, *_ = wrapped.step(action)
            state = agent.feedback(state, reward)


def test_ppo_learns_continuous_actions_from_dict_observations():
    task = dg.make_task(TOY)
    agent = dg.make_agent("ppo", task, lanes=64, n_steps=10, ent_coef=0).learn(20_000)
    assert dg.evaluate(agent, task)["score"] > 5 > 1 > dg.evaluate(dg.make_agent("random", task), task)["score"]


def test_robust_ppo_mixes_where_ppo_gambles():
    guess = Model([np.eye(2)] * 2, np.ones((2, 2, 1)), np.diag([1, 3]), np.eye(2))
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=guess, horizon=1)
    plain, robust = (
        dg.evaluate(dg.make_agent(name, task, n_steps=2).learn(40_000), task)["score"] for name in ("ppo", "robust-ppo")
    )
    assert plain < 0.1
    assert robust == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_bayes_is_optimal_for_the_uniform_prior(seed):
    dense = random_dense(seed, starts=3)
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=dense.model(), horizon=3)
    metrics = dg.evaluate(dg.make_agent("bayes", task), task)
    payoffs = all_payoffs(dense, 3, 1)
    assert metrics["mean_return"] == pytest.approx(payoffs.mean(axis=1).max())
    assert metrics["score"] <= solve(task.model, 3).upper + 1e-12


def test_qmdp_is_optimal_where_the_state_shows_and_never_pays_to_look():
    dense = random_dense(4, states=4, actions=3, starts=1)
    fully_observed = dense._replace(O=np.tile(np.eye(4), (3, 1, 1)), R=dense.R[..., :1])
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=fully_observed.model(), horizon=5, discount=0.8)
    metrics = dg.evaluate(dg.make_agent("qmdp", task), task)
    assert metrics["score"] == pytest.approx(solve(task.model, 5, 0.8).value, abs=4 * metrics["standard_error"])
    costly_look = Model(
        [np.eye(2)] * 3, [np.eye(2), *np.full((2, 2, 2), 0.5)], [[-0.1, -0.1], [1, -1], [-1, 1]], np.eye(2)
    )
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=costly_look, horizon=5)
    assert set(actions_of(dg.make_agent("qmdp", task), task).ravel()) == {1, 2}


def test_a_saved_agent_needs_its_model_file_no_more(tmp_path):
    write_model(random_dense(6).model(), tmp_path / "m.pomdp")
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=tmp_path / "m.pomdp", initial_states=[0, 1], horizon=4)
    found = solve(task.model, 4)
    found.policy.save(tmp_path / "solved.zip")
    dg.make_agent("bayes", task).save(tmp_path / "bayes.zip")
    (tmp_path / "m.pomdp").unlink()
    solved = dg.load_agent(tmp_path / "solved.zip")
    bayes = dg.load_agent(tmp_path / "bayes.zip")
    assert dg.evaluate(solved, solved.task)["score"] == pytest.approx(found.value)
    assert solved.start(seed=3).action == found.policy.start(seed=3).action
    assert bayes.task.rules_digest == task.rules_digest


def test_a_plain_sb3_model_is_scored_repeatably_and_opened(tmp_path):
    model = stable_baselines3.PPO("MlpPolicy", dg.make_sb3(BIRD, 4, wrap=["belief"]), seed=0, device="cpu")
    model.save(tmp_path / "sb3.zip")
    scores = [
        dg.evaluate(one, BIRD, episodes=50, wrap=["belief"])
        for one in (model, model, dg.load_agent(tmp_path / "sb3.zip"))
    ]
    assert scores[0] == scores[1] == scores[2]
    with pytest.raises(dg.InputError, match="same wrap"):
        dg.evaluate(model, BIRD)


def test_a_damaged_or_newer_file_is_refused(write):
    agent = dg.make_agent("column-generation", BIRD)
    looping = agent.to_record()
    looping["parameters"]["cells"] = np.vstack([agent.plans[0], [0, 0, 10**6, 0]])
    for content, cause in (
        (archive.pack(agent)[:-40], "damaged"),
        (b"discount: 1", "not an archive"),
        (archive.pack({"format": "other"}), "not a decisiongym agent"),
        (archive.pack(agent.to_record() | {"version": 99}), "Upgrade"),
        (archive.pack(agent.to_record() | {"agent": "collections:OrderedDict"}), "not an agent"),
        (archive.pack(looping), "plans are damaged"),
    ):
        with pytest.raises(dg.InputError, match=rf"agent\.zip: .*{cause}"):
            dg.load_agent(write(content, "agent.zip"))


@pytest.mark.parametrize("name", ["policy", "recurrent-ppo", "hull-thompson"])
def test_agents_stored_in_format_1_still_open(name):
    agent = dg.load_agent(STORED / f"{name}-v1.zip")
    assert actions_of(agent, agent.task).tolist() == json.loads((STORED / f"{name}-v1.json").read_text())


def test_wrong_names_and_settings_are_refused(monkeypatch):
    for name, settings, cause in (
        ("qmpd", {}, "Did you mean 'qmdp'"),
        ("ppo", {"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ("ppo", {"wrap": ["nope"]}, "unknown wrapper"),
        ("no_such_module:Agent", {}, "cannot import"),
        ("json:Missing", {}, "has no 'Missing'"),
    ):
        with pytest.raises(dg.InputError, match=cause):
            dg.make_agent(name, BIRD, **settings)
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(dg.InputError, match=r'pip install "\.\[train\]"'):
        dg.make_agent("ppo", BIRD)
