import copy
import json
import random
import zipfile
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

every_agent = pytest.mark.parametrize("name", dg.list_agents("decisiongym/Bird-v0"))


def briefly_trained(name, task=BIRD, seed=0):
    settings = {"lanes": 8} | ({"learning_starts": 64} if name == "dqn" else {}) if name in LEARNERS else {}
    settings |= {"demonstrators": "qmdp"} if name.startswith("bc") else {}
    return dg.make_agent(name, task, seed, **settings).learn(256)


def actions_of(agent, task=BIRD, lanes=slice(0, 16)):
    runner, keys = EpisodeRunner(agent, task), episode_keys(0, "test", 16)[lanes]
    simulator = runner.simulator(len(keys))
    return np.array([simulator.actions[:, 0].copy() for _ in runner.play(simulator, keys)])[1:]


@every_agent
def test_an_agent_is_the_same_after_saving_or_copying(name, tmp_path):
    agent = briefly_trained(name)
    twin = copy.deepcopy(agent)
    agent.save(tmp_path / "agent")
    loaded = dg.load_agent(tmp_path / "agent")
    assert (type(loaded), loaded.task.horizon) == (type(agent), 5)
    assert (actions_of(loaded) == actions_of(agent)).all()
    assert (actions_of(twin) == actions_of(agent)).all()
    with zipfile.ZipFile(tmp_path / "agent") as file:
        assert {Path(member).suffix for member in file.namelist()} <= {".json", ".npy"}


@every_agent
def test_a_lane_acts_alone_as_it_does_in_a_batch(name):
    agent = briefly_trained(name)
    assert (actions_of(agent, lanes=slice(5, 6))[:, 0] == actions_of(agent)[:, 5]).all()


@every_agent
def test_predict_leaves_its_state_alone_and_an_episode_start_clears_memory(name):
    agent, env = briefly_trained(name), dg.make(BIRD)
    observation, state = env.reset(seed=0)[0], None
    for _ in range(3):
        before = copy.deepcopy(state)
        action, later = agent.predict(observation, state)
        assert np.shape(action) == ()
        assert all((old == kept).all() for old, kept in zip(before or (), state or (), strict=True))
        observation, state = env.step(action)[0], later
    fresh = (state[0], *agent.initial_state([0])[1:])
    used, new = (agent.predict(env.reset()[0], memory, episode_start=np.array([True]))[1] for memory in (state, fresh))
    assert all((one == other).all() for one, other in zip(used, new, strict=True))
    for wrong in (3, -1, 0.5, np.zeros((2, 2), int)):
        with pytest.raises(dg.InputError, match="observation"):
            agent.predict(wrong)


@pytest.mark.parametrize("name", LEARNERS)
def test_learning_repeats_exactly_and_leaves_the_global_generators_alone(name):
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    def weights(agent):
        return np.concatenate([array.ravel() for array in agent.parameters()["weights"].values()])

    before = generators()
    first, other = briefly_trained(name), briefly_trained(name, seed=1)
    watched = dg.make_agent(name, BIRD, 0, **vars(first.settings))
    watched.learn(256, lambda steps: dg.evaluate(watched, BIRD, episodes=2))
    assert generators() == before
    assert (weights(first) == weights(watched)).all()
    assert (weights(first) != weights(other)).any()
    seen = []
    assert (weights(first.learn(256, seen.append)) != weights(watched)).any()
    assert (seen[0], seen[-1], first.parameters()["steps"]) == (0, 256, 512)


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
        agent, raw, wrapped = dg.make_agent("ppo", task, wrap=wrap, lanes=2), dg.make(task), dg.make(task, wrap=wrap)
        observation, features, state = raw.reset(seed=0)[0], wrapped.reset(seed=0)[0], None
        for _ in range(4):
            action, state = agent.predict(observation, state, deterministic=True)
            assert action == pytest.approx(agent.model.predict(features, deterministic=True)[0])
            assert (state[-2][0] == features).all()
            (observation, reward, *_), features = raw.step(action), wrapped.step(action)[0]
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
    metrics, payoffs = dg.evaluate(dg.make_agent("bayes", task), task), all_payoffs(dense, 3, 1)
    assert metrics["mean_return"] == pytest.approx(payoffs.mean(axis=1).max())
    assert metrics["score"] <= solve(task.model, 3).upper + 1e-12


def test_qmdp_is_optimal_where_the_state_shows_and_never_pays_to_look():
    dense = random_dense(4, states=4, actions=3, starts=1)
    seen = dense._replace(O=np.tile(np.eye(4), (3, 1, 1)), R=dense.R[..., :1])
    task = dg.make_task("decisiongym/MEPOMDP-v0", model=seen.model(), horizon=5, discount=0.8)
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
    solved, bayes = dg.load_agent(tmp_path / "solved.zip"), dg.load_agent(tmp_path / "bayes.zip")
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
