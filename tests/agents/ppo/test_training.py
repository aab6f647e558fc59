import copy
import pickle

import numpy as np
import pytest
import torch

import decisiongym as dg
from decisiongym.agents.ppo import PPO, Targets
from tests.agents.ppo.cases import TINY, Echo, collected, weights_of
from tests.processes import python
from tests.stored_agents import FOLDER
from tests.toy_tasks import CoinVector, Heads, Pennies, Tails, TeamPennies

QUICK = {"lanes": 32, "n_steps": 10, "batch_size": 160, "width": 16, "gamma": 0.5}
FORAGING = dg.make_task("Foraging-v0", horizon=7)
KITCHEN = dg.make_task("Kitchen-v0", horizon=20)


class KilledError(Exception):
    pass


def kill_after(most):
    def callback(steps):
        if steps > most:
            raise KilledError

    return callback


@pytest.mark.parametrize("backend", ["compiled", "torch"])
@pytest.mark.parametrize("actions", ["discrete", "several", "box"])
def test_it_solves_a_task_with_each_kind_of_action(actions, backend):
    task = Echo(actions=actions)
    agent = dg.make_agent("fast-ppo", task, **QUICK, backend=backend, learning_rate=0.03).learn(50_000)
    assert dg.evaluate(agent, task)["score"] > (4 if actions == "box" else 4.9)
    assert backend in agent.note


def test_a_time_limit_is_bootstrapped_from_the_last_observation_and_a_terminal_step_is_not():
    agent, rollout = collected("fast-ppo", Echo())
    last, going_on = rollout.ended, ~rollout.ended[:-1]
    assert np.array_equal(rollout.next_values[:-1][going_on], rollout.values[1:][going_on])
    # The last observation is one of three cues at the time 1, where the next episode's first has the time 0.
    finals, inputs = np.hstack([np.eye(3), np.ones((3, 1))]), np.zeros((3, 4), np.float32)
    agent.policy.observation_moments.standardise(finals, np.arange(4), inputs)
    values = agent.policy.networks[0].actor.forward(inputs, np.zeros((3, 0)), np.zeros(3, bool))[:, -1]
    assert last.any() and np.abs(rollout.next_values[last] - values).min(axis=1).max() < 1e-5
    _, rollout = collected("fast-ppo", Echo(terminates=True))
    assert rollout.ended.any() and not rollout.next_values[rollout.ended].any()


def test_a_masked_action_is_never_taken():
    task = Echo(masks=True)
    agent, rollout = collected("fast-ppo", task)
    assert np.take_along_axis(rollout.masks, rollout.actions.astype(int), -1).all()
    assert set(rollout.actions.ravel()) == {0, 1, 2}
    assert dg.evaluate(agent, task)["score"] == 0  # Only the forbidden action pays.
    env = dg.make(task)
    observation = env.reset(seed=0)[0]
    assert env.action_masks()[agent.predict(observation, action_masks=env.action_masks())[0]]
    with pytest.raises(dg.InputError, match="action_masks must have the shape"):
        agent.predict(observation, action_masks=[True])


RUNS = [
    ("fast-ppo", dg.make_task("RockSample-v0"), {}),
    ("fast-ppo", dg.make_task("Tiger-v0"), {"network": "mingru", "wrap": "history"}),
    ("fast-ppo", Echo(actions="box"), {"backend": "torch"}),
    ("mappo", FORAGING, {"share_parameters": False}),
    ("shapley-poam", FORAGING, {"recurrent": True}),
    ("ippo-naht", KITCHEN, {"recipe": "short"}),
    ("fcp", KITCHEN, {"population": 2, "population_share": 0.2}),
]


@pytest.mark.parametrize(("name", "task", "settings"), RUNS, ids=[run[0] for run in RUNS])
def test_a_run_repeats_bit_for_bit_also_through_a_checkpoint(name, task, settings, tmp_path):
    def new(seed=0):
        return dg.make_agent(name, task, seed, **TINY, **settings, steps=1500)

    unbroken = weights_of(new().learn())
    assert np.array_equal(weights_of(new().learn()), unbroken)
    assert not np.array_equal(weights_of(new(1).learn()), unbroken)
    with pytest.raises(KilledError):
        dg.train(new(), callback=kill_after(700), checkpoint=tmp_path / "run", every=0)
    seen = []
    resumed = dg.train(new(), callback=seen.append, checkpoint=tmp_path / "run")
    assert seen[0] > 700 and np.array_equal(weights_of(resumed), unbroken)


def test_a_gymnasium_environment_is_learned_and_resumes_with_new_episodes(tmp_path):
    with pytest.raises(KilledError):
        dg.train(
            dg.make_agent("fast-ppo", "CartPole-v1"), 40_000, kill_after(5000), checkpoint=tmp_path / "run", every=0
        )
    agent = dg.train(dg.make_agent("fast-ppo", "CartPole-v1"), 40_000, checkpoint=tmp_path / "run")
    assert dg.evaluate(agent, "CartPole-v1", episodes=10)["score"] > 150


def test_a_copy_goes_on_training_as_the_original_does():
    agent = dg.make_agent("poam", FORAGING, **TINY).learn(300)
    twins = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    expected = weights_of(agent.learn(300))
    assert all(np.array_equal(weights_of(twin.learn(300)), expected) for twin in twins)


@pytest.mark.parametrize("network", ["mlp", "gru"])
def test_an_agent_goes_on_training_in_the_other_back_end(network):
    results = []
    for backends in (("compiled", "torch"), ("torch", "compiled"), ("compiled", "compiled")):
        first, second = (dg.make_agent("ippo", FORAGING, **TINY, network=network, backend=one) for one in backends)
        second.set_parameters(first.learn(96).parameters())
        second.resume(first.training_state(), 0)
        results.append(weights_of(second.learn(96)))
    assert np.abs(results[0] - weights_of(first)).max() > 0.01
    assert results[0] == pytest.approx(results[2], abs=2e-3) and results[1] == pytest.approx(results[2], abs=2e-3)


@pytest.mark.parametrize("backend", ["compiled", "torch"])
def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(backend, tmp_path):
    agent = dg.make_agent("fast-ppo", Echo(broken_from=30), **TINY, backend=backend)
    with pytest.raises(dg.InputError, match="the loss is not finite"):
        dg.train(agent, 1000, checkpoint=tmp_path / "run", every=0)
    kept = dg.load_agent(tmp_path / "run")
    assert kept.steps == 192 and np.isfinite(weights_of(kept)).all()


def test_a_weight_that_is_not_finite_stops_the_run():
    agent = dg.make_agent("fast-ppo", Echo(), **TINY, muon_rate=1e20, weight_decay=1e18)
    agent.policy.networks[0].weights["actor.second.weight"][0] = -1e10  # A dead unit, which the loss does not show.
    with pytest.raises(FloatingPointError, match="a weight or an observation is not finite"):
        agent.learn(96)


class Narrow(torch.nn.Sequential):
    def __init__(self, space, width):
        super().__init__(torch.nn.Linear(space.shape[0], 10), torch.nn.BatchNorm1d(10), torch.nn.Tanh())


class Elman(torch.nn.RNNCell):
    def __init__(self, space, width):
        super().__init__(space.shape[0], width)
        self.memory_width = width

    def forward(self, inputs, memory):
        memory = super().forward(inputs, memory)
        return memory, memory


@pytest.mark.parametrize("module", ["Narrow", "Elman"])
def test_a_module_of_the_users_learns_and_is_saved(module, tmp_path):
    agent = dg.make_agent("fast-ppo", Echo(), **QUICK, network=f"tests.agents.ppo.test_training:{module}").learn(30_000)
    agent.save(tmp_path / "agent.zip")
    score = dg.evaluate(agent, Echo())["score"]
    assert (
        agent.backend == "torch" and dg.evaluate(dg.load_agent(tmp_path / "agent.zip"), Echo())["score"] == score > 4.8
    )


@pytest.mark.parametrize("name", ["ippo", "mappo"])
def test_the_cnn_trains_on_the_kitchens_grid(name):
    agent = dg.make_agent(name, KITCHEN, **TINY, network="cnn", observation="lossless")
    before = agent.parameters()["weights"]["actor.trunk.0.weight"]
    after = agent.learn(200).parameters()["weights"]["actor.trunk.0.weight"]
    assert before.shape == (32, 26, 3, 3) and (before != after).any()


class Contrary(PPO):
    def estimate_returns(self, rollout):
        targets = super().estimate_returns(rollout)
        return Targets(-targets.advantages, targets.returns)


def test_a_subclass_brings_its_own_estimator_of_returns():
    agent = dg.make_agent(Contrary, Echo(), **QUICK).learn(20_000)
    assert agent.backend == "compiled" and dg.evaluate(agent, Echo())["score"] < 0.1


class Watcher(PPO):
    def build_extra_modules(self):
        return {"probe": torch.nn.Linear(self.settings.width, 1)}

    def extra_loss(self, batch, modules):
        self.batch = batch
        return (modules["probe"](batch.hidden) - 3).square().mean()


def test_an_extra_loss_sees_the_partner_and_every_seat_and_is_minimised():
    partners = [{"name": "coin", "probability": chance} for chance in (0.0, 1.0)]
    agent = dg.make_agent(Watcher, dg.make_task("BitGame-v0", partners=partners), **QUICK).learn(20_000)
    batch, rows = agent.batch, torch.arange(len(agent.batch.seat))
    assert batch.controlled.all() and set(batch.seat.tolist()) == {0, 1, 2} and set(batch.partner.tolist()) == {0, 1}
    assert batch.observations.shape[:2] == batch.actions.shape[:2] == (len(rows), 3)
    for shift in (1, 2):  # The partner with the index 0 always plays 0, and the other 1.
        assert torch.equal(batch.actions[rows, (batch.seat + shift) % 3, 0], batch.partner)
    assert agent.statistics["extra_loss"] < 0.1 and "extra.probe.weight" in agent.parameters()["weights"]


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("fast-ppo", {"network": "lstm"}, "unknown network 'lstm'"),
        ("fast-ppo", {"network": "cnn", "backend": "compiled"}, "does not cover this network"),
        ("fast-ppo", {"device": "cuda", "backend": "compiled"}, "does not cover device"),
        ("fast-ppo", {"network": "cnn", "observation": "state"}, "needs observations of"),
        ("fast-ppo", {"device": "abacus"}, "device = 'abacus'"),
        ("fast-ppo", {"reward_weights": [1, 2]}, "are no vectors"),
        ("fast-ppo", {"lanes": 4096, "n_steps": 100_000}, "Use fewer lanes or n_steps"),
        ("poam", {"share_parameters": False}, "needs share_parameters"),
    ],
)
def test_wrong_settings_are_refused(name, settings, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_agent(name, FORAGING, **settings).learn(10)


def test_another_agents_memory_is_refused():
    narrow, wide = (dg.make_agent("fast-ppo", Echo(), network="gru", width=width) for width in (8, 16))
    with pytest.raises(dg.InputError, match="state is not what"):
        wide.predict(np.zeros(4), narrow.initial_state([0]))


def test_it_trains_compares_and_partners_without_torch(write, tmp_path):
    for absent in ("torch", "stable_baselines3"):
        write(f"raise ImportError('{absent} must not be loaded')", f"{absent}.py")
    script = f"""
import decisiongym as dg
agents = ["cook", *({{"name": name, "steps": 500, "lanes": 8}} for name in ("ippo", "ippo-naht", "poam"))]
options = {{"horizon": 20, "partners": {str(FOLDER / "ippo.zip")!r}}}
env = {{"id": "Kitchen-v0", "options": options, "agents": agents, "evaluation": {{"episodes": 12}}}}
result = dg.compare({{"seeds": 1, "env": env}}, "out", workers=1)
print(len(result["rows"]), result["failed"])
"""
    assert python(write(script, "main.py"), cwd=tmp_path).stdout.strip() == "4 []"
    assert "trained on the compiled back end" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("task", [Pennies(), TeamPennies()], ids=["plain", "team"])
def test_opposed_seats_each_learn_their_own_best_response(task):
    agent = dg.make_agent("ippo", task, **QUICK).learn(1000)
    assert len(agent.policy.networks) == 2
    for seat, opponent in ((0, Heads), (0, Tails), (1, Heads))[: 2 if isinstance(task, TeamPennies) else 3]:
        seating = {"opponents": opponent} | ({"seat": seat} if seat else {})
        agent = dg.make_agent("ippo", task, **QUICK, wrap={"name": "opponents", **seating}).learn(10_000)
        assert dg.evaluate(agent, task, **seating)["score"] > 3.9


def test_self_play_keeps_matching_pennies_near_its_equilibrium():
    agent = dg.make_agent(
        "ippo", TeamPennies(), **QUICK, ent_coef=1.0, anneal=False, muon_rate=0.003, learning_rate=0.001
    )
    agent.learn(20_000)
    assert all(abs(dg.evaluate(agent, TeamPennies(), opponents=pure)["score"]) < 1 for pure in (Heads, Tails))


@pytest.mark.parametrize(("weights", "best"), [(None, 3), ((1, -1), 0)])
def test_vector_rewards_are_weighted(weights, best):
    agent = dg.make_agent("fast-ppo", CoinVector(), **QUICK, reward_weights=weights).learn(30_000)
    assert dg.evaluate(agent, CoinVector())["return_objective_1"] == pytest.approx(best, abs=0.1)


def test_binned_actions_are_evenly_spaced_and_can_be_exact():
    task = Echo(actions="box")
    agent = dg.make_agent("fast-ppo", task, **QUICK, action_bins=6)
    actions, _ = agent.predict(np.zeros((200, 4)))
    assert set(actions.ravel()) == {-1, 0, 1, 2, 3, 4}
    assert np.array_equal(agent.policy.actions.from_task(actions + 0.3), actions + 1)
    assert dg.evaluate(agent.learn(50_000), task)["score"] > 4.9
